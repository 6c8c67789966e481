import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FOLDERS = ["records", "simulation", "forecasting", "monitoring", "study"]


def test_imports_run_downwards(root):
    found = {
        (folder, imported)
        for folder in FOLDERS
        for path in (root / "python/varsplit/dynamics" / folder).glob("*.py")
        for imported in re.findall(rf"varsplit\.dynamics\.({'|'.join(FOLDERS)})", path.read_text())
    }
    assert ("study", "records") in found
    assert not [pair for pair in found if FOLDERS.index(pair[0]) < FOLDERS.index(pair[1])]


def report_without_training_libraries(folder, *names):
    """Draw a stored folder whose sections ask for these methods texts, as a study's do."""
    shutil.copytree(Path(__file__).with_name("format_1"), folder)
    blocks = [{"kind": "methods", "name": name} for name in names]
    (folder / "sections.json").write_text(json.dumps({"blocks": blocks}))
    about = json.loads((folder / "result.json").read_text())
    about["files"] = [*about.get("files", []), "sections.json"]
    (folder / "result.json").write_text(json.dumps(about))
    (folder / "mine.typ").write_text("Markup from the folder")
    script = (
        "import sys; sys.modules.update(torch=None, numba=None, scipy=None); "
        "from varsplit.cli import main; main()"
    )
    words = [sys.executable, "-c", script, "report", folder]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def test_a_stored_study_is_drawn_with_its_methods_and_without_torch(tmp_path, pdf_text):
    done = report_without_training_libraries(tmp_path / "out", "dynamics", "monitor")
    assert done.returncode == 0, done.stderr
    text = pdf_text(tmp_path / "out" / "report.pdf")
    assert "Persistence repeats the latest reading" in text
    assert "The nominal prediction has dropout off" in text


@pytest.mark.parametrize("name", ["{}/mine", "report"])
def test_a_folder_can_name_no_other_markup(tmp_path, name):
    done = report_without_training_libraries(tmp_path / "out", name.format(tmp_path / "out"))
    assert done.returncode == 2
    assert "has no methods text" in done.stderr
