"""Read and write weights as SeisBench does: a state dict, and a ``.json`` that describes it.

Nothing is ever unpickled.
"""

import io
import json
import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from varsplit.errors import InputError
from varsplit.seismic.pickers.phasenet import Stack, new_network

type State = dict[str, Tensor]

WEIGHTS, DESCRIPTION = "weights.pt", "weights.json"


def read_state(content: bytes, name: str = WEIGHTS) -> State:
    """Read a ``.pt`` or ``.npz`` file."""
    try:
        if name.lower().endswith(".npz"):
            return {key: torch.tensor(array) for key, array in np.load(io.BytesIO(content)).items()}
        return dict(torch.load(io.BytesIO(content), map_location="cpu", weights_only=True))
    except (
        pickle.UnpicklingError,
        zipfile.BadZipFile,
        RuntimeError,
        ValueError,
        TypeError,
        EOFError,
        AttributeError,
    ):
        raise InputError(
            f"{name} is not a file of plain weights. Save the model's state_dict()."
        ) from None


def state_bytes(state: Mapping[str, Tensor]) -> bytes:
    content = io.BytesIO()
    torch.save({name: tensor.cpu().clone() for name, tensor in state.items()}, content)
    return content.getvalue()


def as_files(weights: bytes, arguments: Mapping[str, Any]) -> dict[str, bytes]:
    description = json.dumps({"model_args": arguments}, indent=2, default=str)
    return {WEIGHTS: weights, DESCRIPTION: description.encode()}


def model_arguments(weights: Path, stated: Mapping[str, Any]) -> dict[str, Any]:
    """Give a checkpoint's ``model_args``, from the ``.json`` beside it and from the study file.

    Weights do not show their conventions, and wrong ones only lower the scores. So none is
    guessed, but for SeisBench's fixed defaults where its own file leaves one out.
    """
    # SeisBench's cache has instance.pt.v2 beside instance.json.v2.
    path = weights.with_name(re.sub(r"(\.\w+)?(\.v\w+)?$", r".json\2", weights.name, count=1))
    saved = _saved_arguments(path) if path.is_file() else {}
    for key, value in stated.items():
        if saved.get(key, value) != value:
            raise InputError(
                f"{path.name} gives {key} as {saved[key]}, and the study as {value}. Correct one."
            )
    arguments = {**saved, **stated}
    needed = ["component_order"] if saved else ["phases", "component_order", "norm"]
    if lacking := [key for key in needed if key not in arguments]:
        raise InputError(
            f"Nothing gives the {' and '.join(lacking)} of {weights.name}. Put SeisBench's "
            f"{path.name} beside it, or state them for the model, as in "
            'conventions = { phases = "PSN", component_order = "ZNE", norm = "std" }.'
        )
    if arguments.get("filter_args"):
        raise InputError(f"{path.name} asks for filtered traces, and varsplit filters none.")
    return arguments


def _saved_arguments(path: Path) -> dict[str, Any]:
    try:
        saved = dict(json.loads(path.read_bytes()).get("model_args", {}))
        for key in {"phases", "component_order"} & saved.keys():
            saved[key] = saved[key] and "".join(saved[key])
    except OSError, ValueError, TypeError, AttributeError:
        raise InputError(f"{path} cannot be read as SeisBench's JSON, with model_args.") from None
    return {key: value for key, value in saved.items() if value is not None}


def to_checkpoint(network: Stack) -> bytes:
    """Give a stack of one as a file that SeisBench's ``PhaseNet(phases="PSN")`` loads."""
    state = {name: tensor[0] for name, tensor in network.items()}
    norms = [name.removesuffix("running_mean") for name in state if name.endswith("running_mean")]
    return state_bytes(state | {f"{norm}num_batches_tracked": torch.tensor(0) for norm in norms})


def from_checkpoint(content: bytes, name: str = WEIGHTS) -> Stack:
    """Read a PhaseNet as a stack of one, with its channels in the file's order."""
    state, network = read_state(content, name), {}
    for key, expected in new_network(0).items():
        if getattr(state.get(key), "shape", None) != expected.shape[1:]:
            raise InputError(
                f"{name} is no standard PhaseNet: it lacks {key} of the shape "
                f"{tuple(expected.shape[1:])}. Set picker to its kind."
            )
        network[key] = state[key].float().contiguous()[None]
    return network
