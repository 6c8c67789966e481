"""The command that makes one table of many logs."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import varsplit
from varsplit.cli.messages import as_options


def gather(
    files: Annotated[
        list[str],
        Argument(
            help='Files, or a pattern in quotes: "logs/{model}/seed{init}/metrics.csv".',
            show_default=False,
        ),
    ],
    out: Annotated[
        Path, Option(help="The CSV or Parquet file to write.", metavar="FILE", show_default=False)
    ],
    step: Annotated[
        str | None, Option(help="A log's epochs or steps: take one row a run.", metavar="COL")
    ] = None,
    at: Annotated[str, Option(help="Which row.", metavar="last|min:COL|max:COL|STEP")] = "last",
    split: Annotated[
        list[str] | None,
        Option(help='Labels inside a column: "Name={model}-s{init}".', metavar="COL=PATTERN"),
    ] = None,
    wide: Annotated[
        str | None,
        Option(help='Labels inside column names: "split{fold}_test_{metric}".', metavar="PATTERN"),
    ] = None,
    long: Annotated[
        str | None, Option(help="The metrics' names, and their values.", metavar="COL=COL")
    ] = None,
    where: Annotated[
        list[str] | None, Option(help="Keep only these rows.", metavar="COL=PATTERN")
    ] = None,
    label: Annotated[
        list[str] | None, Option(help="Another column that tells runs apart.", metavar="COL")
    ] = None,
    keep_unfinished: Annotated[
        bool, Option("--keep-unfinished", help="Keep the scores of failed and running runs.")
    ] = False,
) -> None:
    """Make one table of runs from many logs, or from a wide or long export."""
    arguments = dict(locals())
    del arguments["out"]
    gathered = varsplit.gather(**arguments)
    path = gathered.save(out)
    print(as_options(f"{gathered}\n"), file=sys.stderr)
    print(path)
