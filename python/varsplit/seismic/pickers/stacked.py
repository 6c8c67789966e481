"""Our own PhaseNet as a study's picker, whatever the conventions of its checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from varsplit.errors import InputError
from varsplit.seismic.data.reader import as_zne
from varsplit.seismic.data.window import RATE, WINDOW, Window
from varsplit.seismic.pickers import checkpoints, training
from varsplit.seismic.pickers.phasenet import Stack
from varsplit.seismic.settings import Conventions


def window_of(arguments: Mapping[str, Any]) -> Window:
    known = {key: arguments[key] for key in arguments.keys() & Conventions.model_fields}
    conventions = Conventions.read(known, "model_args")
    if arguments.get("norm_detrend"):
        raise InputError("The checkpoint has norm_detrend, which our PhaseNet lacks.")
    norm = "peak" if arguments.get("norm_amp_per_comp") else conventions.norm or "std"
    return Window(WINDOW, conventions.sampling_rate or RATE, norm)


def given_network(path: Path, arguments: Mapping[str, Any]) -> Stack:
    """Read a checkpoint, and turn it to take Z, N, E and give P, S and noise."""
    network = checkpoints.from_checkpoint(path.read_bytes(), path.name)
    inputs, outputs = as_zne(arguments["component_order"]), arguments.get("phases", "NPS")
    if sorted(inputs) != sorted("ZNE") or sorted(outputs) != sorted("PSN"):
        raise InputError(
            f"{path.name} needs each of Z, N, E and of P, S, N once; got {inputs} and {outputs}."
        )
    network["inc.weight"] = network["inc.weight"][:, :, [inputs.index(one) for one in "ZNE"]]
    for name in ("out.weight", "out.bias"):
        network[name] = network[name][:, [outputs.index(one) for one in "PSN"]]
    noise = torch.randn(1, 3, WINDOW, generator=torch.Generator().manual_seed(0))
    shares = training.evaluate(network, noise, torch.float32)[0, 0].exp().mean(-1)
    if shares[:2].max() > 0.8:
        raise InputError(
            f"Read with the phases {outputs}, {path.name} takes plain noise for "
            f"{'PS'[int(shares.argmax())]} throughout, so that output is N. Correct its phases."
        )
    return network
