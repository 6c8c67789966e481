"""Imports run downwards only, as docs/architecture.md draws them."""

import ast
from pathlib import Path

import pytest
import varsplit

PACKAGE = Path(varsplit.__file__).parent

# From the top down. Parts that share a layer do not import each other.
LAYERS = {
    "varsplit": [
        *("cli", "seismic dynamics", "experiment", "verbs", "report rbridge", "results", "tables"),
        *("sidecar files", "errors bundled"),
    ],
    "varsplit.dynamics": ["study", "monitoring", "forecasting", "simulation", "records"],
    "varsplit.seismic": ["study", "pickers", "scoring", "data", "settings"],
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_downwards_only(package):
    depth = {part: at for at, parts in enumerate(LAYERS[package]) for part in parts.split()}
    folder = PACKAGE.parent.joinpath(*package.split("."))
    upwards, seen = [], set()
    for path in folder.rglob("*.py"):
        source = path.relative_to(folder).parts[0].removesuffix(".py")
        seen.add(source)
        for name in imports_of(path):
            target = name.removeprefix(f"{package}.").partition(".")[0]
            within = name.startswith(f"{package}.") and {source, target} <= depth.keys()
            if within and source != target and depth[target] <= depth[source]:
                upwards.append(f"{path.relative_to(folder)} imports {name}")
    assert not upwards
    assert seen >= depth.keys()
    assert package != "varsplit" or seen == {"__init__", *depth}
