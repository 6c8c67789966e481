"""Time reading and splitting simulated metadata of INSTANCE's size, at the paper's counts.

python benchmarks/splitting.py
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from varsplit.seismic.data.catalogue import read_catalogue
from varsplit.seismic.data.splits import draw_sample, split_target
from varsplit.seismic.settings import Splits

TRACES, NOISE, SOURCES, STATIONS, COLUMNS = 1_300_000, 130_000, 54_000, 620, 115


def write(folder: Path) -> None:
    rng = np.random.default_rng(0)
    sources, stations = (
        rng.uniform([36, 7], [47, 18], (n, 2)).round(4) for n in (SOURCES, STATIONS)
    )
    source, station = rng.integers(SOURCES, size=TRACES), rng.integers(STATIONS, size=TRACES)
    origins = np.datetime64("2005-01-01") + rng.integers(5 * 10**11, size=SOURCES).astype("m8[ms]")
    quakes = pd.DataFrame(
        {
            "source_id": source,
            "source_origin_time": origins.astype(str)[source],
            "source_latitude_deg": sources[source, 0],
            "source_longitude_deg": sources[source, 1],
            "trace_P_arrival_sample": rng.integers(1500, 2500, TRACES),
        }
    )
    table = (
        quakes[NOISE:]
        .reindex(range(TRACES))
        .assign(
            trace_name=[f"{row}.IV.S{code}..HH" for row, code in enumerate(station)],
            station_network_code="IV",
            station_code=[f"S{code}" for code in station],
            station_latitude_deg=stations[station, 0],
            station_longitude_deg=stations[station, 1],
            trace_dt_s=0.01,
        )
    )
    header, *lines = table.to_csv(index=False).splitlines()
    spare = COLUMNS - table.shape[1]
    with (folder / "metadata.csv").open("w") as file:
        print(header, *(f"other_{index}" for index in range(spare)), sep=",", file=file)
        file.writelines(f"{line}{',1234.567' * spare}\n" for line in lines)
    h5py.File(folder / "waveforms.hdf5", "w").close()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Another process writes the file, so that its memory is not counted.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, folder).result()
        start = time.perf_counter()
        files = [(folder / "metadata.csv", folder / "waveforms.hdf5")]
        traces, _ = split_target(read_catalogue(files, "ENZ"), Splits(), 1)
        sample = draw_sample(traces, Splits(), 12, 1)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(traces):,} rows, a sample of {len(sample):,}: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main()
