"""Each fast path against the plain PyTorch that it stands in for."""

import copy
from itertools import chain

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

import digitlab
from core import mnist
from core.recipes import recipe
from core.runs.run import STEPS
from tests.looping import run_loop
from tests.strategies import recipes
from training.batches import Batches
from training.data import Examples
from training.fast.muon import Muon, orthogonalise
from training.fast.speed_up import speed_up
from training.network import build_network, edge_filters

CPU = torch.device("cpu")


@given(recipes(), st.booleans())
@example(recipe.load("small"), False)
@example(recipe.load("small"), True)
@example(recipe.load("classic"), False)
@example(recipe.load("quick"), False)
def test_the_sped_up_network_has_the_same_outputs_gradients_and_statistics(chosen, negative_scales):
    torch.manual_seed(0)
    plain = build_network(chosen)
    for module in plain:
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(-1 if negative_scales else 0.5, 1.5)
    fast = speed_up(copy.deepcopy(plain)).double()
    images, labels = torch.rand(6, 1, 28, 28).double(), torch.arange(6)
    for module in (*plain.double(), *fast):
        if "Dropout" in type(module).__name__:
            module.p = 0  # its mask follows the memory's order

    def everything(network):
        F.cross_entropy(network(images), labels).backward()
        gradients = [parameter.grad for parameter in network.parameters()]
        return gradients, network.state_dict(), network.eval()(images)

    torch.testing.assert_close(everything(fast), everything(plain))


@pytest.mark.parametrize("shape", [(16, 100), (100, 16)])
def test_orthogonalising_evens_out_the_singular_values_and_keeps_the_directions(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = orthogonalise(left @ torch.linspace(1, 0.1, 16).diag() @ right)
    inner = left.T @ result @ right.T
    torch.testing.assert_close(inner, inner.diag().diag(), atol=1e-4, rtol=0)
    assert inner.diag().min() > 0.65 and inner.diag().max() < 1.25


@pytest.mark.parametrize("nesterov", [True, False])
def test_muon_takes_the_steps_that_its_description_gives(nesterov):
    """Written out here on the singular values themselves, and with PyTorch's own Adam for the last layer."""
    torch.manual_seed(0)
    settings = recipe.Optimiser(type="muon", lr=0.1, momentum=0.7, nesterov=nesterov, adam_lr=0.03)
    hidden, last = (torch.randn(shape).double().requires_grad_() for shape in ((6, 2, 3, 3), (10, 6)))
    expected, velocity, expected_last = hidden.detach().flatten(1).clone(), 0, last.detach().clone().requires_grad_()
    muon, adam = Muon([hidden, last], settings), torch.optim.Adam([expected_last], 0.03, betas=(0.8, 0.99))
    for _ in range(3):
        hidden.grad, last.grad = torch.randn_like(hidden), torch.randn_like(last)
        gradient, expected_last.grad = hidden.grad.flatten(1).clone(), last.grad.clone()
        muon.step()
        adam.step()
        velocity = 0.7 * velocity + gradient
        left, values, right = torch.linalg.svd(gradient + 0.7 * velocity if nesterov else velocity, full_matrices=False)
        values /= values.norm()
        for _ in range(3):
            values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
        expected = expected * 6**0.5 / expected.norm() - 0.1 * left @ values.diag() @ right
    torch.testing.assert_close((hidden.detach().flatten(1), last), (expected, expected_last), atol=1e-6, rtol=0)


def test_muon_takes_the_same_step_in_either_memory_layout():
    chosen = recipe.load("tiny")
    torch.manual_seed(0)
    plain = build_network(chosen)
    fast, images = speed_up(copy.deepcopy(plain)).double(), torch.rand(8, 1, 28, 28).double()
    for network in (plain.double(), fast):
        optimiser = Muon(list(network.parameters()), chosen.optimiser)
        for _ in range(2):
            optimiser.zero_grad()
            F.cross_entropy(network(images), torch.arange(8)).backward()
            optimiser.step()
    torch.testing.assert_close(fast.state_dict(), plain.state_dict(), atol=1e-5, rtol=1e-5)


def test_the_edge_filters_ignore_even_areas_and_stay_fixed(few_digits):
    assert edge_filters(5).sum((1, 2, 3)).abs().max() < 1e-5
    network, _ = run_loop(recipe.load("sprint").changed({"epochs": 1}), few_digits)
    assert torch.equal(network.edges1.weight, edge_filters(5))


def test_focus_sees_everything_once_and_then_mostly_the_mistakes(few_digits):
    torch.manual_seed(0)
    chosen = recipe.load("mlp").changed({"epochs": 1.1, "batch_size": 64, "focus": {"share": 0.1, "power": 3}})
    batches = Batches(Examples.on(CPU, few_digits), chosen)
    seen = []
    for _, labels in chain(batches.epoch(), batches.epoch()):
        answers = torch.where(labels == 3, 8, labels)  # wrong on every 3, and on nothing else
        batches.record_errors(10.0 * F.one_hot(answers, 10), labels)
        seen.append(labels)
    assert sorted(torch.cat(seen[:20]).tolist()) == sorted(few_digits.labels)
    assert (torch.cat(seen[20:]) == 3).float().mean() > 0.8


@pytest.mark.parametrize("name", ["classic", "small", "quick", "tiny"])
def test_a_step_never_waits_for_the_device(few_digits, monkeypatch, name):
    """Fetching a number is what makes a GPU wait. Twice the steps in as many rows must fetch no more."""
    monkeypatch.setattr("training.watch.meter.STEP_ROWS", 2)
    monkeypatch.setattr("training.loop.speed_up", lambda network, coarse: network)  # only the CPU uses it

    digits = mnist.LabelledImages(few_digits.pixels[:128], few_digits.labels[:128])

    def fetches(batch_size):
        calls = []

        class Watch(TorchDispatchMode):
            def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
                calls.append(operator)
                return operator(*args, **kwargs or {})

        with Watch():
            _, rows = run_loop(recipe.load(name).changed({"epochs": 1, "batch_size": batch_size}), digits)
        return calls.count(torch.ops.aten._local_scalar_dense.default), len(rows[STEPS])

    assert fetches(16) == fetches(8)


def test_sprint_reaches_99_percent_with_a_seed_that_is_not_shipped():
    assert digitlab.train("sprint", seed=11, device="cpu").test_accuracy > 0.989


@pytest.mark.parametrize("last", ["softmax", "log_softmax"])
def test_focus_takes_the_probabilities_of_a_network_that_ends_in_a_softmax(few_digits, last):
    layers = [{"type": "flatten"}, {"type": "linear", "features": 10}, {"type": last}]
    batches = Batches(Examples.on(CPU, few_digits), recipe.validate({"layers": layers, "focus": {"share": 0.5}}))
    _, labels = next(batches.epoch())
    probs = 0.01 + 0.9 * F.one_hot(labels, 10)
    batches.record_errors(probs if last == "softmax" else probs.log(), labels)
    torch.testing.assert_close(batches._error[batches._latest], torch.full((128,), 0.09))


@pytest.mark.parametrize("decay_biases", [True, False])
def test_muon_decays_biases_only_when_asked(decay_biases):
    chosen = recipe.load("sprint").changed({"optimiser.weight_decay": 0.1, "optimiser.decay_biases": decay_biases})
    parameters = [p for p in build_network(chosen).parameters() if p.requires_grad]
    *_, weight, bias = [p.detach().clone() for p in parameters]
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)
    Muon(parameters, chosen.optimiser).step()
    assert not torch.equal(weight, parameters[-2]) and torch.equal(bias, parameters[-1]) != decay_biases
