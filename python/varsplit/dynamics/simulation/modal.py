"""Fit a linear model of a few modes to a measured record, and simulate it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import signal

from varsplit.dynamics.arrays import Array
from varsplit.dynamics.records.record import Record
from varsplit.errors import InputError


@dataclass(frozen=True, eq=False)
class ModalModel:
    """Modes with their share of each output, and the record that they were fitted to.

    ``free`` holds the modes' complex amplitudes at the record's start, by mode and output.
    ``forced`` weighs each mode's response to each input, the inputs themselves and a constant.
    """

    record: Record
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    poles: NDArray[np.complex128]
    free: NDArray[np.complex128]
    forced: Array
    forces: Array
    residual: Array
    explained: float

    @property
    def frequencies(self) -> Array:
        """The natural frequencies, in Hz."""
        return np.asarray(np.abs(np.log(self.poles)) * self.record.rate / (2 * np.pi))

    @property
    def damping(self) -> Array:
        """The shares of critical damping."""
        return np.asarray(-np.log(self.poles).real / np.abs(np.log(self.poles)))

    def simulate(self, rng: np.random.Generator, most: float = 1) -> Record:
        """Draw a record like the fitted one, at half to ``most`` times its amplitude.

        The modes get new phases. The forces and the sensor noise keep the spectra of the measured
        forces and of the fit's residual.
        """
        size = np.exp(rng.uniform(np.log(0.5), np.log(most)))
        turns = size * np.exp(2j * np.pi * rng.random((len(self.poles), 1)))
        forces = size * _surrogate(self.forces, rng)
        outputs = (_decays(self.poles, len(forces)) @ (turns * self.free)).real
        outputs += _responses(self.poles, forces) @ self.forced + _surrogate(self.residual, rng)
        columns = np.c_[forces, outputs].T
        channels = dict(zip(self.inputs + self.outputs, columns, strict=True))
        return replace(self.record, name="A draw from the model", channels=channels, shift=None)


def fit_modes(
    record: Record, outputs: list[str], inputs: list[str] | None = None, *, modes: int
) -> ModalModel:
    """Fit a reduced model to a forced record or, without `inputs`, to a ring-down.

    Examples
    --------
    >>> import varsplit
    >>> [record] = varsplit.simulate(trajectories=1, steps=4000, stiffness=3947.84)
    >>> model = fit_modes(record, ["x1"], ["force"], modes=1)
    >>> model.frequencies.round(2).tolist(), model.damping.round(3).tolist()
    ([10.0], [0.02])
    """
    y, u = record.matrix(outputs), record.matrix(inputs or [])
    depth = min(max(60, 10 * modes), len(record) // (4 * (y.shape[1] + u.shape[1])))
    if modes < 1 or depth <= 2 * modes:
        raise InputError(f"{record.name} has {len(record):,} samples, too few for {modes} modes.")
    directions = _observability(y - y.mean(axis=0), u - u.mean(axis=0), depth)
    # Drift and coloured noise take up poles that are no modes, so the order may have to rise.
    for order in range(2 * modes, min(depth, 2 * modes + 8)):
        poles = _poles(directions[:, :order], y.shape[1])
        if len(poles) == modes:
            break
    else:
        raise InputError(
            f"No {modes} modes that oscillate and decay fit {record.name}. Ask for fewer `modes`, "
            "or pass a narrower band."
        )
    decays = _decays(poles, len(record))
    basis = np.c_[decays.real, -decays.imag, _responses(poles, u)]
    weights = np.linalg.lstsq(basis, y, rcond=None)[0]
    residual = y - basis @ weights
    return ModalModel(
        record=record,
        inputs=tuple(inputs or ()),
        outputs=tuple(outputs),
        poles=poles,
        free=weights[:modes] + 1j * weights[modes : 2 * modes],
        forced=weights[2 * modes :],
        forces=u,
        residual=residual,
        explained=float(1 - residual.var(axis=0).sum() / y.var(axis=0).sum()),
    )


def _observability(y: Array, u: Array, depth: int) -> Array:
    """Give the main directions of what the inputs leave of the outputs' windows (MOESP)."""
    forces, responses = (
        sliding_window_view(series, depth, axis=0)
        .transpose(0, 2, 1)
        .reshape(len(y) - depth + 1, depth * series.shape[1])
        for series in (u, y)
    )
    known = np.c_[forces, np.ones(len(forces))]
    unexplained = np.linalg.qr(np.c_[known, responses], mode="r")[
        known.shape[1] :, known.shape[1] :
    ]
    return np.asarray(np.linalg.svd(unexplained)[2].T)


def _poles(observability: Array, outputs: int) -> NDArray[np.complex128]:
    transition = np.linalg.lstsq(observability[:-outputs], observability[outputs:], rcond=None)[0]
    poles = np.linalg.eigvals(transition).astype(complex)
    poles = poles[(poles.imag > 0) & (np.abs(poles) < 1)]
    return poles[np.argsort(np.angle(poles))]


def _decays(poles: NDArray[np.complex128], steps: int) -> NDArray[np.complex128]:
    return np.asarray(poles ** np.arange(steps)[:, None], complex)


def _responses(poles: NDArray[np.complex128], forces: Array) -> Array:
    columns = [signal.lfilter([0, 1], [1, -pole], force) for pole in poles for force in forces.T]
    return np.column_stack([*np.real(columns), *np.imag(columns), forces, np.ones(len(forces))])


def _surrogate(series: Array, rng: np.random.Generator) -> Array:
    """Give series with the same means, spectra and cross-spectra, and random phases."""
    spectrum = np.fft.rfft(series, axis=0)
    spectrum[1:] *= np.exp(2j * np.pi * rng.random((len(spectrum) - 1, 1)))
    return np.fft.irfft(spectrum, len(series), axis=0)
