"""Our own PhaseNet as a study's picker, whatever the conventions of its checkpoints."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from varsplit.errors import InputError
from varsplit.experiment.study import Study
from varsplit.seismic.data.reader import as_zne
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.data.window import RATE, WINDOW, Window
from varsplit.seismic.pickers import training
from varsplit.seismic.pickers.checkpoints import (
    WEIGHTS,
    as_files,
    from_checkpoint,
    to_checkpoint,
)
from varsplit.seismic.pickers.phasenet import Stack, join, new_network
from varsplit.seismic.pickers.picker import Picker, Predictor
from varsplit.seismic.settings import Scheme


class StackedPhaseNet(Picker):
    """Its networks all take Z, N, E and give P, S and noise. A checkpoint is turned to match."""

    def __init__(self, scheme: Scheme, study: Study, scratch: Path) -> None:
        super().__init__(scheme, study, scratch)
        conventions = self.conventions
        special = conventions.in_samples not in (None, WINDOW) or scheme.picker_args
        if special or self.arguments.get("norm_detrend"):
            raise InputError(
                "Our PhaseNet takes no picker_args, in_samples or norm_detrend. Set picker to "
                '"seisbench:PhaseNet" or another.'
            )
        norm = "peak" if self.arguments.get("norm_amp_per_comp") else conventions.norm or "std"
        self.window = Window(WINDOW, conventions.sampling_rate or RATE, norm)
        self._check_checkpoints()

    def stack_size(self, scheme: Scheme, device: torch.device) -> int:
        return training.stack_size(scheme, device)

    def new(self, seed: int) -> Stack:
        return new_network(seed)

    def given(self, checkpoint: Path) -> Stack:
        network = from_checkpoint(checkpoint.read_bytes(), checkpoint.name)
        inputs = as_zne(self.arguments["component_order"])
        outputs = self.arguments.get("phases", "NPS")
        if sorted(inputs) != sorted("ZNE") or sorted(outputs) != sorted("PSN"):
            raise InputError(
                f"PhaseNet has each of Z, N, E and of P, S, N once; got {inputs} and {outputs}."
            )
        network["inc.weight"] = network["inc.weight"][:, :, [inputs.index(one) for one in "ZNE"]]
        for name in ("out.weight", "out.bias"):
            network[name] = network[name][:, [outputs.index(one) for one in "PSN"]]
        return network

    def stored(self, files: Mapping[str, bytes]) -> Stack:
        return from_checkpoint(files[WEIGHTS])

    def files(self, network: Stack) -> dict[str, bytes]:
        arguments = {"phases": "PSN", "component_order": "ZNE", "norm": self.window.norm}
        return as_files(to_checkpoint(network), arguments | {"sampling_rate": self.window.rate})

    def train(
        self,
        learners: Sequence[training.Learner],
        waveforms: Waveforms,
        validation: NDArray[np.int64],
        scheme: Scheme,
    ) -> None:
        training.train(learners, waveforms, validation, scheme)

    def predictor(self, networks: Sequence[Stack], device: torch.device) -> Predictor:
        return stack_predictor(join(networks), device)


def stack_predictor(stack: Stack, device: torch.device) -> Predictor:
    stack = {name: tensor.to(device) for name, tensor in stack.items()}
    return lambda windows: training.evaluate(stack, windows, torch.float32)[:, :, :2].exp()
