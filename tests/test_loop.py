"""The loop against a few lines of plain PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from core.errors import LabError
from core.recipes import recipe
from core.recipes.recipe import Augment
from core.runs.run import LOG, STEPS
from tests.looping import run_loop
from tests.plain import classic_network, small_network
from training.augment import augment
from training.jobs import machine
from training.watch.meter import Diverged

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")),
]


def plain_epoch(network, optimiser, digits, batch_size, schedule=None, prepare=lambda images: images):
    images, labels = torch.tensor(digits.pixels) / 255, torch.tensor(digits.labels)
    total = 0
    for batch in torch.randperm(len(labels)).split(batch_size):
        loss = F.cross_entropy(network(prepare(images[batch])), labels[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if schedule:
            schedule.step()
        total += loss.item() * len(batch)
    return total / len(labels)


def assert_same_state(ours, plain, tolerance):
    for mine, theirs in zip(ours.state_dict().values(), plain.state_dict().values(), strict=True):
        torch.testing.assert_close(mine, theirs, atol=tolerance, rtol=tolerance)


def test_classic_takes_the_steps_of_plain_pytorch(few_digits):
    ours, rows = run_loop(recipe.load("classic").changed({"epochs": 1}), few_digits)

    torch.manual_seed(0)
    plain = classic_network()
    loss = plain_epoch(plain, torch.optim.Adam(plain.parameters(), 0.001), few_digits, 100)

    assert_same_state(ours, plain, 1e-4)
    (row,) = rows[LOG]
    assert row["train_loss"] == pytest.approx(loss, abs=1e-5)
    probs, labels = plain.eval()(torch.tensor(few_digits.images())).detach(), torch.tensor(few_digits.labels)
    assert row["test_loss"] == pytest.approx(F.cross_entropy(probs, labels).item(), abs=1e-4)
    assert row["test_cross_entropy"] == pytest.approx(F.nll_loss(probs.log(), labels).item(), abs=1e-4)
    assert row["test_accuracy"] == pytest.approx((probs.argmax(1) == labels).float().mean().item(), abs=2e-3)


@pytest.fixture
def in_64_bits():
    """In 32, the order of a sum, and so the number of threads, can flip a ReLU."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def test_small_takes_the_steps_of_plain_pytorch(few_digits, in_64_bits):
    ours, rows = run_loop(recipe.load("small").changed({"epochs": 1, "augment": {}}), few_digits)

    torch.manual_seed(0)
    plain = small_network()
    optimiser = torch.optim.SGD(plain.parameters(), 0.05, 0.9, weight_decay=0.0005, nesterov=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.05, total_steps=10)
    loss = plain_epoch(plain, optimiser, few_digits, 128, schedule, lambda images: (images - 0.1307) / 0.3081)

    assert_same_state(ours, plain, 1e-6)
    assert rows[LOG][0]["train_loss"] == pytest.approx(loss, abs=1e-4)


def test_the_seed_decides_the_result(few_digits):
    def weights(seed):
        network, _ = run_loop(recipe.load("small").changed({"epochs": 0.5, "seed": seed}), few_digits)
        return torch.cat([parameter.flatten() for parameter in network.parameters()])

    assert torch.equal(weights(3), weights(3))
    assert not torch.equal(weights(3), weights(4))


@pytest.mark.parametrize("device", DEVICES)
def test_a_part_of_an_epoch_is_scored_too(few_digits, device):
    _, rows = run_loop(recipe.load("mlp").changed({"epochs": 2.5}), few_digits, device)
    assert [row["epoch"] for row in rows[LOG]] == [1, 2, 2.5]
    assert rows[LOG][-1]["test_accuracy"] > 0.5
    assert rows[STEPS][0]["step"] == 1 and rows[STEPS][-1]["step"] == 25


def test_a_last_batch_of_one_image_does_not_break_batch_norm(few_digits):
    layers = [{"type": "flatten"}, {"type": "linear", "features": 10}, {"type": "batch_norm"}]
    _, rows = run_loop(recipe.validate({"layers": layers, "batch_size": 1279}), few_digits)
    assert rows[LOG][0]["epoch"] == 1


def test_a_loss_that_goes_to_nan_is_reported(few_digits):
    with pytest.raises(Diverged, match="NaN"):
        run_loop(recipe.load("mlp").changed({"optimiser.lr": 1e20}), few_digits)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_device_is_named():
    with pytest.raises(LabError, match="cuda is not available"):
        machine.pick_device("cuda")


def test_whole_pixel_shifts_move_a_dot_evenly_within_the_limit():
    torch.manual_seed(0)
    dots = torch.zeros(2500, 1, 28, 28)
    dots[:, 0, 14, 14] = 1
    moved = augment(dots, Augment(shift=2, whole_pixels=True))
    assert moved.flatten(1).amax(1).min() > 0.9999
    counts = moved.sum((0, 1)).round()
    assert counts[12:17, 12:17].sum() == 2500 and counts[12:17, 12:17].min() > 60


def test_rotation_reaches_its_limit_and_no_further():
    torch.manual_seed(0)
    bars = torch.zeros(500, 1, 28, 28)
    bars[:, 0, 13:15, 2:26] = 1
    turned = augment(bars, Augment(rotate=10))[:, 0].numpy()
    y, x = np.mgrid[:28, :28] - 13.5
    xx, yy, xy = ((turned * moment).sum((1, 2)) for moment in (x * x, y * y, x * y))
    degrees = np.degrees(np.arctan2(2 * xy, xx - yy) / 2)
    assert -10.3 < degrees.min() < -9.5 and 9.5 < degrees.max() < 10.3
