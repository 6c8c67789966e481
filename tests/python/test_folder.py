"""Saving and loading lose nothing, from Python and from R alike."""

import dataclasses
import os
import platform
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import varsplit

HERE = Path(__file__).parent
R_SAVE = """
    fit <- varsplit::paired(data.frame(a = c(1, 2, 3), b = c(2, 5, 4)), "a", "b")
    varsplit::save_results(fit, commandArgs(TRUE))
"""


@pytest.fixture(scope="module")
def fit(make_runs):
    return varsplit.analyze(make_runs({"A": 0, "B": 1}, amounts=[1]), "y", pooled=False)


@pytest.fixture(scope="module")
def other():
    return varsplit.paired(pd.DataFrame({"a": [1, 2, 3], "b": [2, 5, 4]}), "a", "b")


@pytest.fixture(scope="module")
def whole(fit, tmp_path_factory):
    return fit.save(tmp_path_factory.mktemp("whole"))


@pytest.fixture
def out(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "out")


def save_in_r(out, **options):
    words = ["Rscript", "-", out]
    return subprocess.run(words, input=R_SAVE, text=True, capture_output=True, **options)


@pytest.fixture(params=["python", "r"])
def save_other(request, other):
    """Save a result that has neither draws nor a report."""

    def save(out):
        if request.param == "python":
            other.save(out, pdf=False)
        else:
            save_in_r(out, check=True)

    return save


def snapshot(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def disk_of(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


OTHERS = {"tests.csv", "differences.csv", "findings.csv"}
OTHERS |= {"result.json", "tables.json", "result.sha256"}


def test_a_new_result_takes_the_place_of_all_the_earlier_ones_files(out, save_other):
    save_other(out)
    assert set(snapshot(out)) == OTHERS
    subprocess.run(["sha256sum", "--check", "result.sha256"], cwd=out, check=True)


def test_files_that_varsplit_did_not_write_outlast_every_save(tmp_path, save_other):
    names = ["report.pdf", "posterior.nc", "posterior_pooled.nc", "sections.json", "ranks.csv"]
    for name in names:
        (tmp_path / name).write_text("mine")
    save_other(tmp_path)
    save_other(tmp_path)
    assert [(tmp_path / name).read_text() for name in names] == ["mine"] * 5
    assert not varsplit.load(tmp_path).posteriors


def test_a_file_put_in_place_of_varsplits_is_not_removed(out, save_other):
    (out / "report.pdf").write_text("mine")
    save_other(out)
    assert (out / "report.pdf").read_text() == "mine"


@pytest.mark.filterwarnings("ignore:.*had changed since")
def test_an_edited_export_is_kept_beside_the_new_one(out, save_other):
    for note in ("first", "second"):
        (out / "findings.csv").write_text(note)
        save_other(out)
    assert (out / "findings.edited.csv").read_text() == "first"
    assert (out / "findings.edited2.csv").read_text() == "second"
    assert (out / "findings.csv").read_text().startswith("topic,text")


@pytest.mark.parametrize("name", ["report.pdf", "posterior.nc"])
def test_a_foreign_file_in_the_way_is_named_and_nothing_changes(fit, other, tmp_path, name):
    (other.save(tmp_path, pdf=False) / name).write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(varsplit.InputError, match=f'holds "{name}", not written by varsplit'):
        fit.save(tmp_path)
    assert snapshot(tmp_path) == before


def test_a_report_replaces_earlier_reports_alone(other, tmp_path, command):
    out = other.save(tmp_path / "out", pdf=False)
    for folder in (tmp_path, out):
        (folder / "report.pdf").write_text("mine")
        with pytest.raises(varsplit.InputError, match=r"Move (it|that) away"):
            other.report(folder / "report.pdf")
        assert (folder / "report.pdf").read_text() == "mine"
        (folder / "report.pdf").unlink()
        other.report(other.report(folder / "report.pdf"))
    assert command("report", out).returncode == 0
    assert set(snapshot(other.save(out, pdf=False))) == OTHERS


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (2_000, "Cannot write temporary files: File too large. Free some space, or set TMPDIR."),
        (100_000, "Cannot write to {out}: File too large."),
    ],
)
def test_a_full_disk_ends_in_one_message_and_leaves_the_earlier_result(
    out, make_runs, tmp_path, command, size, message
):
    make_runs({"A": 0, "C": 2}).to_csv(tmp_path / "runs.csv", index=False)
    before = snapshot(out)
    arguments = ("analyze", tmp_path / "runs.csv", "--metric", "y", "--no-pooled", "--no-pdf")
    done = command(*arguments, "--out", out, preexec_fn=disk_of(size))
    assert (done.returncode, done.stderr) == (2, f"Error: {message}\n".format(out=out))
    assert snapshot(out) == before


def test_r_on_a_full_disk_leaves_the_earlier_result(out):
    before = snapshot(out)
    done = save_in_r(out, preexec_fn=disk_of(1000))
    assert done.returncode == 1
    assert "Cannot write to" in done.stderr
    assert "Warning message" not in done.stderr
    assert snapshot(out) == before


@pytest.mark.parametrize("failure", [PermissionError(13, "In use"), KeyboardInterrupt()])
@pytest.mark.parametrize("at", ["ranks.csv", "tests.csv"])
def test_a_failure_among_the_moves_restores_the_earlier_result(
    out, other, monkeypatch, failure, at
):
    before, rename = snapshot(out), Path.rename

    def failing(path, target):
        if path.name == at:
            raise failure
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises((varsplit.InputError, KeyboardInterrupt)):
        other.save(out, pdf=False)
    assert snapshot(out) == before


def test_what_a_killed_command_left_is_cleared_and_a_live_ones_work_is_not(out, save_other):
    script = """
import os, sys, varsplit, varsplit.results.posterior as posterior
posterior.netcdf_bytes = lambda tree: os.kill(os.getpid(), 9)
varsplit.load(sys.argv[1]).save(sys.argv[1], pdf=False)
"""
    before = snapshot(out)
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -9
    assert snapshot(out).items() > before.items()
    live = [
        f".varsplit-{platform.node()}-{os.getpid()}-0a.partial",
        ".varsplit-elsewhere-4194304-0a.partial",
    ]
    for name in live:
        (out / name).mkdir()
    save_other(out)
    assert set(snapshot(out)) == OTHERS | set(live)


def test_the_exports_may_be_sorted_edited_or_deleted(fit, out):
    fit.ranks.assign(mean=-fit.ranks["mean"])[::-1].to_csv(out / "ranks.csv", sep=";")
    (out / "estimates.csv").unlink()
    for name, table in varsplit.load(out).tables.items():
        pd.testing.assert_frame_equal(table, fit.tables[name], check_exact=True)


def test_the_machine_copy_keeps_every_kind_of_value(other, tmp_path):
    odd = pd.DataFrame(
        {
            "x": [np.inf, -np.inf, np.nan, 5e-324, 0.1 + 0.2],
            "text": pd.array(["NA", "", None, "'=1", 'a"\n模型'], "str"),
            "count": pd.array([2**53 + 1, None, 0, -1, 2], "Int64"),
            "flag": pd.array([True, False, None, True, True], "boolean"),
        }
    )
    dataclasses.replace(other, tables={"odd": odd, "none": odd[:0]}).save(tmp_path, pdf=False)
    pd.testing.assert_frame_equal(varsplit.load(tmp_path).odd, odd, check_exact=True)
    pd.testing.assert_frame_equal(varsplit.load(tmp_path).none, odd[:0])


def cut(content):
    return content[: len(content) // 2 + 1]


def flipped(content):
    at = content.index(b"0.9") + 2 if b'"level"' in content else len(content) // 2
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.filterwarnings("ignore:.*had changed since")
@pytest.mark.parametrize("damage", [cut, flipped])
@pytest.mark.parametrize("name", ["result.json", "tables.json", "posterior.nc"])
def test_a_damaged_file_is_refused_with_advice_that_works(fit, out, name, damage):
    (out / name).write_bytes(damage((out / name).read_bytes()))
    with pytest.raises(varsplit.InputError, match=f"{name} has been changed or damaged.*again\\.$"):
        varsplit.load(out).to_arviz()
    assert varsplit.load(fit.save(out, pdf=False)).to_arviz().identical(fit.to_arviz())


def test_a_cut_manifest_or_a_newer_format_is_refused(out):
    (out / "result.sha256").write_bytes(cut((out / "result.sha256").read_bytes()))
    with pytest.raises(varsplit.InputError, match="again into a new folder"):
        varsplit.load(out)
    (out / "result.json").write_text('{"format": 99}')
    with pytest.raises(varsplit.InputError, match="Upgrade varsplit"):
        varsplit.load(out)


def test_loading_saving_and_drawing_need_no_r(whole, tmp_path):
    script = "import sys, varsplit; varsplit.load(sys.argv[1]).save(sys.argv[2]).exists()"
    without_r = {**os.environ, "R_HOME": str(tmp_path / "no R here")}
    subprocess.run([sys.executable, "-c", script, whole, tmp_path], env=without_r, check=True)
    assert snapshot(tmp_path).keys() == snapshot(whole).keys()
    assert (tmp_path / "tables.json").read_bytes() == (whole / "tables.json").read_bytes()


def test_a_folder_of_format_1_opens_whole(tmp_path, pdf_text):
    stored = varsplit.load(HERE / "format_1")
    assert stored.ranks.query("standing == 'best'").model.tolist() == ["=B", "=B"]
    written = pd.read_csv(HERE / "format_1" / "estimates.csv")
    np.testing.assert_array_equal(stored.estimates.upper, written.upper)
    assert "=B is best" in pdf_text(stored.report(tmp_path / "report.pdf", appendix=True))
    migrated = varsplit.load(stored.save(tmp_path / "new", pdf=False))
    assert len(migrated.tables) == 20
    for name, table in stored.tables.items():
        pd.testing.assert_frame_equal(migrated.tables[name], table, check_exact=True)


@pytest.mark.parametrize(
    "save",
    [
        lambda table: "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"),
        lambda table: table.to_csv(index=False, sep=";", decimal=",", float_format="%.9G"),
        lambda table: "My results\n\n" + table.to_csv(index=False, sep="\t"),
        lambda table: table.iloc[:, ::-1].rename(columns=str.upper).assign(mine=1).to_csv(),
        lambda table: table.to_csv(index=False) + "," * (table.shape[1] - 1) + "\n",
    ],
)
def test_format_1_opens_after_a_spreadsheet_saved_it_again(tmp_path, save):
    stored = varsplit.load(HERE / "format_1")
    shutil.copy(HERE / "format_1" / "result.json", tmp_path)
    for name, table in stored.tables.items():
        (tmp_path / f"{name}.csv").write_bytes(save(table).encode())
    for name, table in varsplit.load(tmp_path).tables.items():
        pd.testing.assert_frame_equal(table, stored.tables[name], rtol=1e-8, atol=0)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(HERE / "format_1_with_report", tmp_path / "old")


def test_format_1_keeps_its_draws_and_a_cut_file_is_refused(old):
    assert varsplit.load(old).to_arviz().posterior["mean"].shape == (4, 500, 2)
    for name in ("posterior.nc", "result.json"):
        (old / name).write_bytes(cut((old / name).read_bytes()))
        with pytest.raises(varsplit.InputError, match=f"{name} has been changed.*new folder"):
            varsplit.load(old).to_arviz()


def test_a_result_of_format_1_is_replaced_whole(old, save_other):
    save_other(old)
    assert set(snapshot(old)) == OTHERS


def test_foreign_files_beside_a_result_of_format_1_are_left(old, save_other):
    for name in ("report.pdf", "posterior.nc"):
        (old / name).write_text("mine")
    save_other(old)
    assert set(snapshot(old)) == OTHERS | {"report.pdf", "posterior.nc"}
