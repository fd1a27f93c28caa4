"""What the Inside page shows, against PyTorch and against the files' own outputs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from core import mnist
from core.inside import evidence, moving
from core.inside.network import Network
from core.models import answers, model
from core.recipes import recipe
from core.runs import store
from tests.strategies import recipes
from training.export import export
from training.network import build_network

SEVEN = mnist.load("test").images([0])


def opened(name):
    run = store.shipped()[name]
    return Network(run.model_path, model.load(run.model_path), run.recipe)


def assert_cells_add_up(network, rng):
    activations = network.activations(SEVEN)
    for step in network.steps:
        assert activations[step.tensor].shape == step.shape
        if step.is_conv:
            corners = [(0, 0, 0), tuple(size - 1 for size in step.shape)]
            for place in [*corners, *rng.integers(step.shape, size=(8, 3)).tolist()]:
                cell = evidence.conv_cell(step, activations[step.source], *place)
                assert cell.total == pytest.approx(activations[step.tensor][*place], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("name", recipe.presets())
def test_a_shipped_models_numbers_add_up(name):
    network, run = opened(name), store.shipped()[name]
    assert sum(step.parameters for step in network.steps) == run.record.parameters
    assert sum(step.multiply_adds for step in network.steps) == sum(stage.multiply_adds for stage in run.recipe.stages)
    assert_cells_add_up(network, np.random.default_rng(0))


@given(recipes(), st.randoms())
def test_any_networks_cells_add_up(tmp_path_factory, chosen, random):
    path = tmp_path_factory.mktemp("network") / "model.onnx"
    path.write_bytes(export(build_network(chosen), chosen))
    network = Network(path, model.Model(path), chosen)
    assert sum(step.parameters for step in network.steps) == chosen.parameters
    assert_cells_add_up(network, np.random.default_rng(random.getrandbits(8)))


def test_the_arithmetic_is_spelled_out():
    assert opened("classic").steps[1].arithmetic == "10 × 1 × 5 × 5 + 10 = 260"
    assert opened("small").steps[2].arithmetic == "8 × 1 × 3 × 3 + 8 + 8 = 88"


@pytest.mark.parametrize("name", ["classic", "small", "tiny", "reader"])
def test_receptive_fields_are_the_pixels_that_autograd_reaches(name):
    fields = {step.tensor: step.field for step in opened(name).steps}
    flowing = image = torch.ones(1, 1, 96, 96, requires_grad=True)
    for layer, module in build_network(recipe.load(name)).named_children():
        if isinstance(module, nn.Conv2d):
            nn.init.ones_(module.weight)
        elif isinstance(module, nn.MaxPool2d):
            module = nn.AvgPool2d(module.kernel_size)
        else:
            continue
        flowing = module(flowing)
        middle = flowing.shape[2] // 2
        (reached,) = torch.autograd.grad(flowing[0, 0, middle, middle], image, retain_graph=True)
        assert fields[layer] == (reached[0, 0].sum(0) > 0).sum()


@pytest.mark.parametrize("name", ["small", "tiny", "reader"])
def test_class_maps_average_to_the_scores(name):
    network = opened(name)
    maps = evidence.class_maps(network, network.activations(SEVEN))
    probs = model.load(model.locate(name)).probs(SEVEN)[0]
    np.testing.assert_allclose(model.softmax(maps.mean((1, 2))), probs, atol=1e-5)


@pytest.mark.parametrize("name", ["classic", "mlp", "sprint"])
def test_other_networks_have_no_class_maps(name):
    assert evidence.class_maps(opened(name), opened(name).activations(SEVEN)) is None


def test_occlusion_is_the_fall_in_log_odds_even_when_the_model_is_certain():
    falls, network = evidence.occlusion(model.load(model.locate("classic")), SEVEN, 7), opened("classic")
    hidden = SEVEN.copy()
    hidden[..., 8:14, 16:22] = 0
    before, after = (torch.tensor(network.activations(image)["linear2"]) for image in (SEVEN, hidden))
    odds = [logits[7] - logits[torch.arange(10) != 7].logsumexp(0) for logits in (before, after)]
    assert falls[5, 9] == pytest.approx((odds[0] - odds[1]).item(), abs=1e-3) and falls[5, 9] > 1
    assert falls[0, 0] == 0


def test_moving_a_digit():
    np.testing.assert_allclose(moving.moved(SEVEN, right=2, down=-1), np.roll(SEVEN, (-1, 2), (2, 3)), atol=1e-6)
    np.testing.assert_allclose(moving.moved(SEVEN, degrees=90), np.rot90(SEVEN, -1, (2, 3)), atol=1e-6)


@pytest.mark.parametrize("name", ["classic", "mlp", "small"])
def test_the_accuracy_against_shift_is_near_that_on_the_whole_test_set(name):
    network, test = model.load(model.locate(name)), mnist.load("test")
    shifted = mnist.LabelledImages(np.pad(test.pixels, ((0, 0), (0, 0), (0, 0), (5, 0)))[..., :28], test.labels)
    assert moving.accuracies(network, "right", 1000)[5] == pytest.approx(network.accuracy(shifted), abs=0.03)


def test_noise_has_its_spread_and_stays_a_picture():
    grey = np.full((20, 1, 28, 28), 0.5, np.float32)
    assert moving.moved(grey, noise=10).std() == pytest.approx(0.1, abs=0.003)
    assert np.ptp(moving.moved(grey, noise=60)) == 1


def test_a_run_without_saved_answers_is_scored(tmp_path):
    shipped = model.locate("mlp")
    (tmp_path / "model.onnx").write_bytes(shipped.read_bytes())
    scored = answers.of(tmp_path / "model.onnx")
    assert scored.accuracy == pytest.approx(answers.of(shipped).accuracy, abs=2e-4)
    counts, labels = scored.confusion(), mnist.labels("test")
    assert counts[4, 9] == sum(label == 4 and answer == 9 for label, answer in zip(labels, scored.digits, strict=True))
    assert counts.sum(1).tolist() == np.bincount(labels).tolist()
