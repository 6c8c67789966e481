"""Small studies for the runner's tests, and ways to watch them."""

import subprocess
import time

import pandas as pd
import varsplit


def write_study(folder, trainer, top="", models="[models.only]"):
    """Four jobs of one model, unless `top` or `models` say more."""
    folder.mkdir(exist_ok=True)
    (folder / "trainer.py").write_text(trainer)
    (folder / "study.toml").write_text(
        f'trainer = "trainer.py:train"\nsamples = 2\ninits = 2\n{top}\n{models}\n'
        "[analysis]\npooled = false\n"
    )
    return folder / "study.toml"


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout[:1] not in ("", "Z")


def run(path, **options):
    varsplit.run(path, path.parent / "out", **{"workers": 0, "pdf": False, **options})
    return pd.read_csv(path.parent / "out" / "runs.csv").drop(columns="seconds")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stored(folder):
    return len(list((folder / "out" / "store" / "jobs").glob("*.zip")))
