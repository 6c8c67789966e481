import re
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
import varsplit
from studies import store_as_released
from varsplit.experiment.executors import Placement
from varsplit.experiment.hardware import requesting
from varsplit.experiment.schedule import start_workers
from varsplit.experiment.study import read_study
from varsplit.seismic.pickers import stacked
from varsplit.seismic.pickers.checkpoints import from_checkpoint
from varsplit.seismic.study import trainer

STUDY = """
trainer = "seismic"
amounts = [1, 4]
samples = 2
inits = 1

[settings]
batch_size = 8
learning_rate = 0.01
epoch_steps = 80
max_epochs = 1

[models.OOD]
baseline = true
[models."OOD Masked"]
baseline = true
masked = true
[models.Frozen]
start_from = "OOD"
frozen = true
epoch_steps = 10

[options.target]
folder = "FOLDER"
[options.pretraining.synthetic]
region = { south = 34, north = 46, west = 4, east = 12 }
sources_per_degree = 1
noise_per_degree = 0
[options.splits]
clusters = 6
test_clusters = 1
validation_sources = 2
validation_noise = 1
train_sources = 4
train_noise = 1
redraw_sources = false
[options.scoring]
tolerance = 0.3
[analysis]
metrics = "f1_strict"
pooled = false
"""

SHARES = """clusters = 3
test_clusters = 1
validation_sources = 0.5
validation_noise = 0
train_sources = "all"
train_noise = 0
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, synthetic_folder):
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.toml").write_text(STUDY.replace("FOLDER", str(synthetic_folder)))
    varsplit.run(folder / "study.toml", folder / "out", workers=0)
    return folder


def changed(folder, old, new):
    (folder / "changed.toml").write_text((folder / "study.toml").read_text().replace(old, new))
    return folder / "changed.toml"


def test_a_study_goes_from_waveforms_to_a_report_that_can_be_redrawn(folder, tmp_path, pdf_text):
    runs = pd.read_csv(folder / "out" / "runs.csv")
    assert (runs.status == "done").all()
    assert runs.f1_strict.median() > 0.5
    assert (
        runs.training_traces[runs.model == "OOD"].min()
        > runs.training_traces[runs.model == "OOD Masked"].max()
    )
    assert set(runs.clusters[runs.amount == 4]) == {"2 3 4 5"}
    text = pdf_text(varsplit.load(folder / "out").report(tmp_path / "again.pdf"))
    assert text == pdf_text(folder / "out" / "report.pdf")
    for part in (
        "waveforms are simulated",
        "At amount 4, all of the 2 samples hold the very same traces",
        "OOD minus OOD Masked",
        "Masked against unmasked",
        "The overlap audit",
        "Example traces",
        "Results hold for new test sets",
    ):
        assert part in text


def test_a_frozen_run_keeps_its_own_parents_down_path(folder, tmp_path):
    def weights(**labels):
        varsplit.export(folder / "out", tmp_path / str(labels), **labels)
        return from_checkpoint((tmp_path / str(labels) / "weights.pt").read_bytes())[
            "down_branch.2.0.weight"
        ]

    child = weights(model="Frozen", amount=4, sample=2)
    assert child.equal(weights(model="OOD", init=2))
    assert not child.equal(weights(model="OOD", init=1))


def test_a_new_tolerance_rescores_without_training(folder, monkeypatch):
    before = pd.read_csv(folder / "out" / "runs.csv")
    monkeypatch.delattr(trainer.SeismicTrainer, "_first_weights")
    varsplit.run(
        changed(folder, "tolerance = 0.3", "tolerance = 0.05"), folder / "out", workers=0, pdf=False
    )
    after = pd.read_csv(folder / "out" / "runs.csv")
    assert list(after.seconds) == list(before.seconds)
    assert (after.tp < before.tp).all()
    varsplit.run(folder / "study.toml", folder / "out", workers=0)


def test_a_new_pick_distance_scores_the_stored_networks_again(
    folder, tmp_path, monkeypatch, capsys
):
    shutil.copytree(folder / "out" / "store", tmp_path / "store")
    before = pd.read_csv(folder / "out" / "runs.csv")
    monkeypatch.delattr(trainer.training, "train")
    path = changed(folder, "max_epochs = 1", "max_epochs = 1\npatience = 5\npick_distance = 0.02")
    assert "8 are trained, and need only be scored" in str(varsplit.dry_run(path, tmp_path))
    varsplit.run(path, tmp_path, workers=0, pdf=False)
    assert "Reused 0 of 8 jobs; 8 to score again" in capsys.readouterr().err
    after = pd.read_csv(tmp_path / "runs.csv")
    same = ["validation_loss", "sample_id", "seconds", "status"]
    pd.testing.assert_frame_equal(after[same], before[same])
    # Peaks that lay within a second of a higher one are now candidates too.
    counts = []
    for out in (folder / "out", tmp_path):
        varsplit.export(out, tmp_path / out.name / "to", model="OOD", init=1)
        counts.append(len(np.load(tmp_path / out.name / "to" / "test_picks.npz")["height"]))
    assert counts[0] < counts[1]


def test_a_baseline_is_only_scored_again_on_another_target(folder):
    path = changed(folder, "validation_sources = 2", "validation_sources = 1")
    assert varsplit.dry_run(path, folder / "out", workers=0).trained == 4


def test_threads_of_an_executor_train_the_same_networks(folder, tmp_path):
    path = changed(folder, "epoch_steps = 80", "epoch_steps = 4")
    path.write_text(path.read_text().replace("[1, 4]", "[1]"))
    threads, random_state = torch.get_num_threads(), torch.get_rng_state()
    with ThreadPoolExecutor(2) as executor:
        varsplit.run(path, tmp_path / "threads", executor=executor, workers=2, pdf=False)
    varsplit.run(path, tmp_path / "alone", workers=0, pdf=False)
    found, expected = (pd.read_csv(tmp_path / out / "runs.csv") for out in ("threads", "alone"))
    assert list(found.validation_loss) == list(expected.validation_loss)
    assert threads == torch.get_num_threads()
    assert random_state.equal(torch.get_rng_state())


def test_stacks_are_cut_for_the_workers_device_not_the_leaders(folder, monkeypatch):
    study = read_study(folder / "study.toml")
    seismic = trainer.SeismicTrainer(study, folder / "out" / "store" / "scratch")
    monkeypatch.setattr(trainer, "choose_device", lambda: torch.device("cuda"))
    assert seismic.batch_size("OOD") == 1024 // 8
    with requesting("cpu"), Placement(workers=1).open(seismic) as workers:
        assert start_workers(workers, 1)["OOD"] == 2


def test_a_full_disk_ends_the_synthetic_catalogue_in_one_message(folder, tmp_path, command):
    done = command(
        *("run", folder / "study.toml", "--out", tmp_path),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
    )
    assert done.returncode == 2
    assert re.fullmatch("Error: .*Cannot write the synthetic .*: File too large.\n", done.stderr)
    assert not list(tmp_path.rglob("*.hdf5"))


def test_the_first_releases_runs_are_kept_and_not_reused(folder, tmp_path, monkeypatch):
    store_as_released("seismic", tmp_path, monkeypatch)
    ahead = varsplit.dry_run(folder / "study.toml", tmp_path, workers=0)
    assert (ahead.counts.waiting.sum(), ahead.trained) == (8, 0)
    assert len(list(tmp_path.glob("store/jobs/*.zip"))) == 8


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("train_sources = 4", "train_sources = 3", 4),
        ("validation_sources = 2", "validation_sources = 1", 8),
        ("west = 4", "west = 5", 8),
    ],
)
def test_changed_splits_or_data_make_stored_runs_stale(folder, old, new, stale):
    ahead = varsplit.dry_run(changed(folder, old, new), folder / "out", workers=0)
    assert ahead.counts.waiting.sum() == stale
    assert ahead.seconds_left > 0


def test_one_diverged_network_leaves_its_neighbour_a_result(folder, tmp_path, monkeypatch):
    real, seeds = stacked.new_network, []

    def first_is_broken(seed):
        seeds.append(seed)
        return {
            name: tensor * (np.nan if seed == seeds[0] else 1)
            for name, tensor in real(seed).items()
        }

    monkeypatch.setattr(stacked, "new_network", first_is_broken)
    varsplit.run(
        changed(folder, "epoch_steps = 80", "epoch_steps = 2"), tmp_path, workers=0, pdf=False
    )
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert list(runs.status) == [
        "diverged",
        "done",
        "done",
        "done",
        "failed",
        "done",
        "failed",
        "done",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 4]", "[1, 5]", "amounts must be from 1 to 4"),
        ("frozen = true", "froze = true", 'models.Frozen: .*Did you mean "frozen"'),
        ("train_noise", "train_nosie", 'options.splits: .*Did you mean "train_noise"'),
        ('start_from = "OOD"', "", "frozen, which needs start_from"),
        ('start_from = "OOD"', 'weights = "study.toml"', "not a file of plain weights"),
    ],
)
def test_faulty_settings_are_refused(folder, tmp_path, old, new, message):
    with pytest.raises(varsplit.InputError, match=message):
        varsplit.dry_run(changed(folder, old, new), tmp_path)


def test_missing_traces_stop_the_study_before_training(shared, tmp_path):
    stead = shared / "seismic/stead_native"
    files = f'{{metadata = "{stead}/100samples.csv", waveforms = "{stead}/stead50.hdf5"}}'
    study = STUDY.replace('folder = "FOLDER"', f"files = [{files}]\nOPTION")
    study = re.sub(r"(?s)clusters = 6.*false\n(?=\[options.sc)", SHARES, study).replace(
        "[1, 4]", "[1]"
    )
    (tmp_path / "study.toml").write_text(study.replace("OPTION", ""))
    with pytest.raises(varsplit.InputError, match="50 of the target traces cannot be used: 109C"):
        varsplit.run(tmp_path / "study.toml", tmp_path / "out")
    assert not (tmp_path / "out" / "store" / "jobs").exists()
