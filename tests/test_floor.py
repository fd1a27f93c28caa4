"""The closed forms against autograd."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from core import mnist
from core.analysis import floor, plateau, twins
from core.errors import LabError
from core.models import model
from core.recipes import recipe
from core.runs import store
from core.runs.run import LOG
from tests.conftest import command_line, stored_copy
from training.network import build_layer, build_loss

scores = st.lists(st.floats(-30, 30), min_size=2, max_size=200).map(np.array)


def loss_twice(logits):
    return F.cross_entropy(logits.softmax(0), torch.tensor(0))


@given(st.integers(2, 5000))
def test_floor_and_ceiling_are_a_saturated_models_losses(classes):
    certain = 1000 * F.one_hot(torch.arange(2), classes).double()
    assert loss_twice(certain[0]).item() == pytest.approx(floor.floor(classes))
    assert loss_twice(certain[1]).item() == pytest.approx(floor.ceiling(classes))
    assert certain[0].softmax(0).softmax(0)[0].item() == pytest.approx(floor.top_probability(classes))


@given(scores)
def test_gradients_match_autograd(values):
    logits = torch.tensor(values, requires_grad=True)
    once, twice = F.cross_entropy(logits, torch.tensor(0)), loss_twice(logits)
    assert floor.floor(len(values)) - 1e-9 <= twice.item() <= floor.ceiling(len(values)) + 1e-9
    np.testing.assert_allclose(floor.gradient_once(values, 0), torch.autograd.grad(once, logits)[0], atol=1e-12)
    np.testing.assert_allclose(floor.gradient_twice(values, 0), torch.autograd.grad(twice, logits)[0], atol=1e-12)


@given(scores)
def test_cross_entropy_matches_pytorch(values):
    assert floor.cross_entropy(values, 1) == pytest.approx(
        F.cross_entropy(torch.tensor(values), torch.tensor(1)).item(), abs=1e-9
    )


@given(st.integers(2, 3000), st.floats(0.001, 0.9))
def test_label_smoothings_floor_is_where_autograd_finds_no_slope(classes, smoothing):
    target = smoothing / classes + (1 - smoothing) * F.one_hot(torch.tensor(0), classes).double()
    logits = target.log().requires_grad_()
    loss = F.cross_entropy(logits, torch.tensor(0), label_smoothing=smoothing)
    assert torch.autograd.grad(loss, logits)[0].abs().max() < 1e-12
    assert floor.least_loss(classes, smoothing) == pytest.approx(loss.item())


@given(st.integers(2, 500), st.integers(0, 50))
def test_a_saturated_loss_is_the_floor_plus_the_error_rate(classes, wrong):
    certain = 1000 * F.one_hot((torch.arange(50) < wrong).long(), classes).double()
    loss = F.cross_entropy(certain.softmax(1), torch.zeros(50, dtype=int))
    assert floor.saturated_loss(1 - wrong / 50, classes) == pytest.approx(loss.item())


@pytest.mark.parametrize("last", ["softmax", "log_softmax", "sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("loss", [{}, {"label_smoothing": 0.2}, {"label_smoothing": 0.9}, {"type": "nll"}], ids=str)
def test_a_recipes_floor_is_the_least_that_its_loss_reaches(last, loss):
    layers = [{"type": "flatten"}, {"type": "linear", "features": 10}, {"type": last}]
    chosen = recipe.validate({"layers": layers, "loss": loss})
    ups, downs = torch.cartesian_prod(torch.linspace(-20, 20, 4001), torch.tensor([0.0, -20])).T
    outputs = build_layer(chosen.stages[-1])(torch.stack([ups, *[downs] * 9], 1))
    criterion = build_loss(chosen)
    criterion.reduction = "none"
    least = criterion(outputs, torch.zeros(len(outputs), dtype=int)).min().item()
    if found := floor.of_recipe(chosen):
        assert found.loss == pytest.approx(least, abs=1e-4)
        assert found.is_a_fault == (last in ("softmax", "sigmoid", "tanh"))
    else:
        assert least < 1e-6


@pytest.mark.parametrize(
    ("classes", "loss", "first"),
    [
        (10, 1.49, "softmax twice"),
        (10, 1.46, "softmax twice"),
        (100, 3.9, "softmax twice"),
        (2, 0.3133, "softmax twice"),
        (10, 2.3, "chance level"),
        (2, 0.693, "chance level"),
        (1000, 6.9, "chance level"),
        (10, 0.51, "label smoothing"),
        (10, 0.88, "label smoothing"),
        *[(10, loss, "healthy") for loss in (0, 0.0155, 0.03, 0.2)],
        *[(10, loss, "a clipped loss") for loss in (7.9712, 14.5063, 17.2694, 87.3365, 40)],
        (2, -55.03, "labels outside 0 to 1"),
        (10, -0.97, "softmax before NLL"),
        (10, -400, "logits before NLL"),
        *[(10, loss, None) for loss in (0.7, 1.2, 1.4, 2.6)],
    ],
)
def test_the_likeliest_cause_of_a_plateau(classes, loss, first):
    assert next((cause["name"] for cause in plateau.explain(classes, loss)["causes"]), None) == first


@pytest.mark.parametrize(("classes", "loss"), [(1, None), (10**10, None), (10, float("nan")), (10, float("inf"))])
def test_a_senseless_question_gets_a_message(classes, loss):
    with pytest.raises(LabError):
        plateau.explain(classes, loss)


def test_the_command_finds_the_accuracy_of_the_real_run():
    last = store.shipped()["classic"].rows(LOG)[-1]
    answer = json.loads(command_line("floor", "--loss", last["test_loss"], "--json").stdout)
    assert answer["floor"] == pytest.approx(1.46115, abs=1e-5)
    assert answer["causes"][0]["accuracy"] == pytest.approx(last["test_accuracy"], abs=0.001)
    assert "None of these" in command_line("floor", "--classes", 4, "--loss", 2.5).stdout


def test_the_per_image_losses_are_two_spikes_that_average_to_the_log():
    run = store.shipped()["classic"]
    images = twins.per_image(model.load(run.model_path))
    assert images.losses.mean() == pytest.approx(run.rows(LOG)[-1]["test_loss"], abs=1e-5)
    assert np.mean((images.losses < floor.floor() + 0.05) | (images.losses > floor.ceiling() - 0.05)) > 0.97
    for index in images.stuck():
        assert images.probs[index].argmax() != mnist.labels("test")[index] and abs(images.gradient(index)) < 0.002


def test_five_seeds_of_each_twin_are_shipped():
    shipped = [run.recipe for run in (*store.shipped().values(), *store.other_seeds())]
    assert all(twin in shipped for seed in range(5) for twin in twins.recipes(seed))
    assert [len(accuracies) for accuracies in twins.accuracies()] == [5, 5]


def test_a_twin_that_is_there_is_not_trained_again():
    stored = [stored_copy("classic-seed-1", "ann"), stored_copy("classic-fixed-seed-1", "ann", status="stopped")]
    assert twins.still_to_train(stored, 1) == twins.recipes(1)[1:]


def test_further_causes_are_listed_too():
    def texts(loss):
        return " ".join(f"{cause['name']}: {cause['text']}" for cause in plateau.explain(10, loss)["causes"])

    assert "a mean divided twice" in texts(0.0155) and "binary cross-entropy" in texts(-55.03)
    assert "15.9424" in texts(7.9712) and "1e-15" in texts(17.2694) and "smallest normal" in texts(87.3365)
