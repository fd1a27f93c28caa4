"""bf16 and the fast paths that come with `precision = "auto"`, against plain PyTorch."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from core.recipes import recipe
from tests import networks
from training.fast import kernels, linear, pools, precision
from training.fast.adam import QuickAdam
from training.fast.speed_up import speed_up
from training.network import build_network
from training.optimise import build_optimiser

CPU = torch.device("cpu")


@pytest.mark.parametrize(("side", "window"), [(8, 2), (7, 2), (9, 3), (11, 3)])
@pytest.mark.parametrize(
    ("quick", "plain"), [(pools.QuickMaxPool2d, nn.MaxPool2d), (pools.QuickAvgPool2d, nn.AvgPool2d)]
)
def test_the_pools_in_bf16(quick, plain, side, window):
    torch.manual_seed(0)
    maps = (
        torch.randn(3, 2 * side, side, side).bfloat16().contiguous(memory_format=torch.channels_last).requires_grad_()
    )
    ours, theirs = quick(window)(maps), plain(window)(maps)
    upstream = torch.randn_like(theirs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(pooled, maps, upstream) for pooled in (ours, theirs)))


@pytest.mark.parametrize("name", ["LeNet-5", "skips", "global average", "narrow convs"])
def test_gradients_in_bf16_point_where_plain_float32s_do(name):
    torch.manual_seed(0)
    plain = build_network(networks.recipe_of(*(networks.TUNED_ON | networks.HELD_BACK)[name], "auto"))
    fast, images, labels = speed_up(copy.deepcopy(plain), coarse=True), torch.rand(10, 1, 28, 28), torch.arange(10)
    F.cross_entropy(plain(images), labels).backward()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = fast(images)
    F.cross_entropy(outputs.float(), labels).backward()
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        assert ours.ndim == 1 or F.cosine_similarity(ours.grad.flatten(), theirs.grad.flatten(), 0) > 0.9


@pytest.mark.parametrize("rate", [0, 0.1, 0.5, 0.9])
def test_coarse_dropout_drops_its_share_in_every_channel_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = kernels.CoarseDropout(rate)(torch.ones(999, 4, 7, 7))
    assert (dropped == 0).float().mean((0, 2, 3)).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.max() == pytest.approx(1 / (1 - rate))


@pytest.mark.parametrize("plain", [torch.optim.Adam, torch.optim.AdamW])
def test_quick_adam_takes_pytorchs_steps_under_a_schedule(plain):
    torch.manual_seed(0)
    theirs = torch.randn(4, 5).requires_grad_()
    ours = theirs.detach().clone().requires_grad_()
    quick = QuickAdam([ours], weight_decay=0.3, fused=True, decoupled_weight_decay=plain is torch.optim.AdamW)
    for weight, optimiser in ((ours, quick), (theirs, plain([theirs], weight_decay=0.3))):
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.1, total_steps=9)
        for _ in range(8):
            optimiser.zero_grad()
            weight.sin().sum().backward()
            optimiser.step()
            schedule.step()
    torch.testing.assert_close(ours, theirs)


def test_bf16_needs_the_key_the_cpu_and_the_switch(monkeypatch):
    sprint = recipe.load("sprint")
    for native in (False, True):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda native=native: {"avx512_bf16": native})
        assert precision.uses_bf16(sprint, CPU) == native
    assert not any(precision.uses_bf16(recipe.load(name), CPU) for name in ("classic", "classic-fixed", "small"))

    monkeypatch.setenv("DIGITLAB_FAST", "0")
    network = speed_up(build_network(sprint))
    assert not precision.uses_bf16(sprint, CPU) and not build_optimiser(network, sprint).defaults["fused"]
    assert all(type(layer).__module__.startswith("torch.") for layer in network)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("batch", [2, 20, 200], ids=["tiny", "worth bf16", "worth oneDNN"])
@pytest.mark.parametrize("bf16", [True, False])
def test_quick_linear_at_each_size(batch, bias, bf16):
    torch.manual_seed(0)
    quick, inputs = linear.QuickLinear(700, 150, bias), torch.randn(batch, 700).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        ours = quick(inputs).float()
    theirs = F.linear(inputs, quick.weight, quick.bias)
    upstream, leaves = torch.randn_like(theirs) / batch**0.5, [inputs, *quick.parameters()]
    results = [(outputs, torch.autograd.grad(outputs, leaves, upstream)) for outputs in (ours, theirs)]
    torch.testing.assert_close(*results, atol=0.03 if bf16 and batch > 2 else 1e-4, rtol=0)
