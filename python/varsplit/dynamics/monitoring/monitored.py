"""What a monitor saw in a record: its findings, its table and its report."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from varsplit.dynamics.monitoring.monitor import Monitor
from varsplit.dynamics.monitoring.traces import trace
from varsplit.dynamics.records.record import Record
from varsplit.report import document
from varsplit.report.fonts import font_families
from varsplit.report.numbers import number, observed
from varsplit.report.style import house_style
from varsplit.results.csvs import csv_bytes
from varsplit.results.folder import ABOUT, REPORT
from varsplit.results.format_1 import is_report
from varsplit.results.publish import FolderKind

TABLE = "monitor.csv"
_MOST_FIGURES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Monitored:
    """A record as a monitor saw it. ``table`` is that of `Monitor.run`."""

    monitor: Monitor
    record: Record
    table: pd.DataFrame

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def findings(self) -> Iterator[str]:
        table, settings = self.table, self.monitor.settings
        if table.alarm.any():
            first = table.iloc[table.alarm.argmax()]
            yield (
                f"The alarm is first raised at {first.time:.6g} s, sample {first['sample']:,} of "
                f"{len(self.record):,}, and is on for {observed(table.alarm.mean())} of the record."
            )
        else:
            yield (
                f"There is no alarm in {len(self.record):,} samples. Its statistic reaches "
                f"{observed(table.statistic.max())} of the limit."
            )
        if settings.rule == "cusum":
            chance = 1 - (1 - settings.false_alarms) ** (len(table) / settings.per_steps)
            yield (
                f"It is set for false alarms in {100 * settings.false_alarms:g}% of "
                f"{settings.per_steps:,}-step records, which is {100 * chance:.2g}% for this one."
            )
        errors = self.errors()
        for row in errors[errors.alarm == "on"].to_dict("records"):
            yield (
                f"Under the alarm, the RMS error of {row['output']} is {number(row['monitor'])} "
                f"with the correction, and {number(row['nominal'])} without."
            )

    def errors(self) -> pd.DataFrame:
        """Give each output's RMS errors and its intervals' coverage, with the alarm off and on."""
        return self._errors.copy()

    @cached_property
    def _errors(self) -> pd.DataFrame:
        rows = []
        for name in self.monitor.forecaster.channels.outputs:
            for alarm, steps in self.table.groupby("alarm"):
                measured = steps[f"{name}_measured"]
                rows.append(
                    {
                        "output": name,
                        "alarm": "on" if alarm else "off",
                        "steps": len(steps),
                        "nominal": np.mean((measured - steps[f"{name}_nominal"]) ** 2) ** 0.5,
                        "monitor": np.mean((measured - steps[f"{name}_prediction"]) ** 2) ** 0.5,
                        "coverage": measured.between(
                            steps[f"{name}_lower"], steps[f"{name}_upper"]
                        ).mean(),
                    }
                )
        return pd.DataFrame(rows)

    def _blocks(self, title: str | None, author: str | None) -> Iterator[document.Block]:
        record, errors, settings = self.record, self.errors(), self.monitor.settings
        yield document.title(
            "What the monitor saw", record.name, {"title": title, "author": author}
        )
        yield document.bullets(list(self.findings()))
        columns: document.Columns = {
            "Output": errors.output,
            "Alarm": errors.alarm,
            "Steps": map("{:,}".format, errors.steps),
            "Nominal RMS error": map(number, errors.nominal),
            "Monitor's RMS error": map(number, errors.monitor),
            f"In the {100 * settings.level:g}% interval": map(observed, errors.coverage),
        }
        yield from document.table(columns, left=2)
        shift = None if record.shift is None else record.shift / record.rate
        for name in self.monitor.forecaster.channels.outputs[:_MOST_FIGURES]:
            yield trace(self.table, name, shift)
        yield document.heading("Methods")
        yield {"kind": "methods", "name": "monitor"}
        facts = settings.model_dump(exclude_none=True) | {"varsplit": version("varsplit")}
        yield document.paragraph(
            ", ".join(f"{name} {value}" for name, value in facts.items()), "Settings"
        )

    def save(
        self,
        out: str | os.PathLike[str],
        *,
        pdf: bool = True,
        title: str | None = None,
        author: str | None = None,
    ) -> Path:
        """Write ``monitor.csv`` and ``report.pdf``, over an earlier monitor's and no others."""
        out = Path(out).expanduser()
        _FOLDER.check_free(out, [TABLE, *[REPORT] * pdf])
        files = {TABLE: csv_bytes(self.table)}
        if pdf:
            families = font_families(
                [self.record.name, title or "", author or "", *self.table.columns]
            )
            with house_style(families):
                blocks = document.rendered(self._blocks(title, author))
                files[REPORT] = document.compile_pdf(blocks, families)
        _FOLDER.publish(out, files.items())
        return out


def _without_manifest(out: Path) -> Iterator[str]:
    """Tell an earlier monitor's files by their content."""
    if (out / TABLE).is_file():
        with (out / TABLE).open("rb") as file:
            if re.fullmatch(rb"sample,time,.*,statistic,alarm\s*", file.readline()):
                yield TABLE
                if is_report(out / REPORT) and not (out / ABOUT).exists():
                    yield REPORT


_FOLDER = FolderKind("monitor.sha256", _without_manifest)
