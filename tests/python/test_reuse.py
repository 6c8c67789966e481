"""A stored run is reused when nothing that it depends on has changed, and only then."""

import importlib
import json
import os
import py_compile
import shutil
import sys
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
import varsplit
from studies import run, write_study

RELEASED = Path(__file__).with_name("store_1_modules")
SCORE = "\ndef train(job):\n    {}\n    return {{'score': VALUE + job.train_seed / 2**33}}\n"


def value(path, **options):
    [found] = set(run(path, **options).score // 1)
    return found


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def edit_within_the_second(file, text):
    """Leave cached bytecode that Python would take for current."""
    py_compile.compile(file)
    state = file.stat()
    file.write_text(text)
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))


@pytest.mark.parametrize(
    ("statement", "edited", "others", "top"),
    [
        ("from helper import VALUE", "helper.py", {}, ""),
        ("from helper import VALUE", "helper.py", {}, "inputs = ['helper.py']"),
        ("from first import VALUE", "second.py", {"first.py": "from second import *"}, ""),
        ("from pack import VALUE", "pack/deep.py", {"pack/__init__.py": "from .deep import *"}, ""),
        ("from space import deep; VALUE = deep.VALUE", "space/deep.py", {}, ""),
        ("VALUE = __import__('nets.' + job.model).only.VALUE", "nets/only.py", {}, ""),
        ("import path; from hidden import VALUE", "src/hidden.py", {}, ""),
        ("import path; from outer import VALUE", "../lib/outer.py", {}, "inputs = ['../lib']"),
    ],
)
def test_an_edited_module_is_run_in_its_new_form(tmp_path, statement, edited, others, top, capsys):
    folder = tmp_path / "study"
    path = write_study(folder, SCORE.format(statement), top)
    more = f"import sys; sys.path += [{str(folder / 'src')!r}, {str(tmp_path / 'lib')!r}]"
    write(folder, {edited: "VALUE = 1", "unused.py": "", "path.py": more, **others})
    assert value(path) == 1
    edit_within_the_second(folder / edited, "VALUE = 2")
    assert value(path) == 2
    (folder / "unused.py").write_text("# No trainer imports this.")
    assert value(path) == 2
    reused = [line[:13] for line in capsys.readouterr().err.splitlines() if "Reused" in line]
    assert reused == ["Reused 0 of 4", "Reused 0 of 4", "Reused 4 of 4"]


def test_a_worker_ignores_stale_bytecode_and_an_undone_edit_finds_the_old_runs(tmp_path):
    path = write_study(tmp_path, SCORE.format("from helper import VALUE"))
    write(tmp_path, {"helper.py": "VALUE = 1"})
    assert value(path, workers=1) == 1
    edit_within_the_second(tmp_path / "helper.py", "VALUE = 2")
    assert value(path, workers=1) == 2
    write(tmp_path, {"helper.py": "VALUE = 1"})
    assert varsplit.dry_run(path, tmp_path / "out").counts.done.sum() == 4


def test_the_callers_copy_of_a_module_is_neither_used_nor_replaced(tmp_path, monkeypatch):
    write(tmp_path, {"mine/helper.py": "VALUE = 1", "study/helper.py": "VALUE = 2"})
    monkeypatch.syspath_prepend(tmp_path / "mine")
    mine = importlib.import_module("helper")
    try:
        assert value(write_study(tmp_path / "study", SCORE.format("from helper import VALUE"))) == 2
        assert sys.modules["helper"] is mine
    finally:
        del sys.modules["helper"]


def test_an_edit_during_a_run_does_not_reach_its_jobs(tmp_path):
    helper = tmp_path / "helper.py"
    statement = f"open({str(helper)!r}, 'w').write('VALUE = 2'); from helper import VALUE"
    helper.write_text("VALUE = 1")
    path = write_study(tmp_path, SCORE.format(statement))
    assert [value(path), value(path)] == [1, 2]


def test_a_run_is_stale_when_its_parent_imported_a_module_that_has_changed(tmp_path):
    trainer = """
from importlib import import_module
from varsplit.experiment import Outcome
def train(job):
    found = int(job.inherited["value"]) if job.inherited else import_module(job.model).VALUE
    return Outcome({"score": found + job.train_seed / 2**33}, {"value": b"%d" % found})
"""
    write(tmp_path, {"base.py": "VALUE = 1"})
    assert value(write_study(tmp_path, trainer, models="[models.base]")) == 1
    path = write_study(tmp_path, trainer, models="[models.base]\n[models.b]\nstart_from = 'base'")
    assert value(path) == 1
    write(tmp_path, {"base.py": "VALUE = 2"})
    assert value(path) == 2


@pytest.fixture
def released(tmp_path):
    """Two studies as release 0.1.0 left them. One lists its module under `inputs`."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    os.utime(tmp_path / "offset.py", (0, 0))
    return tmp_path


def rerun(folder, name):
    varsplit.run(folder / f"{name}.toml", folder / name, workers=0, pdf=False)
    return [line.split(",")[3] for line in (folder / name / "runs.csv").read_text().split()[1:]]


@pytest.mark.parametrize("name", ["listed", "unlisted"])
def test_a_released_store_is_reused_until_the_module_is_edited(released, name, capsys):
    assert varsplit.status(released / name).counts.done.sum() == 4
    [file] = varsplit.export(released / name, released / "to", sample=2, init=1)
    assert file.read_text() == "121"
    files = {path: path.read_bytes() for path in (released / name).glob("store/jobs/*")}
    assert rerun(released, name) == ["111", "112", "121", "122"]
    said = capsys.readouterr().err
    assert "Reused 4 of 4 jobs." in said
    assert ("did not hash offset.py" in said) == (name == "unlisted")
    (released / "offset.py").write_text("OFFSET = 200\n")
    os.utime(released / "offset.py", (2**33, 2**33))
    assert rerun(released, name) == ["211", "212", "221", "222"]
    assert files == {path: path.read_bytes() for path in files}


def test_released_runs_are_not_reused_after_an_older_module_is_moved_in(released, capsys):
    time.sleep(0.05)
    now = time.time()
    for path in (released / "unlisted").glob("store/jobs/*"):
        with zipfile.ZipFile(path) as archive:
            record = json.loads(archive.read("record.json"))
        record["about"]["finished"] = datetime.fromtimestamp(now, UTC).isoformat()
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("record.json", json.dumps(record | {"seconds": 1}))
    time.sleep(0.05)
    (released / "older.py").write_text("OFFSET = 200\n")
    os.utime(released / "older.py", (0, 0))
    (released / "older.py").replace(released / "offset.py")
    assert rerun(released, "unlisted") == ["211", "212", "221", "222"]
    assert "may have changed, so they are not reused" in capsys.readouterr().err


KEEPER = """
from varsplit.experiment import Outcome
def train(job):
    return Outcome({"score": job.train_seed}, {"a": b"first", "b": b"second"})
"""


def damages(content):
    """Every 5th cut, and every byte with a bit flipped."""
    yield from (content[:size] for size in range(0, len(content), 5))
    for index, byte in enumerate(content):
        yield content[:index] + bytes([byte ^ 1 << index % 8]) + content[index + 1 :]


def test_a_damaged_index_never_loads_and_its_advice_works(tmp_path, capsys):
    path, index = write_study(tmp_path, KEEPER), tmp_path / "out" / "store" / "store.json"
    expected = run(path)
    for content in [*damages(index.read_bytes()), b"[]", b'{"format": 1}', b"\0" * 100]:
        index.write_bytes(content)
        with pytest.raises(varsplit.InputError, match=r"damaged or missing\. Run the study again"):
            varsplit.status(tmp_path / "out")
    for _ in ("damaged", "missing"):
        capsys.readouterr()
        assert run(path).equals(expected)
        assert "a run rebuilds it.\nReused 4 of 4" in capsys.readouterr().err
        assert varsplit.status(tmp_path / "out").counts.done.sum() == 4
        index.unlink()


def test_a_damaged_job_never_loads_and_only_that_job_is_repeated(tmp_path, capsys):
    path, out = write_study(tmp_path, KEEPER), tmp_path / "out"
    expected = run(path)
    key = json.loads((out / "store" / "store.json").read_text())["jobs"][0]["key"]
    job = out / "store" / "jobs" / f"{key}.zip"
    whole, refusals = job.read_bytes(), []
    for content in damages(whole):
        job.write_bytes(content)
        try:
            files = varsplit.export(out, tmp_path / "to", sample=1, init=1)
        except varsplit.InputError as error:
            refusals.append(str(error))
        else:
            # Such as a flip in the zip's time stamps.
            assert {file.name: file.read_text() for file in files} == {"a": "first", "b": "second"}
            shutil.rmtree(tmp_path / "to")
    assert len(refusals) > len(whole) / 2
    assert all(f"{key}.zip is damaged" in refusal for refusal in refusals)
    job.write_bytes(whole[:-30])
    assert f"{key}.zip is damaged" in str(varsplit.status(out))
    capsys.readouterr()
    assert run(path).equals(expected)
    assert "repeats only what is lost.\nReused 3 of 4" in capsys.readouterr().err
