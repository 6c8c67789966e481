"""The user's own torch module, as ``file.py:Name``."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from varsplit.errors import InputError
from varsplit.experiment.study import Study
from varsplit.experiment.user_code import UserCode
from varsplit.seismic.data.window import RATE, WINDOW, Window
from varsplit.seismic.pickers.module import ModulePicker
from varsplit.seismic.settings import Scheme

_DEFAULTS = {
    "phases": "PSN",
    "component_order": "ZNE",
    "norm": "std",
    "sampling_rate": RATE,
    "in_samples": WINDOW,
}


class UserModule(ModulePicker):
    """A class or function that takes ``picker_args``, and gives a module that gives logits."""

    code: UserCode

    def __init__(self, scheme: Scheme, study: Study, scratch: Path) -> None:
        super().__init__(scheme, study, scratch)
        self.code = UserCode(scheme.picker, study, scratch)
        if self.checkpoints and not self.conventions.phases:
            raise InputError(
                f"Nothing gives the phases of {self.checkpoints[0].name}. Set conventions."
            )

    def unload(self) -> None:
        self.code.unload()

    def _build(self) -> nn.Module:
        module = self.code.load()(**self.scheme.picker_args)
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.scheme.picker} must give a torch.nn.Module; got {module!r}.")
        return module

    def _description(self) -> dict[str, Any]:
        return _DEFAULTS | self.conventions.chosen()

    def _describe(self, module: nn.Module) -> None:
        about = self._description()
        self.window = Window(about["in_samples"], about["sampling_rate"], about["norm"])
        self.components, self.outputs = about["component_order"], list(about["phases"])

    def _check_outputs(self, module: nn.Module) -> None:
        super()._check_outputs(module)
        found = self._logits(module, 1000 * torch.randn(2, 3, self.window.samples))
        summed = "N" not in self.outputs or (found.sum(1) - 1).abs().max() < 1e-4
        if summed and 0 <= found.min() < found.max() <= 1:
            raise InputError(
                f"{self.scheme.picker} gives probabilities. Remove its last softmax or sigmoid."
            )

    def _forward(self, module: nn.Module, windows: Tensor) -> Tensor:
        logits: Tensor = module(windows)
        return logits
