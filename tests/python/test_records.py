import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
import varsplit
from scipy.io import savemat
from varsplit.dynamics.records.record import filtered

TIME = np.arange(300) / 100
TABLE = pd.DataFrame({"time": TIME, "x": np.sin(7 * TIME).round(6), "force": TIME**2 * 1000})
CSV = TABLE.to_csv(index=False)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({"x": TABLE.x, "force": TABLE.force})
        file.attrs["fs"] = 100


WRITERS = {
    "plain.csv": lambda path: path.write_text(CSV),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "german.csv": lambda path: TABLE.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "titled.csv": lambda path: path.write_text("Beam test 4\n\n" + CSV + "\n\n"),
    "units.csv": lambda path: path.write_text(CSV.replace("force\n", "force\n[s],m/s^2,N\n")),
    "spaced.csv": lambda path: path.write_text(CSV.upper().replace(",", ", ")),
    "sheet.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "columns.parquet": TABLE.to_parquet,
    "sets.h5": write_hdf5,
    "variables.mat": lambda path: savemat(path, {n: c.to_numpy() for n, c in TABLE.items()}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_of_a_record_reads_the_same(tmp_path, name):
    WRITERS[name](tmp_path / name)
    record = varsplit.read_record(tmp_path / name, ["x", "force"])
    assert record.rate == pytest.approx(100)
    assert record.matrix(["x", "force"]) == pytest.approx(TABLE[["x", "force"]].to_numpy())


def test_a_series_of_a_matrix_in_a_struct_is_found(tmp_path):
    savemat(tmp_path / "a.mat", {"test": {"acc": TABLE.to_numpy(), "Fs": 100}})
    record = varsplit.read_record(tmp_path / "a.mat", ["test/acc[2]"])
    assert (record.rate, list(record["test/acc[2]"])) == (100, list(TABLE.x))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.drop(index=50), {}, "from 0.49 to 0.51 in row 52"),
        (TABLE.assign(x=TABLE.x.mask(TABLE.index == 7)), {}, '"x" is empty, NaN .* in row 9'),
        (TABLE.assign(x=TABLE.x.astype(str).mask(TABLE.index == 7, "?")), {}, r'"\?" in row 9'),
        (pd.DataFrame([["ms", "m", "N"], *TABLE.to_numpy()], columns=TABLE.columns), {}, 'in "ms"'),
        (TABLE, {"rate": 200}, "sampled at 100 Hz"),
        (TABLE.drop(columns="time"), {}, "Give its `rate`"),
        (TABLE.rename(columns={"force": "forces"}), {}, 'Did you mean "forces"'),
        (TABLE, {"band": [1, 30], "decimate": 2}, "below 25 Hz"),
    ],
)
def test_a_faulty_record_gets_its_cause(tmp_path, table, options, message):
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(varsplit.InputError, match=message):
        varsplit.read_record(tmp_path / "a.csv", ["x", "force"], **options)


def test_an_empty_row_between_untimed_samples_is_a_gap(tmp_path):
    (tmp_path / "a.csv").write_text("x,force\n1,2\n,\n3,4\n")
    with pytest.raises(varsplit.InputError, match="row 3"):
        varsplit.read_record(tmp_path / "a.csv", ["x", "force"], 100)


def test_filters_pass_their_band_and_never_look_ahead():
    t = np.arange(8000) / 1000
    mixed = 5 + np.sin(2 * np.pi * 20 * t) + np.sin(2 * np.pi * 240 * t)
    whole, cut = (
        filtered(varsplit.Record("r", 1000, {"x": x}), [10, 40], 4)
        for x in (mixed, np.where(t < 4, mixed, 0))
    )
    assert whole.rate == 250
    assert np.sqrt(np.mean(whole["x"][1000:] ** 2)) == pytest.approx(np.sqrt(0.5), rel=0.01)
    assert list(whole["x"][:1000]) == list(cut["x"][:1000])


def test_a_fitted_model_finds_a_chains_modes():
    [record] = varsplit.simulate(trajectories=1, steps=8000, masses=2)
    model = varsplit.fit_modes(record, ["x1", "x2"], ["force"], modes=2)
    exact = np.sqrt(1e5 * (3 + np.array([-1, 1]) * np.sqrt(5)) / 2) / (2 * np.pi)
    assert model.frequencies == pytest.approx(exact, rel=1e-3)
    assert model.damping == pytest.approx([0.02, 0.02], rel=0.05)
    drawn = model.simulate(np.random.default_rng(0))
    again = varsplit.fit_modes(drawn, ["x1", "x2"], ["force"], modes=2)
    assert again.frequencies == pytest.approx(exact, rel=2e-3)


def test_the_brake_reuss_tail_has_its_published_first_mode(shared):
    names = [f"acc{number}_m_s2" for number in "123"]
    path = shared / "structures" / "brake_reuss" / "hammer_ringdown.csv.gz"
    tail = varsplit.read_record(path, names, 12_800, decimate=8).part(5600)
    model = varsplit.fit_modes(tail, names, modes=1)
    assert model.frequencies == pytest.approx([80.58], abs=0.01)
    assert model.damping == pytest.approx([0.0014], abs=1e-4)
