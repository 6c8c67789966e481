import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which the project does not ship."""
    path = Path(os.environ.get("VARSPLIT_SHARED_DATA", ROOT.parent / "shared" / "data"))
    if not path.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no data at {path}")
    return path


@pytest.fixture(scope="session")
def make_runs():
    def make(means, amounts=(1, 3, 12), samples=5, inits=3, noise=0.1):
        rng = np.random.default_rng(0)
        levels = [list(means), amounts, range(samples), range(inits)]
        runs = pd.MultiIndex.from_product(levels, names=["model", "amount", "sample", "init"])
        runs = runs.to_frame(index=False)
        data = np.repeat(rng.normal(size=len(runs) // inits), inits)
        scatter = noise * (data + rng.normal(size=len(runs)))
        return runs.assign(y=(runs.model.map(means) + scatter).round(6))

    return make


@pytest.fixture(scope="session")
def command():
    def run(*arguments, **options):
        words = ["varsplit", *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture(scope="session")
def limited():
    """Run a statement in 2 GB of address space, and print the modules that it loaded."""

    def run(statement):
        script = (
            "import atexit, resource, sys, varsplit; atexit.register(lambda: print(*sys.modules)); "
            f"resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)); {statement}"
        )
        # Each thread of a BLAS takes address space.
        options = {"env": os.environ | {"OMP_NUM_THREADS": "1"}, "timeout": 120, "check": False}
        return subprocess.run(["python", "-c", script], capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def pdf_text():
    def read(path, *options):
        words = ["pdftotext", *options, str(path), "-"]
        return " ".join(subprocess.check_output(words, text=True).split())

    return read


@pytest.fixture(scope="session")
def synthetic_folder(tmp_path_factory):
    from varsplit.seismic.data.synthetic import write_synthetic
    from varsplit.seismic.settings import Region, Synthetic

    folder = tmp_path_factory.mktemp("synthetic")
    region = Region(south=38, north=44, west=9, east=11)
    write_synthetic(Synthetic(region=region, sources_per_degree=8, noise_per_degree=4), folder)
    return folder
