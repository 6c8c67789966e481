"""Say how large the splits are, for a dry run and the report's first page."""

import pandas as pd

from varsplit.seismic.data.splits import FEWEST

FEW_TEST_SOURCES = 100
_NAMES = {"test": "Test", "validation": "Validation", "train": "Training pool", "unused": "Unused"}


def split_sizes(traces: pd.DataFrame) -> str:
    sentences = []
    for split, name in _NAMES.items():
        members = traces.loc[traces.split == split, ["unit", "noise", "s"]]
        quakes = members[~members.noise]
        with_s = f" ({quakes.s.count():,} with S)" * bool(quakes.s.count())
        noise = f", and {members.noise.sum():,} of noise" * bool(members.noise.any())
        sentences += [
            f"{name}: {len(quakes):,} earthquake traces{with_s} from "
            f"{quakes.unit.nunique():,} sources{noise}."
        ] * bool(len(members))
    return " ".join(sentences)


def has_enough_s(traces: pd.DataFrame) -> bool:
    return bool(traces.s[traces.split == "test"].count() >= FEWEST["test"][0])


def small_test_set(traces: pd.DataFrame) -> list[str]:
    sources = traces.unit[(traces.split == "test") & ~traces.noise].nunique()
    return [
        f"The test set has only {sources} earthquakes, so one moves a recall by about "
        f"{1 / sources:.2g}."
    ] * (sources < FEW_TEST_SOURCES)
