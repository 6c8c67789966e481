"""The device paths, with torch's meta device for a GPU and a script for its driver."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import varsplit
from loky import cpu_count
from studies import run, write_study
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from varsplit.dynamics.forecasting.mc_dropout import Sampler
from varsplit.dynamics.simulation.settings import Simulation
from varsplit.dynamics.simulation.structures import build
from varsplit.experiment import device
from varsplit.experiment.hardware import find_hardware
from varsplit.seismic.data import trace_cache
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.pickers import training
from varsplit.seismic.pickers.checkpoints import from_checkpoint, to_checkpoint
from varsplit.seismic.pickers.phasenet import new_network
from varsplit.seismic.pickers.predict import candidate_picks
from varsplit.seismic.pickers.stacked import stack_predictor
from varsplit.seismic.settings import Training

META = torch.device("meta")
CORES = cpu_count(only_physical_cores=True)


class AsIfOnAGpu(TorchFunctionMode):
    """Refuses to mix devices where CUDA would, and makes up the values that are copied back."""

    MAY_MIX = ("copy_", "__getitem__", "__setitem__", "to", "_has_compatible_shallow_copy_type")

    def __init__(self):
        super().__init__()
        self.rng, self.seen = np.random.default_rng(0), set()

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, options or {}
        tensors = [one for one in tree_leaves((arguments, options)) if torch.is_tensor(one)]
        if not any(tensor.is_meta for tensor in tensors):
            return function(*arguments, **options)
        self.seen.add(name)
        first = tensors[0]
        if name in ("cpu", "item", "tolist", "__int__"):
            return function(torch.tensor(self.rng.uniform(1, 2, first.shape)).to(first.dtype))
        if name == "__getitem__" and any(one.dtype == torch.bool for one in tensors[1:]):
            # A mask's count of rows is not known here.
            return first[:, 0]
        indexes_from_cpu = name in self.MAY_MIX and (first.is_meta or name != "__getitem__")
        if not indexes_from_cpu and any(not one.is_meta and one.ndim for one in tensors):
            raise RuntimeError(f"{name} mixes devices")
        return function(*arguments, **options)


@pytest.fixture
def gpu(monkeypatch):
    adam, generator = torch.optim.Adam, torch.Generator
    # The first optimiser imports modules that need the real generator.
    adam([torch.ones(1, requires_grad=True)])
    # The meta device has neither a fused Adam nor a generator.
    monkeypatch.setattr(torch.optim, "Adam", lambda *given, fused: adam(*given))
    monkeypatch.setattr(torch, "Generator", lambda *_: generator())
    monkeypatch.setattr(device, "requested_device", lambda: "meta")
    with AsIfOnAGpu() as mode:
        yield mode


def test_the_stand_in_refuses_what_a_gpu_would(gpu):
    here, there = torch.ones(2, 2), torch.ones(2, 2, device=META)
    for mistake in (lambda: here @ there, lambda: torch.cat([there, here]), there.numpy):
        with pytest.raises((RuntimeError, TypeError), match="device"):
            mistake()


@pytest.mark.parametrize("settings", [{}, {"frozen": True, "precision": "bfloat16"}])
def test_phasenets_train_and_pick_on_another_device(gpu, synthetic_folder, monkeypatch, settings):
    # Some traces stay in the cache, and some do not.
    monkeypatch.setattr(trace_cache, "CPU_BYTES", 300_000)
    catalogue = read_catalogue(seisbench_files(synthetic_folder)).assign(offset=0.5)
    waveforms = Waveforms(catalogue, device.choose_device())
    # With more traces the second stops later, so the stack shrinks.
    learners = [
        training.Learner(new_network(0), np.arange(count), np.random.default_rng(0))
        for count in (4, 8)
    ]
    training.train(
        learners, waveforms, np.arange(2), Training(batch_size=4, max_epochs=1, **settings)
    )
    assert all(one.network["inc.weight"].is_meta and one.epochs == 1 for one in learners)
    network = from_checkpoint(to_checkpoint(learners[1].network))
    [found] = candidate_picks(stack_predictor(network, META), waveforms, np.arange(3), 1)
    assert set(found["P"].trace) == {0, 1, 2}
    assert {"conv2d", "batch_norm", "backward", "unfold"} <= gpu.seen


@pytest.mark.parametrize("kind", ["wavenet", "transformer"])
def test_a_forecaster_trains_and_samples_on_another_device(gpu, kind):
    records = varsplit.simulate(trajectories=2, steps=300)
    forecaster = varsplit.train_forecaster(
        records[:1],
        records[1:],
        ["x1"],
        ["force"],
        network=kind,
        steps=1,
        structure=build(Simulation()),
    )
    assert all(weight.is_meta for weight in forecaster.network.parameters())
    sampler = Sampler(forecaster, 4, 0)
    assert [sampler.advance(np.zeros((count, 2))).sd.shape for count in (40, 1)] == [
        (40, 1),
        (1, 1),
    ]
    assert "backward" in gpu.seen


def test_mps_is_used_only_on_request(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(device, "cuda_fault", lambda: "there is none")
    assert device.choose_device().type == "cpu"
    monkeypatch.setenv("VARSPLIT_DEVICE", "mps")
    assert device.choose_device().type == "mps"


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """A driver that lists 5 GPUs."""
    script = tmp_path / "bin" / "nvidia-smi"
    script.parent.mkdir()
    script.write_text("#!/bin/sh\nfor n in a b c d e; do echo GPU-$n; done\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def workers_torch(tmp_path, monkeypatch, driver):
    """Give workers, and not this process, a torch that can use all GPUs but the second."""
    (tmp_path / "fake").mkdir()
    (tmp_path / "fake" / "sitecustomize.py").write_text("""
import sys
if sys.argv[0] == "-c":
    import torch
    from varsplit.experiment import device
    torch.cuda.device_count = lambda: 3
    device.cuda_fault = lambda index=None: "too old" * (index == 1)
""")
    paths = [str(tmp_path / "fake"), *filter(None, [os.environ.get("PYTHONPATH")])]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch can use a GPU here")
def test_a_driver_that_torch_cannot_use_does_not_set_the_workers(driver, tmp_path, command):
    path = write_study(tmp_path, "def train(job): return {'y': job.train_seed}")
    assert varsplit.dry_run(path, tmp_path / "out").workers == CORES
    said = " ".join(command("doctor").stdout.split())
    assert f"Studies run on the CPU, in {CORES} worker" in said
    assert "A GPU is listed, but not used: torch" in said


def test_another_framework_has_the_drivers_gpus_unless_the_cpu_is_chosen(driver, tmp_path):
    path = write_study(tmp_path, "def train(job):\n    import jax")
    assert varsplit.dry_run(path, tmp_path / "out").workers == 5
    assert varsplit.dry_run(path, tmp_path / "out", device="cpu").workers == CORES


def test_each_worker_gets_one_of_the_gpus_that_work(workers_torch, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    hardware = find_hardware()
    assert hardware.default_workers == 2
    slots = [hardware.environment(slot, 1)["CUDA_VISIBLE_DEVICES"] for slot in range(3)]
    assert slots == ["4", "7", "4"]


def test_the_chosen_device_reaches_the_workers(tmp_path):
    trainer = """
import os
def train(job):
    on = os.environ["VARSPLIT_DEVICE"] + os.environ["CUDA_VISIBLE_DEVICES"]
    return {"y": job.train_seed, "on": on}
"""
    with ThreadPoolExecutor(1) as thread:
        runs = run(write_study(tmp_path, trainer), executor=thread, device="cpu")
    assert set(runs.on) == {"cpu"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "gpu"}, '`device` must be one of auto, cpu, cuda, mps; got "gpu"'),
        ({"device": "cuda"}, "No CUDA GPU can be used"),
        ({"threads": 0}, "`threads` must be from 1"),
    ],
)
def test_a_device_that_is_not_there_is_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises((varsplit.InputError, varsplit.SetupError), match=message):
        run(write_study(tmp_path, "def train(job): return {'y': 1}"), **options)
