import io
import pickle

import numpy as np
import pytest
import torch
import varsplit
from varsplit.experiment import DivergedError
from varsplit.seismic.data.catalogue import read_catalogue, seisbench_files
from varsplit.seismic.data.waveforms import Waveforms
from varsplit.seismic.pickers import training
from varsplit.seismic.pickers.checkpoints import from_checkpoint, to_checkpoint
from varsplit.seismic.pickers.labels import gaussian_labels
from varsplit.seismic.pickers.phasenet import forward, is_trainable, join, new_network, select
from varsplit.seismic.pickers.predict import candidate_picks
from varsplit.seismic.pickers.stacked import stack_predictor
from varsplit.seismic.scoring import scores
from varsplit.seismic.settings import Training


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEISBENCH_CACHE_ROOT", str(tmp_path_factory.mktemp("seisbench")))
        from seisbench.models import PhaseNet

    def load(network):
        model = PhaseNet(phases="PSN")
        model.load_state_dict(torch.load(io.BytesIO(to_checkpoint(network)), weights_only=True))
        return model

    return load


@pytest.fixture(scope="module")
def waveforms(synthetic_folder):
    return Waveforms(read_catalogue(seisbench_files(synthetic_folder)).assign(offset=0.5))


def learners(seeds, sizes=(8, 8, 8)):
    return [
        training.Learner(
            new_network(seed),
            np.arange(8 * seed, 8 * seed + sizes[seed]),
            np.random.default_rng(seed),
        )
        for seed in seeds
    ]


def trained(group, waveforms, **settings):
    settings = Training(**{"batch_size": 4, "max_epochs": 2, "precision": "float32", **settings})
    training.train(group, waveforms, np.arange(30, 34), settings)
    return group


def test_the_network_has_the_published_number_of_parameters():
    assert (
        sum(tensor.numel() for name, tensor in new_network(0).items() if is_trainable(name, False))
        == 268_443
    )


def test_each_network_of_a_stack_has_seisbenchs_outputs_gradients_and_statistics(peer):
    stack = {
        name: tensor.double() for name, tensor in join([new_network(1), new_network(2)]).items()
    }
    models = [peer(select(stack, [index])).double().train() for index in range(2)]
    for name, tensor in stack.items():
        tensor.requires_grad_(is_trainable(name, False))
    windows = torch.randn(3, 2, 3, 3001, generator=torch.Generator().manual_seed(0)).double()
    labels = gaussian_labels(torch.tensor([[[500.0, 900.0]] * 2] * 3), 20)
    output = forward(stack, windows, training=True)
    training.cross_entropy(output, labels).sum().backward()
    for index, model in enumerate(models):
        expected = model(windows[:, index])
        (-(labels[:, index] * expected.log()).sum(1).mean()).backward()
        torch.testing.assert_close(output[:, index].exp().double(), expected, atol=1e-6, rtol=0)
        for name, parameter in model.named_parameters():
            torch.testing.assert_close(
                stack[name].grad[index], parameter.grad, atol=1e-7, rtol=1e-4
            )
        for name, buffer in model.named_buffers():
            if "running" in name:
                torch.testing.assert_close(stack[name][index], buffer)


def test_instance_weights_give_seisbenchs_outputs_and_find_ncedcs_picks(shared, peer):
    path = shared / "seismic/weights/MEDIUM_seed17_epochs12.npz"
    network = from_checkpoint(path.read_bytes(), path.name)
    catalogue = read_catalogue(seisbench_files(shared / "seismic/ncedc"))
    waveforms = Waveforms(catalogue.assign(offset=np.random.default_rng(0).random(len(catalogue))))
    rows = np.flatnonzero(~catalogue.noise)
    windows, _ = next(training.fixed_windows(waveforms, rows, len(rows)))
    with torch.no_grad():
        expected = peer(network).eval()(windows)
    assert (
        training.evaluate(network, windows, torch.float32)[:, 0].exp() - expected
    ).abs().max() < 1e-4
    (candidates,) = candidate_picks(stack_predictor(network, waveforms.device), waveforms, rows, 1)
    assert scores(candidates["P"], 0.3, 0.3)["recall_strict"] >= 0.9


def test_stacked_and_separate_training_agree_though_networks_stop_at_different_times(
    waveforms, monkeypatch
):
    # Adam turns float32's rounding of tiny gradients into whole steps, so compare in float64.
    monkeypatch.setattr(training, "choose_dtype", lambda *_: torch.float64)

    def group(seeds):
        found = learners(seeds, sizes=(4, 12, 8))
        for learner in found:
            learner.network = {name: tensor.double() for name, tensor in learner.network.items()}
        return trained(found, waveforms)

    for seed, stacked in enumerate(group([0, 1, 2])):
        (alone,) = group([seed])
        assert (stacked.epochs, stacked.best_epoch) == (alone.epochs, alone.best_epoch)
        assert not torch.equal(alone.network["inc.weight"].float(), new_network(seed)["inc.weight"])
        for name, tensor in alone.network.items():
            torch.testing.assert_close(stacked.network[name], tensor, atol=1e-5, rtol=0)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_networks_result_is_bit_for_bit_the_same_whatever_its_neighbour(waveforms, precision):
    first, second = (
        trained(learners([0, other]), waveforms, precision=precision)[0] for other in (1, 2)
    )
    for name, tensor in first.network.items():
        assert torch.equal(tensor, second.network[name])


def test_a_diverged_network_stops_the_stack_before_any_result_is_kept(waveforms):
    group = learners([0, 1])
    group[1].network["inc.weight"][:] = torch.nan
    with pytest.raises(DivergedError):
        trained(group, waveforms)
    assert group[0].epochs == 0


def test_freezing_fixes_the_stem_and_down_path_with_their_statistics(waveforms):
    (learner,) = trained(learners([0]), waveforms, frozen=True)
    for name, before in new_network(0).items():
        assert torch.equal(learner.network[name], before) != name.startswith(("up_branch", "out"))


def test_early_stopping_keeps_the_best_epoch():
    (learner,) = learners([0])
    for epoch, loss in enumerate([3, 1, 2, 1.5]):
        assert not learner.is_finished(Training(patience=2))
        learner.end_epoch(loss, {"epoch": epoch})
    assert learner.is_finished(Training(patience=2))
    assert learner.network == {"epoch": 1}


def test_labels_are_gaussians_that_sum_to_one_with_noise():
    labels = gaussian_labels(torch.tensor([[1000.0, np.nan], [1000.0, 1010.0]]), 20)
    torch.testing.assert_close(labels.sum(1), torch.ones(2, 3001))
    assert labels[0, 0, [1000, 1020]].tolist() == pytest.approx([1, np.exp(-0.5)])
    assert labels[0, 1].max() < 1e-20


def test_a_checkpoint_is_never_unpickled(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(varsplit.InputError, match="not a file of plain weights"):
        from_checkpoint(pickle.dumps(Payload(), protocol=2))
    assert not (tmp_path / "ran").exists()
