import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import varsplit
from distributed import Client, LocalCluster
from studies import alive, run, stored, wait_until, write_study
from varsplit.experiment.jobs import expand
from varsplit.experiment.progress import Clock
from varsplit.experiment.store import Record, Store
from varsplit.experiment.study import read_study

TRAINER = """
import os, time
from pathlib import Path
import numpy as np
from varsplit.experiment import Outcome

HERE = Path(__file__).parent

def train(job):
    name = f"{job.model} {job.amount} {job.sample} {job.init}"
    with (HERE / "started.log").open("a") as log:
        log.write(f"{name},{os.getpid()}\\n")
    time.sleep(job.settings.get("sleep", 0))
    fate = job.settings.get("fates", {}).get(name)
    if fate == "raise" and not (HERE / "repaired").exists():
        raise RuntimeError("=out of memory")
    if fate == "crash":
        os._exit(1)
    if fate == "diverge":
        return {"score": float("nan")}
    score = sum(np.random.default_rng(seed).normal() for seed in (job.data_seed, job.train_seed))
    row = {"score": score, "data": f"d{job.data_seed}", "seed": f"t{job.train_seed}"}
    row["from"] = job.inherited.get("seed.txt", b"").decode()
    return Outcome(row, {"seed.txt": row["seed"].encode()})
"""


MODELS = '[models.base]\nbaseline = true\n[models.plain]\n[models.tuned]\nstart_from = "base"'


@pytest.fixture
def study(tmp_path):
    (tmp_path / "trainer.py").write_text(TRAINER)

    def write(samples=3, inits=2, top="", settings="", models=MODELS):
        design = f"amounts = [1, 2]\nsamples = {samples}\ninits = {inits}"
        (tmp_path / "study.toml").write_text(
            f'trainer = "trainer.py:train"\n{design}\n{top}\n'
            f"[analysis]\npooled = false\n[settings]\n{settings}\n{models}\n"
        )
        return tmp_path / "study.toml"

    return write


def started(folder):
    log = folder / "started.log"
    return [line.split(",")[0] for line in log.read_text().splitlines()] if log.exists() else []


def processes(folder):
    return {int(line.split(",")[1]) for line in (folder / "started.log").read_text().splitlines()}


def test_data_and_training_have_separate_streams_and_each_child_its_own_parent(study):
    runs = run(study())
    assert runs.groupby("model").size().to_dict() == {"base": 6, "plain": 12, "tuned": 12}
    assert runs.seed.is_unique
    assert (runs.groupby(["amount", "sample"], dropna=False).data.nunique() == 1).all()
    assert runs.data.nunique() == 2 * 3 + 1
    for _, tuned in runs[runs.model == "tuned"].groupby("amount"):
        assert list(tuned["from"]) == list(runs.seed[runs.model == "base"])
    assert run(study(top="shared_samples = false")).data.nunique() == 2 * 2 * 3 + 1


def test_a_larger_study_runs_only_the_new_jobs(study, tmp_path):
    small = run(study(samples=2, inits=2))
    large = run(study(samples=3, inits=3))
    assert len(started(tmp_path)) == len(large) == 45
    assert len(small.merge(large, on=["model", "score", "seed"])) == len(small)
    run(study(samples=3, inits=3))
    assert len(started(tmp_path)) == 45


def test_changed_settings_code_or_data_never_reuse_results(study, tmp_path):
    (tmp_path / "data.bin").write_bytes(b"one")
    inputs = 'inputs = ["data.bin"]'
    models = MODELS.replace("true", "true\nrate = {}")

    def newly_run(rate):
        before = len(started(tmp_path))
        run(study(top=inputs, models=models.format(rate)))
        return {name.split()[0] for name in started(tmp_path)[before:]}

    assert newly_run(1) == {"base", "plain", "tuned"}
    assert newly_run(2) == {"base", "tuned"}
    assert newly_run(1) == set()
    (tmp_path / "data.bin").write_bytes(b"two")
    assert newly_run(1) == {"base", "plain", "tuned"}
    (tmp_path / "trainer.py").write_text(TRAINER.replace("score = ", "score = 100 + "))
    assert newly_run(1) == {"base", "plain", "tuned"}
    assert pd.read_csv(tmp_path / "out" / "runs.csv").score.min() > 90


def test_failed_and_diverged_jobs_are_reported_and_only_failures_are_retried(
    study, tmp_path, pdf_text
):
    path = study(settings='fates = {"base None None 1" = "raise", "plain 1 1 1" = "diverge"}')
    runs = run(path, pdf=True)
    assert runs.status.value_counts().to_dict() == {"done": 26, "failed": 3, "diverged": 1}
    text = pdf_text(tmp_path / "out" / "report.pdf")
    assert "every run had a fresh seed" in text
    assert "3 of 30 runs failed" in pdf_text(tmp_path / "out" / "report.pdf", "-l", "1")
    assert "RuntimeError: =out of memory" in text
    assert "The run that it starts from failed" in text
    assert varsplit.status(tmp_path / "out").counts.failed.to_dict() == {
        "base": 1,
        "plain": 0,
        "tuned": 2,
    }
    (tmp_path / "repaired").touch()
    before = len(started(tmp_path))
    assert run(path).status.value_counts().to_dict() == {"done": 29, "diverged": 1}
    assert len(started(tmp_path)) == before + 3


def test_every_executor_gives_the_same_table(study, tmp_path):
    expected = run(study())
    with ThreadPoolExecutor(2) as threads:
        for executor in (None, threads):
            shutil.rmtree(tmp_path / "out")
            (tmp_path / "started.log").unlink()
            pd.testing.assert_frame_equal(run(study(), workers=2, executor=executor), expected)
            assert os.getpid() not in processes(tmp_path)


def test_a_job_that_kills_its_worker_fails_alone(study):
    runs = run(study(settings='fates = {"plain 1 2 1" = "crash"}'), workers=2)
    assert runs.status.value_counts().to_dict() == {"done": 29, "failed": 1}
    assert "worker died" in runs.error.dropna().item()


def test_after_kill_9_the_same_command_resumes_and_a_second_run_is_refused(
    study, tmp_path, command
):
    path = study(settings="sleep = 0.5")
    words = ["varsplit", "run", path, "--out", tmp_path / "out", "--workers", "2", "--no-pdf"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as first:
        wait_until(lambda: stored(tmp_path) >= 2)
        with pytest.raises(varsplit.InputError, match="Another run"):
            run(path)
        assert varsplit.status(tmp_path / "out").running
        first.kill()
    wait_until(lambda: not any(map(alive, processes(tmp_path))))
    finished, before = stored(tmp_path), len(started(tmp_path))
    assert 2 <= finished < 30
    assert f"{30 - finished} to run: about" in command("status", tmp_path / "out").stdout
    assert command(*words[1:]).returncode == 0
    assert len(started(tmp_path)) - before == 30 - finished


def test_after_a_full_disk_the_same_command_resumes(study, tmp_path, monkeypatch):
    real = os.fsync

    def filling(descriptor):
        if stored(tmp_path) >= 10:
            raise OSError(28, "No space left on device")
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        with pytest.raises(varsplit.InputError, match="No space left"):
            run(study())
    assert not list((tmp_path / "out").rglob("*.partial"))
    assert (run(study()).status == "done").all()
    assert len(started(tmp_path)) == 31


def test_a_cluster_finishes_the_study_though_a_worker_is_killed_and_has_no_r(study, tmp_path):
    expected = run(study()).score
    shutil.rmtree(tmp_path / "out")
    path = study(settings="sleep = 0.3")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **local) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        words = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        words += ["--no-nanny", "--nthreads", "1", "--no-dashboard", "--host", "127.0.0.1"]
        without_r = {**os.environ, "R_HOME": str(tmp_path / "no R here")}
        workers = [
            subprocess.Popen(words, env=without_r, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            client.wait_for_workers(2, timeout=120)

            def kill_one_midway():
                wait_until(lambda: stored(tmp_path) >= 8)
                workers[0].send_signal(signal.SIGKILL)

            killing = pool.submit(kill_one_midway)
            runs = run(path, scheduler=cluster.scheduler_address)
            killing.result()
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    pd.testing.assert_series_equal(runs.score, expected)
    on_cluster = processes(tmp_path) - {os.getpid()}
    assert len(on_cluster) == 2
    wait_until(lambda: not any(map(alive, on_cluster)))


def test_training_needs_no_r_and_the_analysis_can_follow_elsewhere(study, tmp_path, command):
    words = ["run", study(), "--out", tmp_path / "out", "--workers", "0"]
    done = command(*words, env={**os.environ, "R_HOME": str(tmp_path / "no R here")})
    assert done.returncode == 2
    assert "runs.csv is written" in done.stderr
    assert command(*words).stdout.strip().endswith("report.pdf")
    assert len(started(tmp_path)) == 30


def test_a_dry_run_counts_and_estimates_without_training(study, tmp_path):
    assert varsplit.dry_run(study(), tmp_path / "out").counts.waiting.sum() == 30
    assert started(tmp_path) == []
    assert "30 to run: the time is unknown until one has finished. Only a dry run" in str(
        varsplit.status(tmp_path / "out")
    )
    run(study(samples=2, settings="sleep = 0.05"))
    ahead = varsplit.dry_run(study(samples=4, settings="sleep = 0.05"), tmp_path / "out", workers=2)
    mean = pd.read_csv(tmp_path / "out" / "runs.csv").seconds.mean()
    assert ahead.counts.sum().to_dict() == {"done": 20, "diverged": 0, "failed": 0, "waiting": 20}
    assert ahead.seconds_left == pytest.approx(20 * mean / 2, rel=0.03)


def test_a_jobs_time_comes_from_its_cell_a_prior_its_model_or_all_in_that_order():
    clock = Clock()
    assert clock.predict("a", 1) is None
    for model, amount, seconds in [("a", 1, 1), ("a", 1, 3), ("a", 2, 8), ("b", 1, 20)]:
        clock.add(model, amount, Record("done", seconds))
    clock.add("a", 1, Record("failed", 100))
    cells = [("a", 1, 50), ("a", 3, 50), ("a", 3, None), ("c", 1, None)]
    assert [clock.predict(*cell) for cell in cells] == pytest.approx([2, 50, 4, 8])


def test_a_runs_artefacts_are_exported_and_its_record_says_how_it_was_made(study, tmp_path):
    runs = run(study(settings="rate = 3"))
    (path,) = varsplit.export(
        tmp_path / "out", tmp_path / "to", model="plain", amount=2, sample=3, init=1
    )
    assert (
        path.read_text()
        == runs.query("model == 'plain' and amount == 2 and sample == 3").seed.iloc[0]
    )
    with pytest.raises(varsplit.InputError, match="12 runs have the labels"):
        varsplit.export(tmp_path / "out", tmp_path / "to", model="plain")
    store = Store(tmp_path / "out")
    about = store.record(store.index()["jobs"][0]["key"]).about
    assert about["settings"] == {"rate": 3}
    assert {"varsplit", "python", "numpy"} <= set(about["versions"])


def test_a_store_of_format_1_is_resumed_and_a_newer_one_refused(tmp_path):
    shutil.copytree(Path(__file__).with_name("store_1"), tmp_path, dirs_exist_ok=True)
    assert varsplit.dry_run(tmp_path / "study.toml", tmp_path / "out").counts.done.sum() == 4
    assert list(run(tmp_path / "study.toml").score) == [11, 12, 21, 22]
    (tmp_path / "out" / "store" / "store.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(varsplit.InputError, match="Upgrade varsplit"):
        run(tmp_path / "study.toml")


def test_a_users_own_runs_file_is_never_overwritten(study, tmp_path):
    varsplit.dry_run(study(), tmp_path / "out", workers=0)
    (tmp_path / "out" / "runs.csv").write_text("mine")
    with pytest.raises(varsplit.InputError, match="not written by a run"):
        run(study())
    assert (tmp_path / "out" / "runs.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("samples =", "sampels =", 'no key "sampels". Did you mean "samples".*analysis\\.$'),
        ("samples =", 'folder = "."\nsamples =', 'no key "folder"'),
        (
            "samples = 3",
            "samples = 0",
            "samples: Input should be greater than or equal to 1; got 0",
        ),
        ("samples = 3", "samples = ", "not valid TOML.*line 3"),
        ("samples = 3", "samples = 1000000", "at most 1,000,000 jobs"),
        ("[1, 2]", "[1, 1]", "listed twice"),
        ('from = "base"', 'from = "bass"', '"bass", which is no model'),
        ("start_from", "start_form", 'Did you mean "start_from"'),
        (":train", ":fit", 'no function "fit"'),
        ("trainer.py", "absent.py", "Cannot read .*absent.py"),
        ("trainer.py", "study.toml", "study.toml cannot be imported"),
        ("pooled", "poled", 'Did you mean "pooled"'),
    ],
)
def test_a_faulty_study_file_is_refused_before_any_training(study, tmp_path, old, new, message):
    path = study()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(varsplit.InputError, match=f"study.toml: .*{message}"):
        run(path)
    assert started(tmp_path) == []


def test_the_digits_example_learns_more_from_more_data(root, tmp_path):
    result = varsplit.run(root / "examples" / "digits.toml", tmp_path)
    means = result.headline.query("quantity == 'mean'").pivot(
        index="amount", columns="model", values="estimate"
    )
    assert (means.diff().dropna() > 0).all(axis=None)
    assert (means.loc[400] > 0.85).all()
    assert (tmp_path / "report.pdf").exists()


def test_a_run_without_artefacts_says_how_to_keep_some(tmp_path):
    run(write_study(tmp_path, "def train(job): return {'y': job.train_seed}"))
    with pytest.raises(varsplit.InputError, match="return an Outcome"):
        varsplit.export(tmp_path / "out", tmp_path / "to", sample=1, init=1)


def test_every_shipped_study_file_is_valid(root, tmp_path, monkeypatch):
    """Each trainer checks its settings, and is stopped where it would first touch its data."""

    class ReachedDataError(Exception):
        pass

    def stop(*_):
        raise ReachedDataError

    monkeypatch.setattr("varsplit.seismic.study.trainer.make_pickers", stop)
    monkeypatch.setattr("varsplit.dynamics.study.trainer.open_domain", stop)
    sizes = {}
    for path in (root / "reports").glob("*.toml"):
        with pytest.raises(ReachedDataError):
            varsplit.dry_run(path, tmp_path)
        sizes[path.stem] = len(expand(read_study(path), str))
    assert len(sizes) >= 10
    assert sizes["seismic-paper"] == sizes["seismic-full-synthetic"] == 1296


def test_a_foreign_report_is_refused_before_any_training(study, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.pdf").write_text("mine")
    with pytest.raises(varsplit.InputError, match=r'holds "report\.pdf"'):
        varsplit.run(study(), tmp_path / "out", workers=0)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["report.pdf"]
