import re
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("language", "program"), [("python", [sys.executable]), ("r", ["Rscript"])]
)
def test_the_manuals_examples_run(root, tmp_path, language, program):
    text = "".join(path.read_text() for path in [root / "README.md", *root.glob("docs/*.md")])
    blocks = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    subprocess.run([*program, "-"], input="\n".join(blocks), text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "results" / "estimates.csv").exists()


def test_the_manuals_links_lead_to_files(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
