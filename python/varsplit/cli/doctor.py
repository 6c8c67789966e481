"""Check the installation."""

import platform
from importlib.metadata import PackageNotFoundError, version

from rich.console import Console
from rich.table import Table
from rich.text import Text

from varsplit.errors import InputError, SetupError
from varsplit.experiment.hardware import VARIABLE, find_hardware
from varsplit.rbridge import FORMULA_PACKAGES, R_PACKAGES, R, pymer

_DISTRIBUTIONS = {"sklearn": "scikit-learn"}


def examine() -> bool:
    """Print each feature's state, and say whether the main job can run."""
    features = {
        "Reading tables": (["pandas", "pyarrow", "python-calamine"], (), "."),
        "Analysis": (["rpy2", "xarray", "h5netcdf"], ("base", *R_PACKAGES), "."),
        "PDF reports": (["matplotlib", "typst"], (), "."),
        "Training (optional)": (["torch", "scikit-learn", "scipy", "numba"], (), ".[train]"),
        "Clusters (optional)": (["distributed"], (), ".[cluster]"),
        "ArviZ (optional)": (["arviz"], (), ".[arviz]"),
        "Formulas (optional)": ([], FORMULA_PACKAGES, "."),
        "pymer4 (optional)": (list(pymer.PYTHON_PACKAGES), pymer.R_PACKAGES, ".[formula]"),
    }
    table = Table("Feature", "State", "Details", box=None, pad_edge=False)
    table.add_row("varsplit", "ok", f"{version('varsplit')} on Python {platform.python_version()}")
    healthy = True
    for feature, (python_packages, r_packages, extra) in features.items():
        found, fixes = _python(python_packages, extra)
        if r_packages:
            r_found, r_fixes = _r(r_packages)
            found, fixes = found + r_found, fixes + r_fixes
        state = Text("missing", "red") if fixes else Text("ok", "green")
        table.add_row(feature, state, Text(" ".join(fixes) or ", ".join(found)))
        healthy &= not fixes or "optional" in feature
    table.add_row("Device", *_device())
    Console().print(table)
    return healthy


def _device() -> tuple[Text, Text]:
    try:
        hardware = find_hardware()
    except (InputError, SetupError) as error:
        return Text("missing", "red"), Text(str(error).replace("`device`", VARIABLE))
    count = hardware.default_workers
    found = f"Studies run on {hardware}, in {count} worker{'s' * (count > 1)}. {hardware.note}"
    return Text("ok", "green"), Text(found.strip())


def _python(packages: list[str], extra: str) -> tuple[list[str], list[str]]:
    found, missing = [], []
    for name in (_DISTRIBUTIONS.get(package, package) for package in packages):
        try:
            found.append(f"{name} {version(name)}")
        except PackageNotFoundError:
            missing.append(name)
    fix = f'Python lacks {", ".join(missing)}: in the project\'s folder, run pip install "{extra}".'
    return found, [fix] * bool(missing)


def _r(packages: tuple[str, ...]) -> tuple[list[str], list[str]]:
    try:
        versions = R.call("package_versions", packages)
    except SetupError as error:
        return [], [str(error)]
    return [f"{'R' if name == 'base' else name} {number}" for name, number in versions.items()], []
