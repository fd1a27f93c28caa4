"""The downloaded script against the app's own loop."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
import torchvision
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from core import mnist
from core.recipes import recipe, script
from core.recipes.draft import Draft
from core.runs.run import STEPS
from tests.looping import run_loop
from tests.strategies import recipes
from training import augment
from training.fast.precision import has_native_bf16
from training.handwriting.mix import assemble

CHOICES = {
    "precision": ["float32", "auto"],
    "init": ["pytorch", "he", "zeros"],
    "loss": [{}, {"type": "nll"}, {"label_smoothing": 0.1}],
    "optimiser": [
        {"type": "sgd", "lr": 0.01, "nesterov": True},
        {"type": "sgd", "lr": 0.02, "weight_decay": 0.5, "decay_biases": False},
        {"momentum": 0.5},
        {"type": "adamw"},
        {"type": "adamw", "weight_decay": 0.3},
    ],
    "schedule.type": ["constant", "cosine", "one_cycle", "trapezoid"],
    "augment": [{}, {"rotate": 20, "slant": 5, "stretch": 0.2, "shift": 2}, {"shift": 2, "whole_pixels": True}],
    "batch_size": [16, 47],
    "seed": [0, 7],
}


@settings(max_examples=60)
@given(recipes(), st.fixed_dictionaries({key: st.sampled_from(values) for key, values in CHOICES.items()}))
def test_any_plain_recipe_takes_the_same_steps(few_digits, network, changes):
    chosen = network.changed(changes | {"epochs": 2.5, "data_share": 0.0008})

    assume(not script.obstacles(chosen))

    class FewDigits:
        def __init__(self, *_, **__):
            self.data, self.targets = torch.tensor(few_digits.pixels[:64, 0]), torch.tensor(few_digits.labels[:64])

    # In 64 bits, since Adam would turn 32 bits' rounding noise in a gradient of zero into whole steps.
    torch.set_default_dtype(torch.float64)
    augment._pixel_places.cache_clear()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torchvision.datasets, "MNIST", FewDigits)
            exec(script.write(chosen), theirs := {"print": lambda text: None})
        ours, rows = run_loop(chosen, assemble(few_digits, chosen, []).training)
    finally:
        torch.set_default_dtype(torch.float32)
        augment._pixel_places.cache_clear()
    assert rows[STEPS][-1]["step"] == theirs["step"]
    torch.testing.assert_close(list(ours.parameters()), list(theirs["network"].parameters()), atol=1e-6, rtol=1e-6)


@pytest.mark.slow
def test_the_script_runs_by_itself(tmp_path):
    chosen = recipe.load("small").changed(
        {"epochs": 0.0101, "validation": 0.01, "name": '"""\nraise SystemExit(1)', "about": "{steps}"}
    )
    (tmp_path / script.FILE).write_text(text := script.write(chosen), "ascii")
    (raw := tmp_path / "data/MNIST/raw").mkdir(parents=True)
    for name in mnist.MD5:
        (raw / name.removesuffix(".gz")).write_bytes(mnist.unpack(name))
    done = subprocess.run([sys.executable, "-I", script.FILE], cwd=tmp_path, capture_output=True, text=True, check=True)
    first, *rest = map(float, re.findall(r"loss (\S+)", done.stdout))
    assert len(text.splitlines()) < 95 and re.search("validation accuracy .*\ntest accuracy", done.stdout)
    _, rows = run_loop(chosen, assemble(mnist.load("train"), chosen, []).training, test_size=10)
    assert [row["loss"] for row in rows[STEPS]] == pytest.approx(
        [first, sum(rest[:2]) / 2, sum(rest[2:]) / 2], abs=1e-4
    )


def test_in_bf16_the_script_takes_nearly_the_same_steps(few_digits, monkeypatch):
    chosen = recipe.load("starter").changed({"validation": 0, "data_share": 256 / 60_000})
    assert chosen.may_use_bf16
    digits = SimpleNamespace(
        data=torch.tensor(few_digits.pixels[:256, 0]), targets=torch.tensor(few_digits.labels[:256])
    )
    monkeypatch.setattr(torchvision.datasets, "MNIST", lambda *_, **__: digits)
    exec(script.write(chosen), theirs := {"print": lambda text: None})
    ours, _ = run_loop(chosen, assemble(few_digits, chosen, []).training)
    assert theirs["BF16"] == has_native_bf16()
    for mine, other in zip(ours.parameters(), theirs["network"].parameters(), strict=True):
        assert (mine - other).abs().mean() < 0.2 * chosen.optimiser.lr


def test_what_is_not_plain_is_named():
    assert script.obstacles(recipe.load("quick")) == ["fixed edge filters", "Muon", "focus on hard images"]
    assert not script.obstacles(recipe.load("classic"))


def test_a_draft_follows_its_layers_as_far_as_they_work():
    draft = Draft.of(recipe.load("mlp"))
    draft.add("conv")
    assert [stage.name for stage in draft.stages()] == ["flatten1"]
    draft.move(-1)
    draft.move(-1)
    assert [stage.output_shape for stage in draft.stages()][:2] == [(16, 26, 26), (16 * 26 * 26,)]
    draft.remove()
    assert recipe.validate(draft.fields) == recipe.load("mlp")
