"""One of SeisBench's models, by name. SeisBench is GPL, and is imported only for these."""

import inspect
import math
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from varsplit.errors import InputError, SetupError
from varsplit.seismic.data.window import Window
from varsplit.seismic.pickers.checkpoints import State
from varsplit.seismic.pickers.module import ModulePicker, seeded

# The share of a window that each output labels.
_PRIOR = {"P": 0.01, "S": 0.01, "N": 0.98, "Detection": 0.2}


class SeisBenchModel(ModulePicker):
    """It is built from its ``model_args``, and normalises its windows as SeisBench has it."""

    def _stated(self) -> dict[str, Any]:
        return super()._stated() | self.scheme.picker_args

    def _build(self) -> Any:
        try:
            models = import_module("seisbench.models")
        except ModuleNotFoundError:
            raise SetupError(
                f"{self.scheme.picker} needs SeisBench: pip install seisbench."
            ) from None
        name = self.scheme.picker.partition(":")[2]
        if not isinstance(getattr(models, name, None), type):
            raise InputError(
                f'SeisBench has no model "{name}". It has EQTransformer and PhaseNet, among others.'
            )
        # Else the order would be that of the user's SeisBench configuration.
        return getattr(models, name)(**self._description())

    def _description(self) -> dict[str, Any]:
        return {"component_order": "ZNE"} | self.arguments

    def _describe(self, module: Any) -> None:
        if getattr(module, "output_type", None) != "array" or callable(module.labels):
            raise InputError(f"{self.scheme.picker} gives no probability for each sample.")
        if module.filter_args:
            raise InputError(
                f"{self.scheme.picker} asks for filtered traces, and varsplit filters none."
            )
        self.window = Window(module.in_samples, module.sampling_rate, None)
        self.components, self.outputs = "".join(module.component_order), list(module.labels)
        self._gives_logits = "logits" in inspect.signature(module.forward).parameters

    def _forward(self, module: Any, windows: Tensor) -> Tensor:
        windows = module.annotate_batch_pre(windows, module.default_args)
        found = module(windows, logits=True) if self._gives_logits else module(windows)
        found = found if isinstance(found, Tensor) else torch.stack(list(found), 1)
        if self._gives_logits:
            return found
        return found.clamp(min=1e-7).log() if "N" in self.outputs else found.float().logit(1e-7)

    def new(self, seed: int) -> State:
        """Start each output's bias at the labels' prior, as our PhaseNet does."""
        with seeded(seed):
            module: nn.Module = self._build().eval()
            means = self._logits(module, torch.randn(1, 3, self.window.samples)).mean((0, 2))
        biases = [weight for name, weight in module.named_parameters() if name.endswith("bias")]
        shifts = []
        for output, mean in zip(self.outputs, means, strict=True):
            prior = _PRIOR.get(output, 0.01)
            wanted = math.log(prior if "N" in self.outputs else prior / (1 - prior))
            slopes = torch.autograd.grad(mean, biases, retain_graph=True, materialize_grads=True)
            # An output's bias is the one that moves it one for one.
            shifts += [
                (bias, ((slope - 1).abs() < 1e-4) * (wanted - mean.item()))
                for bias, slope in zip(biases, slopes, strict=True)
                if len(bias) <= len(self.outputs)
            ]
        for bias, shift in shifts:
            bias.detach().add_(shift)
        return module.state_dict()
