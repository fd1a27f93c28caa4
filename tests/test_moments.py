"""What a run records, against plain PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

import digitlab
from core import mnist
from core.inside.network import Network
from core.models import catalogue, model
from core.recipes import recipe
from core.runs import moments, store
from core.runs.run import LOG, Run
from tests.looping import run_loop
from tests.strategies import recipes
from training.data import Examples
from training.loop import train
from training.network import build_network
from training.watch import observer
from training.watch.meter import Meter


def recorded(chosen, digits, folder):
    run, examples = Run.create(folder, chosen, "cpu"), Examples.on(torch.device("cpu"), digits)
    meter = Meter(lambda table, row: None, observer=observer.Observer(run, examples))
    return train(chosen, examples, examples, meter), *moments.read(folder)


@settings(max_examples=15)
@given(recipes(), st.sampled_from(["adam", "muon"]))
def test_recording_changes_no_bit_of_the_model(few_digits, tmp_path_factory, network, optimiser):
    chosen = network.changed({"batch_size": 16, "epochs": 1.5, "augment.shift": 1, "optimiser.type": optimiser})
    digits = few_digits.part(slice(64))
    watched, *_ = recorded(chosen, digits, tmp_path_factory.mktemp("run"))
    torch.testing.assert_close(watched.state_dict(), run_loop(chosen, digits)[0].state_dict(), atol=0, rtol=0)


def test_the_first_step_is_measured_as_plain_pytorch_takes_it(few_digits, tmp_path):
    chosen = recipe.load("lesson-high-lr").changed(
        {"epochs": 1, "batch_size": 400, "optimiser": {"type": "sgd", "lr": 30}}
    )
    digits = few_digits.part(slice(400))
    _, opening, (start, first) = recorded(chosen, digits, tmp_path)

    torch.manual_seed(0)
    plain, images, labels = build_network(chosen), torch.tensor(digits.images()), torch.tensor(digits.labels)
    np.testing.assert_allclose(start.probs(400), plain(images).softmax(1).detach(), atol=0.003)
    F.cross_entropy(plain(images), labels).backward()
    weights = [plain.get_submodule(name).weight for name in opening.layers]
    expected = [(weight.grad.norm().item(), (30 * weight.grad.norm() / weight.norm()).item()) for weight in weights]
    np.testing.assert_allclose([(layer.gradient, layer.update) for layer in first.health], expected, rtol=1e-3)
    torch.optim.SGD(plain.parameters(), 30).step()
    dead = (plain[:5](images).amax(0) == 0).float().mean().item()
    assert 0 < first.health[1].stuck == pytest.approx(dead, abs=1e-3) and first.health[2].stuck is None


@pytest.mark.parametrize("steps", [1, 7, 157, 844, 470_000])
def test_moments_are_dense_at_the_start_and_reach_the_end(steps):
    due, with_weights = observer.plan(recipe.load("lesson-zeros"), steps)
    assert {0, steps} <= due and with_weights <= due and len(with_weights) >= min(steps, 8)
    assert steps < 100 or sum(step <= steps / 4 for step in due) > len(due) / 2


@pytest.mark.parametrize(("features", "kept"), [(188, 8), (3000, 0)])
def test_a_runs_moments_stay_within_their_budget(features, kept):
    layers = [{"type": "flatten"}, {"type": "linear", "features": features}, {"type": "relu"}]
    run = digitlab.train({"layers": [*layers, {"type": "linear", "features": 10}], "epochs": 0.05})
    files = [run.folder / moments.MOMENTS, *moments.weights(run.folder).values()]
    assert len(files) == 1 + kept and sum(file.stat().st_size for file in files) <= 5_000_000


def test_a_kept_network_gives_the_answers_of_its_moment():
    run = store.shipped()["sprint"]
    opening, kept = moments.read(run.folder)
    earlier = model.load(path := catalogue.model_path("sprint@10"))
    (moment,) = [moment for moment in kept if moment.step == 10]
    probs = earlier.probs(mnist.load("test").images(slice(len(opening.labels))))
    np.testing.assert_allclose(probs, moment.probs(len(opening.labels)), atol=0.01)
    assert sum(step.is_conv for step in Network(path, earlier, run.recipe).steps) == 2
    assert catalogue.model_path("sprint@11") is None and catalogue.model_path("sprint@../model") is None


def test_validation_images_are_held_out_before_the_share_and_the_test_set_comes_once():
    run = digitlab.train("mlp", validation=0.2, data_share=0.05, epochs=2)
    assert run.record.data[0].digits == 2_400
    assert not [column for column in run.rows(LOG)[0] if column.startswith("test")]
    network, held_out = model.load(run.model_path), mnist.load("train").part(slice(48_000, None))
    assert run.rows(LOG)[-1]["validation_accuracy"] == pytest.approx(network.accuracy(held_out), abs=2e-4)
    assert moments.read(run.folder)[0].labels == held_out.labels[:400].tolist()
    assert run.test_accuracy == network.accuracy(mnist.load("test"))
