"""Files that live outside the package in a checkout, and inside it in a wheel."""

from pathlib import Path


def bundled(name: str) -> Path:
    package = Path(__file__).parent
    home = package / "_bundled"
    return (home if home.is_dir() else package.parents[1]) / name


def example_table() -> Path:
    """Give the path of the example table: 1,296 runs on simulated waveforms.

    Examples
    --------
    >>> example_table().name
    'simulated_runs.csv'
    """
    return bundled("data") / "simulated_runs.csv"
