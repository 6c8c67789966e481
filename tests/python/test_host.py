"""The caller's program is left as it was, and nothing outlives it."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import varsplit
from varsplit.rbridge import R
from varsplit.rbridge.embedding import advice

PATIENCE = 120


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def lives(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_analysis_beside_a_busy_thread_ends_and_leaves_its_host_alone(make_runs, tmp_path):
    make_runs({"A": 0, "B": 1}).eval("z = -y").to_csv(tmp_path / "runs.csv", index=False)
    script = """
import os, signal, sys, threading, time, varsplit
def tick():
    while True:
        sum(range(20000))
        time.sleep(0.001)
def handler(*_):
    pass
threading.Thread(target=tick, daemon=True).start()
signal.signal(signal.SIGINT, handler)
forks = []
os.register_at_fork(before=lambda: forks.append(1))
environment = dict(os.environ)
for _ in range(3):
    fit = varsplit.analyze("runs.csv", ["y", "z"], pooled=False)
fit.save("out")
assert signal.getsignal(signal.SIGINT) is handler
assert not forks and "rpy2" not in sys.modules and dict(os.environ) == environment
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=PATIENCE, check=True)


def test_a_fork_of_the_caller_gets_an_r_of_its_own(tmp_path):
    script = """
import multiprocessing, pandas as pd, varsplit
def gap(size):
    table = pd.DataFrame({"a": [1, 2, 3], "b": [size, size + 2, size + 4]})
    return round(varsplit.paired(table, "a", "b").tests.estimate[0])
assert gap(5) == 5
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(gap, [1, 2, 3, 4]) == [1, 2, 3, 4]
assert gap(6) == 6
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=PATIENCE, check=True)


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15), (signal.SIGKILL, -9)]
)
def test_a_command_that_is_stopped_while_r_computes_leaves_nothing(tmp_path, sent, status):
    (tmp_path / "temporary").mkdir()
    words = ["varsplit", "coverage", varsplit.example_table(), "--metric", "f1", "--metric", "tp"]
    leader = subprocess.Popen(
        [*words, "--pooled-tables", "1000", "--replicates", "27000", "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path / "temporary")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def computing():
        family = psutil.Process(leader.pid).children(recursive=True)
        busy = any(lives(member) and member.cpu_times().user > 3 for member in family)
        return busy and family

    family = wait_for(computing)
    leader.send_signal(sent)
    assert leader.communicate(timeout=PATIENCE)[1].strip() == b""
    assert leader.returncode == status
    wait_for(lambda: not any(map(lives, family)))
    assert [path.name for path in tmp_path.rglob("*")] == ["temporary"]


def test_r_starts_anew_after_an_interrupt_or_its_death(make_runs):
    def slow():
        varsplit.coverage(varsplit.example_table(), "f1", pooled_tables=1000, replicates=27000)

    def interrupt(*_):
        raise KeyboardInterrupt

    def kill_r(*_):
        for child in psutil.Process().children():
            if "varsplit.rbridge.session" in (child.as_dict(["cmdline"])["cmdline"] or []):
                child.kill()

    for handler, error in ((interrupt, KeyboardInterrupt), (kill_r, varsplit.SetupError)):
        R.call("package_versions", ["base"])
        earlier = signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 1)
        try:
            with pytest.raises(error):
                slow()
        finally:
            signal.signal(signal.SIGALRM, earlier)
    fit = varsplit.analyze(make_runs({"A": 0, "B": 1}), "y", pooled=False)
    assert set(fit.ranks.query("standing == 'best'").model) == {"B"}


def test_an_older_r_is_given_the_pins_that_the_manual_states(root):
    sentence = advice((4, 2, 2), "undefined symbol")
    assert sentence.startswith("R 4.2.2 needs an older rpy2: run pip install")
    assert sentence.partition("run ")[2].rstrip(".") in (root / "docs" / "install.md").read_text()
