"""Small studies for the runner's tests, and ways to watch them."""

import hashlib
import json
import subprocess
import time
import zipfile
from pathlib import Path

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


def store_as_released(name, out, monkeypatch):
    """Store a run under each key that release 0.1.0 gave a study, when all files hashed alike.

    An HDF5 file's bytes vary with the library. If these keys are not found, either a default has
    changed, which needs a higher version in the trainer, or `as_released` must leave out a new
    setting.
    """
    monkeypatch.setattr(hashlib, "file_digest", lambda *_: hashlib.sha256())
    record = {"status": "done", "about": {"finished": "2027-01-02T18:23:41+00:00"}}
    (out / "store" / "jobs").mkdir(parents=True)
    for key in json.loads(Path(__file__).with_name("store_1_keys.json").read_text())[name]:
        with zipfile.ZipFile(out / "store" / "jobs" / f"{key}.zip", "w") as archive:
            archive.writestr("record.json", json.dumps(record))
