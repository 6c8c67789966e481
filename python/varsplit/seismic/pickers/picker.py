"""What a study asks of a kind of network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from varsplit.errors import InputError
from varsplit.experiment.device import CPU
from varsplit.experiment.hashes import content_hash
from varsplit.experiment.study import Study
from varsplit.experiment.user_code import UserCode
from varsplit.seismic.data.waveforms import Waveforms, normalised
from varsplit.seismic.data.window import Window
from varsplit.seismic.pickers.checkpoints import State, model_arguments, read_state
from varsplit.seismic.pickers.training import Learner
from varsplit.seismic.settings import Conventions, Scheme

# From windows of Z, N, E x time to probabilities, as batch x network x (P, S) x time.
type Predictor = Callable[[Tensor], Tensor]


class Picker(ABC):
    """One model's architecture, conventions and given checkpoints.

    It is made in the leading process, where it runs none of the user's code, and is then pickled.
    ``window`` and ``picks_s`` are known after `load`.
    """

    window: Window
    picks_s = True
    code: UserCode | None = None

    def __init__(self, scheme: Scheme, study: Study, scratch: Path) -> None:
        self.scheme = scheme
        self.checkpoints = [study.path(name) for name in scheme.checkpoints]
        self._hashes = [content_hash(path, scratch) for path in self.checkpoints]
        for path in self.checkpoints:
            read_state(path.read_bytes(), path.name)
        stated = self._stated()
        self.arguments, *others = [model_arguments(path, stated) for path in self.checkpoints] or [
            stated
        ]
        if len(set(self._hashes)) < len(self._hashes):
            raise InputError("Two of its checkpoints are the same file. List each once.")
        if any(other != self.arguments for other in others):
            raise InputError("Its checkpoints differ in their model_args. Give each kind a model.")
        known = self.arguments.keys() & Conventions.model_fields
        self.conventions = Conventions.read(
            {key: self.arguments[key] for key in known}, "model_args"
        )

    def _stated(self) -> dict[str, Any]:
        return self.scheme.conventions.chosen()

    @property
    def identity(self) -> object:
        """Give all that decides its networks and is not in the study file."""
        return self._hashes, self.arguments, self.code and [self.code.hashes, self.code.modules]

    def load(self, scheme: Scheme) -> None:  # noqa: B027
        """Get ready to train a scheme in this process, or raise an `InputError`."""

    def unload(self) -> None:  # noqa: B027
        """Leave nothing behind in this process."""

    def stack_size(self, scheme: Scheme, device: torch.device) -> int:
        """Give how many networks to train at once."""
        return 1

    @abstractmethod
    def new(self, seed: int) -> State:
        """Give random weights."""

    @abstractmethod
    def given(self, checkpoint: Path) -> State:
        """Read one of its checkpoints."""

    @abstractmethod
    def stored(self, files: Mapping[str, bytes]) -> State:
        """Read what `files` wrote."""

    @abstractmethod
    def files(self, network: State) -> dict[str, bytes]:
        """Give a network as a checkpoint, with its description."""

    @abstractmethod
    def train(
        self,
        learners: Sequence[Learner],
        waveforms: Waveforms,
        validation: NDArray[np.int64],
        scheme: Scheme,
    ) -> None:
        """Train until every learner has stopped."""

    @abstractmethod
    def predictor(self, networks: Sequence[State], device: torch.device) -> Predictor:
        """Compute in float32, so that exported weights give the same picks."""

    def _check_checkpoints(self) -> None:
        """Refuse phases in the wrong order: a trained picker takes noise for noise."""
        noise = torch.randn(1, 3, self.window.samples, generator=torch.Generator().manual_seed(0))
        for path in self.checkpoints:
            predict = self.predictor([self.given(path)], CPU)
            shares = predict(normalised(noise, self.window))[0, 0].mean(-1)
            if shares.max() > 0.8:
                raise InputError(
                    f"With these phases, {path.name} takes plain noise for "
                    f"{'PS'[int(shares.argmax())]} throughout, so that output is N. Correct them."
                )
