"""The figure of a monitored record."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from varsplit.report.document import Block
from varsplit.report.labels import short
from varsplit.report.numbers import number
from varsplit.report.style import COLOURS, GREY, add_legend, key, log_scale, panel_grid

_NOMINAL, _CORRECTED = COLOURS[1], COLOURS[0]
_BLOCKS = 400  # that stand for a record of any length


def trace(table: pd.DataFrame, output: str, shift: float | None, caption: str = "") -> Block:
    """Draw one output of a table from `Monitor.run`. ``shift`` is in seconds."""
    caption += (
        " Above, the steps around the first alarm, or else around the largest statistic. The "
        "nominal band is two dropout SDs, and the monitor's is its interval. Below, the whole "
        "record. The dashed line is the first alarm"
        + (", and the dotted one the shift." if shift else ".")
    )
    return {"kind": "figure", "figure": _draw(table, output, shift), "caption": caption.strip()}


def _draw(table: pd.DataFrame, output: str, shift: float | None) -> Figure:
    parts = ("measured", "prediction", "lower", "upper", "nominal", "sd")
    whole = pd.DataFrame({part: table[f"{output}_{part}"] for part in parts})
    whole = whole.assign(time=table.time, statistic=table.statistic)
    first = int((table.alarm if table.alarm.any() else table.statistic).argmax())
    near = whole[max(0, first - 50) : first + 110]
    figure, (signal, misses, errors, statistic) = panel_grid(4, 1.55, 2)

    signal.plot(near.time, near.measured, ".", color="black", markersize=3.5)
    signal.plot(near.time, near.nominal, color=_NOMINAL, linewidth=0.7)
    signal.plot(near.time, near.prediction, color=_CORRECTED, linewidth=0.7)
    signal.set_title(short(output, 50))

    bands = {_NOMINAL: 2 * near.sd, _CORRECTED: near.upper - near.prediction}
    for (colour, half), centre in zip(bands.items(), (near.nominal, near.prediction), strict=True):
        misses.fill_between(near.time, -half, half, color=colour, alpha=0.2, linewidth=0)
        misses.plot(near.time, near.measured - centre, color=colour, linewidth=0.7)
    for axes in (signal, misses):
        axes.yaxis.set_major_formatter(lambda value, _: number(round(value, 15)))
    misses.set_title("Measured minus predicted, and the bands")

    block = np.arange(len(whole)) // max(10, len(whole) // _BLOCKS)
    times = whole.time.groupby(block).mean()
    spreads = {
        GREY: whole.sd,
        _NOMINAL: whole.measured - whole.nominal,
        _CORRECTED: whole.measured - whole.prediction,
    }
    for colour, values in spreads.items():
        errors.plot(times, (values**2).groupby(block).mean() ** 0.5, color=colour, linewidth=0.7)
    errors.set(title="RMS error", xlabel="time, s")

    statistic.plot(
        times, whole.statistic.groupby(block).max().clip(0.01), color="black", linewidth=0.7
    )
    statistic.axhline(1, color=GREY, linewidth=0.6)
    statistic.set(title="The alarm's statistic, over its limit", xlabel="time, s")

    for axes in (errors, statistic):
        log_scale(axes, "y")
    for axes in (signal, misses, errors, statistic):
        axes.set_xlim(axes.get_xlim())
        if table.alarm.any():
            axes.axvline(whole.time[first], color="black", linewidth=0.5, linestyle="--")
        if shift:
            axes.axvline(shift, color="black", linewidth=0.6, linestyle=":")
    keys = {"nominal": _NOMINAL, "monitor": _CORRECTED, "dropout SD": GREY}
    measured = key("measured", color="black", marker=".", markersize=5, linestyle="")
    add_legend(figure, [measured, *(key(name, color=colour) for name, colour in keys.items())])
    return figure
