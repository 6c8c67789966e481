"""Predictors without a network: persistence, and adaptive ARX, linear or polynomial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from varsplit.dynamics.arrays import Array, Mask
from varsplit.dynamics.forecasting.forecaster import Channels
from varsplit.dynamics.monitoring.calibration import WARM_STEPS
from varsplit.dynamics.monitoring.least_squares import RecursiveLeastSquares
from varsplit.dynamics.monitoring.regressors import lags, polynomials
from varsplit.dynamics.monitoring.roll_out import readings, roll_out
from varsplit.dynamics.monitoring.state import State
from varsplit.dynamics.records.record import Record

ORDERS = (2, 4, 8, 16, 32, 64, 128)
FORGETTING = (0.95, 0.98, 0.99, 0.995, 0.998, 0.9995, 1.0)
_RIDGE = 1e-6


@dataclass(frozen=True)
class ArxSettings:
    """An ARX model's settings."""

    order: int
    forgetting: float


def persistence(record: Record, channels: Channels, every: int) -> Array:
    """Predict the latest reading, by row and in the record's units."""
    outputs = record.matrix(channels.outputs)[: -channels.lead]
    read = readings(len(outputs), every, ORDERS[-1])
    return outputs[np.maximum.accumulate(np.where(read, np.arange(len(read)), 0))]


class Arx:
    """Recursive least squares on lags of the same rows that the network reads.

    It starts from what it has learnt on in-domain records, and never stops learning.
    """

    def __init__(
        self, channels: Channels, in_domain: Sequence[Record], every: int, polynomial: bool
    ) -> None:
        self.channels, self.every, self.polynomial = channels, every, polynomial
        lengths = np.cumsum([0, *map(len, in_domain)])
        self._in_domain = [
            record.part(0, WARM_STEPS)
            for record, before in zip(in_domain, lengths, strict=False)
            if before < WARM_STEPS
        ]
        self._start = cache(self._warm)

    def _warm(self, orders: tuple[int, ...], forgetting: float) -> State:
        state = State()
        for record in self._in_domain:
            state = state.learnt()
            self._run(state, record, orders, forgetting, 1)
        return state

    def predict(self, record: Record, choice: ArxSettings) -> Array:
        return self._predict(record, (choice.order,), choice.forgetting)[:, 0]

    def tune(
        self, records: Sequence[Record], error: Callable[[Record, Array], float]
    ) -> ArxSettings:
        """Give the order and forgetting with the least geometric mean of ``error``."""
        # With every step measured, one filter gives all orders.
        order_sets = [ORDERS] if self.every == 1 else [(order,) for order in ORDERS]
        scores: dict[ArxSettings, float] = {}
        for forgetting in FORGETTING:
            for order_set in order_sets:
                # A filter cannot fit more weights than it remembers steps.
                orders = tuple(
                    o for o in order_set if o * self.channels.width * (1 - forgetting) < 1
                )
                for record in records if orders else ():
                    predicted = self._predict(record, orders, forgetting)
                    for index, order in enumerate(orders):
                        found = np.nan_to_num(error(record, predicted[:, index]), nan=np.inf)
                        choice = ArxSettings(order, forgetting)
                        scores[choice] = scores.get(choice, 0) + float(np.log(found + 1e-300))
        return min(scores, key=scores.__getitem__)

    def _predict(self, record: Record, orders: tuple[int, ...], forgetting: float) -> Array:
        state = self._start(orders, forgetting).learnt()
        return self.channels.in_units(self._run(state, record, orders, forgetting, self.every))

    def _run(
        self, state: State, record: Record, orders: tuple[int, ...], forgetting: float, every: int
    ) -> Array:
        channels, count = self.channels, len(self.channels.outputs)
        lead, warm_up = channels.lead, orders[-1] + channels.lead - 1
        recursion = RecursiveLeastSquares("arx", forgetting, _RIDGE, lead)

        def predict(rows: Array, measured: Mask) -> tuple[Array, Array]:
            first, *others = lags(state, "lags", rows, orders)
            powers = [polynomials(state, rows[:, : len(channels.names)])] if self.polynomial else []
            groups = [np.hstack([first, np.ones((len(rows), 1)), *powers]), *others]
            latest = rows[:, :count]
            learn = measured & state.delayed("begun", np.ones(len(rows), bool), warm_up)
            change = latest - state.delayed("latest", latest, lead)
            found, _ = recursion.advance(state, groups, change, learn, np.ones(len(rows)))
            predicted = latest[:, None] + found
            return predicted[:, -1], predicted

        rows = channels.rows(channels.scaled(record, 1))
        measured = readings(len(rows), every, ORDERS[-1])
        return np.concatenate(list(roll_out(state, predict, rows, measured, count, lead)))
