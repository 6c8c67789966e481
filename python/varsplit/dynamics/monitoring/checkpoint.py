"""The file of a monitor: tensors, and settings as JSON text. It is loaded as weights only."""

import io
import json
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from varsplit.dynamics.forecasting.forecaster import Architecture, Channels, Forecaster, Network
from varsplit.dynamics.monitoring import archive
from varsplit.dynamics.monitoring.deployment import Deployment
from varsplit.dynamics.monitoring.state import State
from varsplit.dynamics.monitoring.supervisor import Calibration, MonitorSettings
from varsplit.errors import InputError
from varsplit.experiment.device import choose_device


def pack(
    calibration: Calibration, settings: MonitorSettings, seed: int, deployment: Deployment
) -> bytes:
    forecaster, sampler = deployment.forecaster, deployment.sampler
    network, [supervisor] = forecaster.network, deployment.supervisors.values()
    about = {
        "format": archive.FORMAT,
        "architecture": network.architecture.model_dump() if isinstance(network, Network) else None,
        "channels": forecaster.channels.model_dump(),
        "window": forecaster.window,
        "settings": settings.model_dump(),
        "seed": int(seed),
        "generator": sampler.rng.bit_generator.state,
    }
    groups: dict[str, Mapping[str, Any]] = {
        "weights": network.state_dict(),
        "calibration": {name: part for name, part in vars(calibration).items() if name != "learnt"},
        "learnt": calibration.learnt,
        "memory": sampler.cache.past,
        "deployment": deployment.state,
        "watch": supervisor.state,
    }
    tensors = {
        group: {name: torch.as_tensor(part).cpu().clone() for name, part in parts.items()}
        for group, parts in groups.items()
    }
    content = io.BytesIO()
    torch.save({"monitor": json.dumps(about), **tensors}, content)
    # This adds the CRCs, if the program has turned torch's off.
    return archive.verified(content.getvalue()).content


@dataclass(frozen=True)
class Saved:
    """What a file holds."""

    forecaster: Forecaster
    calibration: Calibration
    settings: MonitorSettings
    seed: int
    generator: dict[str, Any]
    tensors: Mapping[str, Mapping[str, Tensor]]

    def restore(self, deployment: Deployment) -> None:
        """Put a new deployment where the saved one stood."""
        sampler, [supervisor] = deployment.sampler, deployment.supervisors.values()
        sampler.rng.bit_generator.state = self.generator
        sampler.cache.past = {
            name: past.to(sampler.device) for name, past in self.tensors["memory"].items()
        }
        deployment.state = _arrays(self.tensors["deployment"])
        supervisor.state = _arrays(self.tensors["watch"])


def unpack(content: bytes, network: nn.Module | None) -> Saved:
    about, content = archive.verified(content)
    try:
        tensors = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError:
        raise InputError(archive.DAMAGED) from None
    channels = Channels.read(about["channels"], "channels")
    if about["architecture"] is not None:
        with torch.random.fork_rng([]):
            network = Network(Architecture.read(about["architecture"], "architecture"), channels)
        network.to(choose_device()).eval()
    elif network is None:
        raise InputError(
            "This monitor wraps a network of your own, whose code no file holds. In Python, "
            "open it with Monitor.load(path, network=...)."
        )
    expected, weights = network.state_dict(), tensors["weights"]
    for name in sorted(expected.keys() | weights.keys()):
        if (
            name not in expected
            or name not in weights
            or expected[name].shape != weights[name].shape
        ):
            raise InputError(f'The given network differs from the saved one in "{name}".')
    network.load_state_dict(weights)
    return Saved(
        Forecaster(network, channels, about["window"]),
        Calibration(**_arrays(tensors["calibration"]), learnt=_arrays(tensors["learnt"])),
        MonitorSettings.read(about["settings"], "settings"),
        about["seed"],
        about["generator"],
        tensors,
    )


def _arrays(tensors: Mapping[str, Tensor]) -> State:
    return State({name: tensor.numpy().copy() for name, tensor in tensors.items()})
