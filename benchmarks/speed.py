"""Time the example table from CSV to PDF as a whole process, beside its peers, in one run.

    python benchmarks/speed.py [RSCRIPT]

RSCRIPT is an Rscript that has brms, such as Debian's /usr/bin/Rscript. Without it, brms is left
out. Memory is the peak, over all of varsplit's processes together, of their proportional sets.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import varsplit

HERE = Path(__file__).parent
TABLE = str(varsplit.example_table())
METRICS = ["f1", "precision", "recall", "tp", "fp", "fn"]


def megabytes(pid: int) -> float:
    process = Path("/proc", str(pid))
    try:
        own = re.search(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)
        children = (process / "task" / str(pid) / "children").read_text().split()
    except OSError:
        return 0
    return (int(own[1]) / 1024 if own else 0) + sum(megabytes(int(child)) for child in children)


def measure(*command: str) -> tuple[float, float]:
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.02 if time.perf_counter() - start < 1 else 0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def row(name: str, *command: str, repeats: int = 3) -> None:
    seconds, memory = zip(*(measure(*command) for _ in range(repeats)), strict=True)
    print(f"| {name} | {statistics.median(seconds):.3g} s | {max(memory):.0f} MB |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        six = [
            "varsplit",
            "analyze",
            TABLE,
            "--out",
            out,
            "--separate-inits",
            *(f"--metric={name}" for name in METRICS),
        ]
        everything = ["--lower-is-better=fp", "--lower-is-better=fn", "--target=f1=0.97"]
        everything += ["--margin=f1=0.005", "--contrast=masking: TL Free vs TL Free Masked"]
        row("six metrics, everything on, to PDF", *six, *everything)
        row("six metrics, `--no-pooled`, to PDF", *six, "--no-pooled")
        row(
            "six metrics and a `--formula`, to PDF",
            *six,
            "--formula=f1~model*amount+(1|amount:sample)",
        )
        row("one metric, `--no-pooled --no-pdf`", *six[:7], "--no-pooled", "--no-pdf")
    in_r = f"varsplit::analyze(read.csv({json.dumps(TABLE)}), c({json.dumps(METRICS)[1:-1]})"
    in_r += ", shared_inits = FALSE"
    row("six metrics in R, to tables", "Rscript", "-e", f"{in_r})")
    row("the same without pooling", "Rscript", "-e", f"{in_r}, pooled = FALSE)")
    row(
        "lme4 with profile intervals, one metric",
        "Rscript",
        str(HERE / "lme4_fits.R"),
        TABLE,
        "f1",
        repeats=1,
    )
    glmmtmb = ["Rscript", str(HERE / "glmmtmb_fits.R"), TABLE, *METRICS]
    row("glmmTMB with Wald intervals, six metrics", *glmmtmb)
    if len(sys.argv) > 1:
        own = {name: value for name, value in os.environ.items() if not name.startswith("R_")}
        command = [sys.argv[1], str(HERE / "brms_fits.R"), TABLE, *METRICS]
        print(subprocess.check_output(command, env={**own, "PATH": os.defpath}, text=True))


if __name__ == "__main__":
    main()
