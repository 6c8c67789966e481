"""Band-pass and decimate a record. Every filter here is causal."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from varsplit.dynamics.records.record import Record
from varsplit.errors import InputError


def filtered(record: Record, band: Sequence[float] | None, decimate: int) -> Record:
    """Apply Butterworth filters, started as if the first sample had always been there."""
    if decimate < 1:
        raise InputError(f"`decimate` must be at least 1; got {decimate}.")
    nyquist, sections = record.rate / decimate / 2, []
    if band is not None:
        if len(band) != 2 or not 0 <= band[0] < band[1] < nyquist:
            raise InputError(
                f"`band` must be two rising frequencies below {nyquist:.6g} Hz, half the rate "
                f"after decimation; got {list(band)}."
            )
        edges, kind = (band, "bandpass") if band[0] else (band[1], "lowpass")
        sections.append(signal.butter(2, edges, kind, fs=record.rate, output="sos"))
    if decimate > 1:
        sections.append(signal.butter(8, 0.8 * nyquist, fs=record.rate, output="sos"))
    if not sections:
        return record
    cascade = np.concatenate(sections)
    steady = signal.sosfilt_zi(cascade)
    channels = {
        name: signal.sosfilt(cascade, record[name], zi=steady * record[name][0])[0][::decimate]
        for name in record.channels
    }
    shift = None if record.shift is None else -(-record.shift // decimate)
    passed = None if band is None else (band[0], band[1])
    return Record(record.name, record.rate / decimate, channels, shift, passed, decimate)
