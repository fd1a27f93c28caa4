"""The closed forms against autograd."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from core import floor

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
