import json
import os
import resource
from contextlib import contextmanager

import h5py
import numpy as np
import pytest
import varsplit
from scipy import linalg, signal
from varsplit.dynamics.simulation.friction import sliders
from varsplit.dynamics.simulation.runge_kutta import hysteresis
from varsplit.dynamics.simulation.settings import Joint, Simulation
from varsplit.dynamics.simulation.structures import build


def one(*arguments, **settings):
    return varsplit.simulate(*arguments, trajectories=1, **{"noise": 0, **settings})[0]


def free_decay_error(substeps):
    record = one(steps=400, level=0, substeps=substeps)
    omega, zeta, t = np.sqrt(1e5), 0.02, np.arange(400) / record.rate
    damped, x, v = omega * np.sqrt(1 - zeta**2), record["x1"][0], record["v1"][0]
    swing = x * np.cos(damped * t) + (v + zeta * omega * x) / damped * np.sin(damped * t)
    return np.abs(record["x1"] - np.exp(-zeta * omega * t) * swing).max() / np.abs(swing).max()


def test_free_decay_follows_its_closed_form_to_fourth_order():
    errors = np.array([free_decay_error(substeps) for substeps in (2, 4, 8)])
    assert errors[1] < 1e-5
    assert np.log2(errors[:-1] / errors[1:]) == pytest.approx([4, 4], abs=0.1)


@pytest.mark.parametrize("force", ["random", "sine", "sweep", "impulse"])
def test_a_forced_chain_follows_its_matrix_exponential(force):
    record = one(steps=5000, masses=2, force=force)
    stiffness = 1e5 * np.array([[2.0, -1], [-1, 1]])
    damping = 2 * 0.02 * linalg.sqrtm(stiffness)
    dynamics = np.block([[np.zeros((2, 2)), np.eye(2)], [-stiffness, -damping]])
    states = record.matrix(["x1", "x2", "v1", "v2"])
    system = (dynamics, np.eye(4)[:, 3:], np.eye(4), np.zeros((4, 1)))
    exact = signal.lsim(system, record["force"], np.arange(5000) / record.rate, states[0])[1]
    assert np.abs((states - exact) / exact.std(axis=0)).max() < 2e-4
    assert record["a2"] == pytest.approx(states @ dynamics[3] + record["force"])


@pytest.mark.parametrize(
    ("share", "loss", "secant"),
    [
        (0.01, 1.152e-6, 95555.6),
        (0.1, 3.64294e-4, 85945.4),
        (0.5, 2.03647e-2, 68573.0),
        (0.9, 8.85235e-2, 57836.3),
        (2, 0.8352, 27777.8),
    ],
)
def test_the_iwan_joint_has_segalmans_loss_and_stiffness(share, loss, secant):
    amplitude = share * 1.8e-3
    stretch = amplitude * np.sin(np.linspace(0, 4 * np.pi, 8001))
    force = hysteresis(sliders(Joint()), stretch)[4000:]
    assert np.trapezoid(force, stretch[4000:]) == pytest.approx(loss, rel=0.01)
    assert force.max() / amplitude == pytest.approx(secant, rel=0.01)


def test_a_jenkins_element_loses_its_parallelogram():
    stretch = 3e-3 * np.sin(np.linspace(0, 4 * np.pi, 8001))
    force = hysteresis(sliders(Joint(kind="jenkins")), stretch)[4000:]
    assert np.trapezoid(force, stretch[4000:]) == pytest.approx(4 * 100 * 2e-3, rel=1e-4)


@pytest.mark.parametrize("kind", ["iwan", "jenkins"])
def test_work_in_is_stored_or_dissipated(kind):
    record = one("joint", steps=40_000, rate=40_000, level=60, joint={"kind": kind})
    structure, t = build(Simulation(system="joint", joint=Joint(kind=kind))), 1 / 40_000
    x, v = (record.matrix([f"{name}{mass}" for mass in "123"]) for name in "xv")
    work = np.trapezoid(record["force"] * v[:, 2], dx=t)
    stored = ((v**2).sum(1) + (x @ structure.stiffness * x).sum(1)) / 2
    viscous = np.trapezoid((v @ structure.damping * v).sum(1), dx=t)
    joint = np.trapezoid(record["joint_force"], x[:, 1] - x[:, 0])
    assert joint > 0.2 * work
    assert stored[-1] - stored[0] + viscous + joint == pytest.approx(work, rel=1e-3)


def test_the_reduced_models_error_grows_with_load():
    errors = []
    for level in (0.001, 0.1, 10):
        full, reduced = (one(name, steps=3000, level=level) for name in ("joint", "reduced-joint"))
        errors.append((full["x3"] - reduced["x3"]).std() / full["x3"].std())
    assert errors[0] < 0.05
    assert 2 * errors[0] < errors[1] < errors[2] / 2


def test_the_stiffness_jumps_at_its_step():
    record = one(steps=1000, shift={"stiffness": 0.5, "at": 0.3})
    spring = record["force"] - record["a1"] - 0.04 * np.sqrt(1e5) * record["v1"]
    assert record.shift == 300
    assert spring / record["x1"] == pytest.approx(np.repeat([1e5, 5e4], [300, 700]))


def test_the_reference_setting_has_its_rate_force_and_noise():
    noisy, clean = (one(steps=100_000, noise=noise) for noise in (0.01, 0))
    assert noisy.rate == pytest.approx(20 * np.sqrt(1e5) / (2 * np.pi))
    assert clean["force"].std() == pytest.approx(20, rel=0.03)
    assert (noisy["x1"] - clean["x1"]).std() / clean["x1"].std() == pytest.approx(0.01, rel=0.05)


def test_a_trajectory_does_not_depend_on_how_many_there_are():
    few, many = (varsplit.simulate("joint", trajectories=n, steps=300) for n in (2, 130))
    assert few[1]["x3"] == pytest.approx(many[1]["x3"], rel=1e-9)
    assert abs(np.corrcoef(many[1]["force"], many[129]["force"])[0, 1]) < 0.4


def test_the_command_streams_the_librarys_trajectories(command, tmp_path):
    words = "joint --trajectories 3 --steps 5000 --shift stiffness=0.8 --set joint.chi=-0.3"
    done = command("simulate", *words.split(), "--out", tmp_path / "runs.h5")
    assert done.stdout.strip() == str(tmp_path / "runs.h5")
    wanted = varsplit.simulate(
        "joint", trajectories=3, steps=5000, shift={"stiffness": 0.8}, joint={"chi": -0.3}
    )[2]
    record = varsplit.read_record(tmp_path / "runs.h5", ["v2", "force"], trajectory=3)
    assert (record.rate, record.shift) == (wanted.rate, 2500)
    assert record["v2"] == pytest.approx(wanted["v2"])
    with h5py.File(tmp_path / "runs.h5") as file:
        assert file["v2"].attrs["unit"] == "m/s"
        assert json.loads(file.attrs["simulation"])["joint"]["chi"] == -0.3


def test_a_users_force_record_drives_the_structure(tmp_path):
    force = np.sin(np.arange(500) / 9)
    np.savetxt(tmp_path / "f.csv", force, header="force", comments="")
    record = one(force=str(tmp_path / "f.csv"), rate=1000)
    assert record["force"] == pytest.approx(force)
    system = ([[0, 1], [-1e5, -0.04 * np.sqrt(1e5)]], [[0], [1]], [[1, 0]], [[0]])
    exact = signal.lsim(system, force, np.arange(500) / 1000, record.matrix(["x1", "v1"])[0])[1]
    assert record["x1"] == pytest.approx(exact, abs=2e-4 * exact.std())


def test_another_file_is_never_replaced(tmp_path):
    (tmp_path / "mine.h5").write_text("mine")
    with pytest.raises(varsplit.InputError, match="no earlier simulation"):
        varsplit.simulate(steps=10, out=tmp_path / "mine.h5")
    assert (tmp_path / "mine.h5").read_text() == "mine"


def small(out, **settings):
    return varsplit.simulate(**{"trajectories": 2, "steps": 1500, "out": out, **settings})


@pytest.mark.parametrize(
    "add",
    [
        lambda file: file.create_dataset("measured", data=[1, 2]),
        lambda file: file.create_dataset("x2", data=[1, 2]),
        lambda file: file.attrs.create("notes", "mine"),
        lambda file: file["x1"].attrs.create("notes", "mine"),
    ],
)
def test_a_simulation_is_replaced_only_while_nothing_was_added_to_it(tmp_path, add):
    path = small(small(tmp_path / "a.h5"), seed=2)
    with h5py.File(path, "r+") as file:
        assert file.attrs["seed"] == 2
        add(file)
    before = path.read_bytes()
    with pytest.raises(varsplit.InputError, match="was added"):
        small(path)
    assert path.read_bytes() == before


def test_the_forces_file_is_never_replaced(tmp_path):
    path = small(tmp_path / "a.h5", trajectories=1)
    with pytest.raises(varsplit.InputError, match="the force's own file"):
        small(path, force=str(path))


def test_the_advice_on_a_cut_simulation_works(tmp_path):
    path = small(tmp_path / "a.h5")
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(varsplit.InputError, match="delete it and make it again"):
        varsplit.read_record(path, ["x1"], trajectory=1)
    with pytest.raises(varsplit.InputError, match=r"a damaged one.*delete it"):
        small(path)
    path.unlink()
    assert len(varsplit.read_record(small(path), ["x1"], trajectory=1)) == 1500


def test_a_flipped_bit_in_a_simulation_is_refused_or_harmless(tmp_path):
    def read(path):
        record = varsplit.read_record(path, ["force", "x1", "v1", "a1"])
        return record.rate, record.shift, record.matrix([*record.channels]).tolist()

    path = small(tmp_path / "a.h5", trajectories=1, steps=200, shift={"stiffness": 0.5})
    whole, expected, refused = path.read_bytes(), read(path), 0
    for at in range(0, len(whole), 61):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            assert read(path) == expected
        except varsplit.InputError:
            refused += 1
    assert refused > 4 * 200 * 8 / 61


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_wherever_the_disk_fills_the_earlier_file_stays_and_nothing_else(tmp_path):
    path = small(tmp_path / "a.h5", shift={"level": 2})
    before = path.read_bytes()
    for size in [0, 1, *range(500, len(before), 4099), len(before) - 1]:
        with pytest.raises(varsplit.InputError, match="File too large"), room_for(size):
            small(path, seed=2, shift={"level": 2})
        assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_the_command_ends_in_one_message_when_not_even_compiled_code_fits(command, tmp_path):
    done = command(
        *("simulate", "--steps", 2000, "--out", tmp_path / "out" / "a.h5"),
        env=os.environ
        | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert done.returncode == 2
    assert done.stderr == f"Error: Cannot write {tmp_path}/out/a.h5: File too large.\n"
    assert not list(tmp_path.glob("out/*"))


def test_a_simulation_beyond_the_disk_is_refused_at_once(tmp_path):
    with pytest.raises(varsplit.InputError, match=r"it takes 32,000,000\.0 GB, and its disk has"):
        varsplit.simulate(trajectories=10**6, steps=10**9, out=tmp_path / "a.h5")


def test_what_a_killed_simulation_left_is_cleared_before_the_disk_is_judged(tmp_path):
    leftover = tmp_path / ".varsplit-elsewhere-1-abc.partial"
    leftover.touch()
    os.utime(leftover, (0, 0))
    with pytest.raises(varsplit.InputError, match="its disk has"):
        varsplit.simulate(trajectories=10**6, steps=10**9, out=tmp_path / "a.h5")
    assert not leftover.exists()


def test_a_simulation_beyond_the_memory_is_refused_at_once(limited):
    done = limited("varsplit.simulate(trajectories=1000)")
    assert "InputError: 1,000 trajectories of 100,000 steps would take 3.2 GB" in done.stderr


def test_short_calls_of_the_integrator_give_the_same_motion(monkeypatch):
    whole = one("joint", steps=50, substeps=7)
    monkeypatch.setattr("varsplit.dynamics.kernel._OPERATIONS", 25_000)
    assert list(one("joint", steps=50, substeps=7)["a3"]) == list(whole["a3"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 50, "substeps": 1, "frequency": 5}, "unstable for the mode at 50.33 Hz"),
        ({"stifness": 1}, 'Did you mean "stiffness"'),
        ({"force": "noise"}, "random, sine, sweep, impulse or a file"),
        ({"shift": {"full": True}}, "reduced-joint"),
        ({"mass": -1}, "mass: Input should be greater than 0"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(varsplit.InputError, match=message):
        one(steps=100, **settings)
