"""Generate a catalogue whose waveforms vary with region, distance and station.

The world is cut into tiles of one degree, each with its own stations and its own endless list of
earthquakes. A catalogue takes the first few of each tile in its region, so two catalogues of one
world share sources, stations and traces where they overlap, as real ones do. The waveforms are
filtered noise under envelopes: enough to learn from, and no model of the Earth.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from varsplit.seismic.data.window import RATE
from varsplit.seismic.settings import Synthetic

LENGTH = 6000  # samples
STATIONS_PER_TILE = 2
STATIONS_PER_SOURCE = 2
KM_PER_DEGREE = 111.2
P_SPEED, S_SPEED = 6.0, 3.5  # km/s

_FAILURES: list[Exception] = []
_FREQUENCIES = np.fft.rfftfreq(LENGTH, 1 / RATE).clip(min=0.02)
_TIME = np.arange(LENGTH) / RATE


@dataclass(frozen=True)
class _Station:
    code: str
    lat: float
    lon: float
    resonance: float  # Hz
    noise_level: float
    hum: float  # Hz


def _stream(*key: int) -> np.random.Generator:
    # Seeds must not be negative, and tiles can be.
    return np.random.default_rng([part + 1000 for part in key])


def _random_field(world: int, which: int, lat: float, lon: float) -> float:
    """Give a smooth random field with an SD near 1, which changes over a few degrees."""
    waves = _stream(world, 0, which).normal(size=(6, 3))
    return float(np.sin(0.5 * waves[:, :2] @ [lat, lon] + 10 * waves[:, 2]).sum() / math.sqrt(3))


@cache
def _stations(world: int, tile: tuple[int, int]) -> list[_Station]:
    stations = []
    for index in range(STATIONS_PER_TILE):
        rng = _stream(world, 1, *tile, index)
        lat, lon = np.add(tile, rng.random(2))
        stations.append(
            _Station(
                code=f"{tile[0]:+d}{tile[1]:+d}{'ABCD'[index]}".replace("+", "P").replace("-", "M"),
                lat=lat,
                lon=lon,
                resonance=5
                * math.exp(0.4 * _random_field(world, 1, lat, lon) + 0.3 * rng.normal()),
                noise_level=math.exp(
                    0.25 * _random_field(world, 2, lat, lon) + 0.25 * rng.normal()
                ),
                hum=3 * math.exp(0.7 * _random_field(world, 3, lat, lon) + 0.3 * rng.normal()),
            )
        )
    return stations


def _band(centre: float, width: float) -> NDArray[np.float64]:
    return np.asarray(np.exp(-(np.log(_FREQUENCIES / centre) ** 2) / (2 * width**2)))


def _coloured(rng: np.random.Generator, spectrum: NDArray[np.float64]) -> NDArray[np.float64]:
    noise = np.fft.irfft(spectrum * np.fft.rfft(rng.normal(size=(3, LENGTH))), LENGTH)
    return noise / noise.std()


def _envelope(onset: float, rise: float, decay: float) -> NDArray[np.float64]:
    after = (_TIME - onset).clip(min=0)
    return np.asarray(-np.expm1(-after / rise) * np.exp(-after / decay))


def _background(rng: np.random.Generator, station: _Station) -> NDArray[np.float64]:
    spectrum = 2 * _band(0.3, 0.5) + 0.5 * _band(station.hum, 0.4) + 0.1
    noise = _coloured(rng, spectrum)
    # A passing vehicle or a door: short, and easily taken for an arrival.
    if rng.random() < 0.3:
        burst = _envelope(rng.uniform(0, LENGTH / RATE), 0.1, rng.uniform(0.1, 0.5))
        noise += rng.uniform(2, 6) * burst * _coloured(rng, _band(2 * station.hum, 0.3))
    return station.noise_level * noise


def _earthquake(
    rng: np.random.Generator, world: int, event: dict[str, float], station: _Station
) -> tuple[NDArray[np.float64], int, int]:
    lat, lon = event["lat"], event["lon"]
    distance = math.hypot(_distance(station, lat, lon), event["depth"])
    p = int(rng.integers(2000, 3000))
    s = p + round(RATE * distance * (1 / S_SPEED - 1 / P_SPEED))
    corner = 7 * math.exp(
        0.5 * _random_field(world, 4, lat, lon) - 0.3 * (event["magnitude"] - 1.5)
    )
    quality = 200 * math.exp(0.4 * _random_field(world, 5, lat, lon))
    coda = 3 * math.exp(0.4 * _random_field(world, 6, lat, lon))
    site = 1 + 2 * _band(station.resonance, 0.2)
    amplitude = 5 * 10 ** (0.6 * (event["magnitude"] - 1.5)) * (40 / distance) ** 0.7
    waveform = _background(rng, station)
    phases = ((p, P_SPEED, corner, [1, 0.5, 0.5]), (s, S_SPEED, 0.6 * corner, [0.9, 2, 2]))
    for onset, speed, frequency, gains in phases:
        attenuation = np.exp(-math.pi * _FREQUENCIES * distance / (speed * quality))
        envelope = _envelope(
            onset / RATE, 0.02 + distance / 1500, coda * (1 if onset == p else 1.5)
        )
        carrier = _coloured(rng, _band(frequency, 0.5) * attenuation * site)
        waveform += amplitude * np.array(gains)[:, None] * envelope * carrier
    return waveform, p, s


def _distance(station: _Station, lat: float, lon: float) -> float:
    return KM_PER_DEGREE * math.hypot(
        station.lat - lat, (station.lon - lon) * math.cos(math.radians(lat))
    )


def _traces(
    spec: Synthetic, tile: tuple[int, int]
) -> Iterator[tuple[dict[str, object], NDArray[np.float64]]]:
    world = spec.world
    around = [(tile[0] + north, tile[1] + east) for north in (-1, 0, 1) for east in (-1, 0, 1)]
    nearby = [station for neighbour in around for station in _stations(world, neighbour)]
    for index in range(spec.sources_per_degree):
        rng = _stream(world, 2, *tile, index)
        lat, lon = np.add(tile, rng.random(2))
        event = {
            "lat": lat,
            "lon": lon,
            "depth": rng.uniform(3, 20),
            "magnitude": 1 + rng.exponential(0.5),
        }
        origin = np.datetime64("2000-01-01T00:00:00") + np.timedelta64(
            rng.integers(600_000_000), "s"
        )
        source = {
            "trace_category": "earthquake",
            "source_id": f"w{world}_{tile[0]}_{tile[1]}_{index}",
            "source_origin_time": f"{origin}Z",
            "source_latitude_deg": round(lat, 4),
            "source_longitude_deg": round((lon + 180) % 360 - 180, 4),
            "source_magnitude": round(event["magnitude"], 2),
        }
        for station in sorted(nearby, key=lambda one: _distance(one, lat, lon))[
            :STATIONS_PER_SOURCE
        ]:
            waveform, p, s = _earthquake(rng, world, event, station)
            picks = {"trace_p_arrival_sample": p, "trace_s_arrival_sample": s}
            yield source | _station_columns(station) | picks, waveform
    for index in range(spec.noise_per_degree):
        station = _stations(world, tile)[index % STATIONS_PER_TILE]
        waveform = _background(_stream(world, 3, *tile, index), station)
        yield {"trace_category": "noise", **_station_columns(station)}, waveform


def _station_columns(station: _Station) -> dict[str, object]:
    return {
        "station_network_code": "XX",
        "station_code": station.code,
        "station_latitude_deg": round(station.lat, 4),
        "station_longitude_deg": round((station.lon + 180) % 360 - 180, 4),
    }


def write_synthetic(spec: Synthetic, folder: Path) -> None:
    """Write the catalogue in the SeisBench layout, with one bucket for each tile."""
    region, rows = spec.region, []
    east = math.ceil(region.east + 360 * (region.west > region.east))
    lats = range(math.floor(region.south), math.ceil(region.north))
    lons = range(math.floor(region.west), max(east, math.floor(region.west) + 1))
    folder.mkdir(parents=True, exist_ok=True)
    # It is closed only if all went well: HDF5 crashes when it closes a file after a failed write.
    file = h5py.File(folder / "waveforms.hdf5", "w")
    stated = {"component_order": "ZNE", "dimension_order": "CW", "sampling_rate": RATE}
    for key, value in stated.items():
        file[f"data_format/{key}"] = value
    for lat, lon in product(lats, lons):
        columns, waveforms = zip(*_traces(spec, (lat, (lon + 180) % 360 - 180)), strict=True)
        bucket = f"tile_{lat}_{lon}"
        file[f"data/{bucket}"] = np.array(waveforms, np.float32)
        rows += [
            {"trace_name": f"{bucket}${i},:3,:{LENGTH}", **row} for i, row in enumerate(columns)
        ]
    file.close()
    pd.DataFrame(rows).convert_dtypes().to_csv(folder / "metadata.csv", index=False)


def try_writing(spec: Synthetic, folder: Path) -> str:
    """Write the catalogue, or give the reason why not, in a process that then ends by `os._exit`.

    On a full disk HDF5 prints pages of errors, and crashes once its file is freed.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        write_synthetic(spec, folder)
    except (OSError, RuntimeError) as error:
        _FAILURES.append(error)
        return os.strerror(number) if (number := getattr(error, "errno", None)) else str(error)
    return ""
