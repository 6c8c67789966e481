"""Wherever jobs run, they give the same results, harm no other job, and leave nothing behind."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
import varsplit
from distributed import LocalCluster
from studies import alive, run, wait_until, write_study
from varsplit.experiment.jobs import expand
from varsplit.experiment.study import read_study

PLACES = ["this process", "workers", "threads"]


@pytest.fixture(scope="module")
def cluster():
    """As `dask worker` starts: a daemonic process under a nanny, with several threads."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        yield cluster.scheduler_address


@contextmanager
def placed(place, request):
    if place == "dask":
        yield {"scheduler": request.getfixturevalue("cluster")}
    elif place == "threads":
        with ThreadPoolExecutor(2) as threads:
            yield {"executor": threads, "workers": 2}
    elif place == "processes":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
            yield {"executor": processes, "workers": 1}
    else:
        yield {"workers": 0 if place == "this process" else 1}


GLOBAL_STATE = """
import os, random, time
from pathlib import Path
import numpy as np
import torch

def train(job):
    # Two jobs wait here for each other, if the place is to run two at once.
    meeting = Path(__file__).with_name("meeting")
    if meeting.exists():
        (meeting / str(job.train_seed)).touch()
        deadline = time.monotonic() + 120
        while len(list(meeting.iterdir())) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    found = f"{torch.get_num_threads()} {torch.get_default_dtype()} {os.getenv('LEFT')}"
    if job.init == 1:
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(job.sample)
    time.sleep(0.1)
    score = random.random() + np.random.rand() + torch.rand(1).item()
    torch.set_num_threads(3)
    torch.set_default_dtype(torch.float64)
    os.environ["LEFT"] = "behind"
    return {"score": score, "found": found}
"""


@pytest.mark.parametrize("place", [*PLACES, "dask"])
def test_every_job_has_its_own_random_streams_and_settings(tmp_path, place, request):
    path = write_study(tmp_path, GLOBAL_STATE)
    if place in ("threads", "dask"):
        (tmp_path / "meeting").mkdir()
    with placed(place, request) as options:
        runs = run(path, **options)
    seeds = [
        job.sample if job.init == 1 else job.train_seed for job in expand(read_study(path), str)
    ]
    expected = [
        random.Random(seed).random()
        + np.random.RandomState(seed).rand()
        + torch.rand(1, generator=torch.Generator().manual_seed(seed)).item()
        for seed in seeds
    ]
    assert list(runs.score) == pytest.approx(expected, rel=1e-12)
    assert set(runs.found) == {"1 torch.float32 None"}


@pytest.mark.parametrize("workers", [0, 1])
def test_threads_sets_the_threads_of_numerical_libraries(tmp_path, workers):
    trainer = """
import numpy, threadpoolctl
def train(job):
    counts = [library["num_threads"] for library in threadpoolctl.threadpool_info()]
    return {"score": job.train_seed, "most": f"n{max(counts)}"}
"""
    counts = [1, 2][: os.cpu_count()]
    for count, threads in zip(counts, (None, 2), strict=False):
        runs = run(write_study(tmp_path / str(count), trainer), workers=workers, threads=threads)
        assert set(runs.most) == {f"n{count}"}


UNRULY = """
import os, subprocess, sys, time
from pathlib import Path
from varsplit.experiment import DivergedError

HERE, START = Path(__file__).parent, os.getcwd()

class Unprintable(Exception):
    def __str__(self):
        raise ValueError

def train(job):
    assert os.getcwd() == START
    deed = job.model if (job.sample, job.init) == (1, 1) else None
    if deed == "sys.exit":
        sys.exit(0)
    if deed == "os._exit":
        os._exit(0)
    if deed == "chdir":
        os.chdir(HERE / "elsewhere")
    if deed == "surrogate":
        raise OSError(b"caf\\xe9\\x00.csv".decode(errors="surrogateescape"))
    if deed == "diverged":
        raise DivergedError("\\udce9")
    if deed == "unprintable":
        raise Unprintable
    if deed == "fork" and os.fork() == 0:
        sys.exit(0)
    return {"score": job.train_seed / 2**32, "note": "\\udce9" * (deed == "text")}
"""
DEEDS = ["sys.exit", "os._exit", "chdir", "surrogate", "diverged", "unprintable", "fork", "text"]


@pytest.mark.filterwarnings("ignore:This process")
@pytest.mark.parametrize("place", [*PLACES, "processes", "dask"])
def test_an_unruly_trainer_costs_one_job_at_most(tmp_path, place, request, monkeypatch):
    write_study(tmp_path, UNRULY, models="\n".join(f'[models."{deed}"]' for deed in DEEDS))
    (tmp_path / "elsewhere").mkdir()
    with placed(place, request) as options, monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        varsplit.run("study.toml", "out", pdf=place == "this process", **options)
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    errors = runs[runs.status != "done"].set_index("model").error
    assert "exit" in errors.pop("os._exit")
    assert errors.to_dict() == {
        "sys.exit": "The trainer called exit(0).",
        "surrogate": r"OSError: caf\udce9\x00.csv",
        "diverged": r"\udce9",
        "unprintable": "Unprintable",
    }
    assert list(runs.note.dropna()) == [r"\udce9"]
    assert (runs.status == "done").sum() == 4 * len(DEEDS) - 5
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize("place", PLACES)
def test_the_caller_is_left_as_it_was(tmp_path, place, request):
    meddler = """
import os, random, signal, sys, warnings
import numpy as np
import neighbour
os.chdir(os.path.dirname(__file__))
sys.path.append("mine")
os.environ["MEDDLED"] = "yes"
signal.signal(signal.SIGUSR1, print)
warnings.simplefilter("ignore", FutureWarning)
def train(job):
    import later
    return {"score": random.random() + np.random.rand()}
"""
    path = write_study(tmp_path, meddler)
    (tmp_path / "neighbour.py").touch()
    (tmp_path / "later.py").touch()
    run(write_study(tmp_path / "warm", "def train(job): return {'y': job.train_seed}"))

    def state():
        return (
            (os.getcwd(), dict(os.environ), list(sys.path), list(sys.meta_path), os._exit),  # noqa: PTH109
            (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
            (torch.get_num_threads(), signal.getsignal(signal.SIGUSR1), list(warnings.filters)),
        )

    before, children = state(), set(psutil.Process().children())
    with placed(place, request) as options:
        assert (run(path, **options).status == "done").all()
    assert state() == before
    assert not [
        name for name in sys.modules if name.startswith(("neighbour", "later", "varsplit_"))
    ]
    assert set(psutil.Process().children()) <= children
    assert not list(tmp_path.glob("__pycache__"))


def test_a_module_that_sets_up_the_process_does_so_for_every_job(tmp_path):
    trainer = """
import os
def train(job):
    import set_up
    return {"score": job.train_seed, "mode": os.environ["MODE"]}
"""
    (tmp_path / "set_up.py").write_text("import os; os.environ['MODE'] = 'exact'")
    assert list(run(write_study(tmp_path, trainer))["mode"]) == ["exact"] * 4


def test_an_exit_by_the_callers_signal_handler_ends_the_run(tmp_path):
    path = write_study(
        tmp_path, "import signal\ndef train(job): signal.raise_signal(signal.SIGUSR1)"
    )
    earlier = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(3))
    try:
        with pytest.raises(SystemExit, match="3"):
            run(path)
    finally:
        signal.signal(signal.SIGUSR1, earlier)


PARENT = """
import os, re, subprocess, time
from pathlib import Path

HERE = Path(__file__).parent

def train(job):
    if job.sample == 1 == job.init and not (HERE / "pids").exists():
        pids = [os.getpid(), subprocess.Popen(["sleep", "600"], start_new_session=True).pid]
        daemon = subprocess.check_output("sleep 600 >/dev/null & echo $!", shell=True)
        if (fork := os.fork()) == 0:
            time.sleep(600)
            os._exit(0)
        (HERE / "writing").write_text(" ".join(map(str, [*pids, int(daemon), fork])))
        (HERE / "writing").rename(HERE / "pids")
        if job.settings["then"] == "die":
            os._exit(1)
        if job.settings["then"] == "hang":
            # This never lets go of the interpreter's lock.
            re.match("(a*)*b", "a" * 100)
    return {"score": job.train_seed}
"""


def start(folder, then, workers):
    path = write_study(folder, PARENT, f"settings.then = '{then}'")
    words = ["varsplit", "run", path, "--out", folder / "out", f"--workers={workers}", "--no-pdf"]
    # A shell's background job starts with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        leader = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)
    finally:
        signal.signal(signal.SIGINT, earlier)
    wait_until((folder / "pids").exists)
    return leader, [int(pid) for pid in (folder / "pids").read_text().split()]


@contextmanager
def cleared(pids):
    try:
        yield
    finally:
        for pid in filter(alive, pids):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(("then", "workers"), [("return", 0), ("die", 1)])
def test_a_trainers_children_hold_up_nothing_and_end_with_the_run(tmp_path, then, workers):
    leader, pids = start(tmp_path, then, workers)
    with cleared([leader.pid, *pids]):
        leader.communicate(timeout=120)
        assert leader.returncode == 0
        assert list(pd.read_csv(tmp_path / "out" / "runs.csv").status) == ["done"] * 4
        assert not any(map(alive, pids))


@pytest.mark.parametrize(
    ("send", "number", "workers"),
    [
        (os.killpg, signal.SIGINT, 2),
        (os.kill, signal.SIGINT, 2),
        (os.kill, signal.SIGINT, 0),
        (os.kill, signal.SIGTERM, 2),
        (os.kill, signal.SIGKILL, 2),
    ],
)
def test_no_process_outlasts_a_stopped_run(tmp_path, send, number, workers):
    leader, pids = start(tmp_path, "hang", workers)
    pids += [child.pid for child in psutil.Process(leader.pid).children(recursive=True)]
    with cleared([leader.pid, *pids]):
        send(leader.pid, number)
        assert "Traceback" not in leader.communicate(timeout=60)[1]
        assert leader.returncode != 0
        wait_until(lambda: not any(map(alive, pids)))


def test_a_fork_of_a_killed_run_does_not_hold_the_store(tmp_path):
    leader, pids = start(tmp_path, "hang", 0)
    with cleared(pids), leader:
        leader.kill()
        leader.wait()
        assert (run(tmp_path / "study.toml").status == "done").all()


def test_a_clusters_jobs_end_when_their_leader_is_killed(tmp_path, cluster):
    path = write_study(tmp_path, PARENT, "settings.then = 'hang'")
    words = ["varsplit", "run", path, "--out", tmp_path / "out", "--scheduler", cluster]
    with subprocess.Popen(words) as leader:
        try:
            wait_until((tmp_path / "pids").exists)
        finally:
            leader.kill()
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    with cleared(pids):
        wait_until(lambda: not any(map(alive, pids)))


def test_a_worker_runs_the_trainers_exit_handlers_but_does_not_wait_for_its_threads(
    tmp_path, monkeypatch
):
    trainer = """
import atexit, pathlib, threading, time
def train(job):
    if job.model == "tidy":
        atexit.register(pathlib.Path(__file__).with_name("tidied").touch)
    else:
        threading.Thread(target=time.sleep, args=[3600]).start()
    return {"score": job.train_seed}
"""
    for model, grace in (("tidy", 120), ("stubborn", 0.1)):
        monkeypatch.setattr("varsplit.experiment.pool.GRACE", grace)
        runs = run(write_study(tmp_path, trainer, models=f"[models.{model}]"), workers=1)
        assert (runs.status == "done").all()
    assert (tmp_path / "tidied").exists()


def test_a_worker_that_leaks_memory_is_replaced(tmp_path):
    trainer = """
import os
hoard = []
def train(job):
    hoard.append(b"x" * 350 * 2**20 if job.init == 2 else b"")
    return {"score": job.train_seed, "process": f"p{os.getpid()}"}
"""
    first, second, third, fourth = run(write_study(tmp_path, trainer), workers=1).process
    assert first == second != third == fourth


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; os._exit(3)", r"died while it imported the trainer \(exit status 3\)"),
        ("raise SystemExit(2)", r"cannot be imported: The trainer called exit\(2\)"),
    ],
)
def test_a_trainer_that_exits_on_import_leaves_the_last_run_whole(tmp_path, code, message):
    run(write_study(tmp_path, "def train(job): return {'y': job.train_seed}"))
    with pytest.raises(varsplit.InputError, match=message):
        run(write_study(tmp_path, code), workers=1)
    assert varsplit.status(tmp_path / "out").counts.done.sum() == 4
