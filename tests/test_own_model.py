"""A person's own ONNX digit model."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from core import mnist
from core.errors import LabError
from core.ink import reading, view
from core.ink.strokes import Drawing
from core.inside import evidence
from core.inside.network import Network
from core.models import catalogue, model
from core.recipes import recipe
from core.runs import store
from tests.conftest import command_line, stored_copy
from tests.driving import SEVEN
from tests.foreign import rewrapped
from tests.handwriting import strokes_of
from tests.test_inside import assert_cells_add_up
from training.export import export
from training.network import build_network

IMAGES = mnist.load("test").images(slice(70))


@pytest.mark.parametrize("layout", [[1, 28, 28], [28, 28, 1], [784]], ids=str)
@pytest.mark.parametrize("batch", ["N", None, 1, 32])
@pytest.mark.parametrize(
    ("last", "gives"), [(None, "logits"), ("LogSoftmax", "log-probabilities"), ("Softmax", "probabilities")]
)
def test_every_form_gives_the_same_probabilities(tmp_path, layout, batch, last, gives):
    theirs = model.load(path := rewrapped(tmp_path / "mine.onnx", [batch, *layout], last))
    assert theirs.gives == gives
    np.testing.assert_allclose(theirs.probs(IMAGES), model.load(model.locate("classic-fixed")).probs(IMAGES), atol=1e-5)
    assert sum(step.parameters for step in Network(path, theirs, None).steps) == 21_840


@pytest.mark.parametrize(
    ("shape", "scores", "found"),
    [(["N", 3, 32, 32], 10, r"takes .* \[N, 3, 32, 32\]"), (["N", 784], 50, r"gives \[N, 50\]")],
)
def test_anything_else_is_told_what_was_expected(tmp_path, shape, scores, found):
    with pytest.raises(LabError, match=rf"Expected one float32 input .* {found}"):
        model.load(rewrapped(tmp_path / "mine.onnx", shape, scores=scores))


def test_pytorchs_default_export_with_its_side_file(tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding="same"), nn.ReLU(), nn.Conv2d(8, 32, 3, 2, 2, dilation=2), nn.ReLU(),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10),
    ).eval()  # fmt: skip
    torch.onnx.export(network, (torch.zeros(1, 1, 28, 28),), path := tmp_path / "mine.onnx", verbose=False)
    assert (tmp_path / "mine.onnx.data").exists()
    theirs, logits = model.load(path), network(torch.tensor(IMAGES)).detach()
    np.testing.assert_allclose(theirs.probs(IMAGES), logits.softmax(1), atol=1e-5)
    opened = Network(path, theirs, None)
    assert sum(step.parameters for step in opened.steps) == sum(p.numel() for p in network.parameters())
    assert_cells_add_up(opened, np.random.default_rng(0))
    maps = evidence.class_maps(opened, opened.activations(IMAGES[:1]))
    np.testing.assert_allclose(maps.mean((1, 2)), logits[0], atol=1e-5)


def test_read_scores_it_and_says_that_it_ends_in_a_softmax(tmp_path):
    (tmp_path / "pen.jsonl").write_text(json.dumps({"strokes": SEVEN}))
    path = rewrapped(tmp_path / "mine.onnx", [1, 784], "Softmax")
    done = command_line("read", "pen.jsonl", "--model", path, cwd=tmp_path)
    assert done.stdout.startswith("pen.jsonl:1: 7") and "98.71%" in done.stderr and "ends in a softmax" in done.stderr
    assert "softmax" not in catalogue.Entry.of_file(rewrapped(tmp_path / "logits.onnx", ["N", 784])).facts()


def test_a_model_that_gives_nan_is_an_error_and_never_a_reading(tmp_path):
    proto = onnx.load(rewrapped(tmp_path / "nan.onnx", ["N", 784]))
    bias = next(tensor for tensor in proto.graph.initializer if tensor.name == "linear2.bias")
    bias.CopyFrom(onnx.numpy_helper.from_array(np.full(10, np.nan, np.float32), bias.name))
    with pytest.raises(LabError, match="NaN"):
        model.Model(proto.SerializeToString()).probs(IMAGES)


@pytest.mark.parametrize("other", ["small", "classic-seed-1"])
@pytest.mark.parametrize("answers_lost", [False, True])
def test_another_runs_model_in_a_folder_is_scored_for_itself(other, answers_lost):
    run = stored_copy("classic", "ann")
    assert catalogue.Entry.of_run(run).run == run
    shutil.copy(model.locate(other), run.model_path)
    if answers_lost:
        (run.folder / "answers.npy").unlink()
    entry = catalogue.Entry.of_run(run)
    assert entry.run is None and f"{store.find(other).record.test_accuracy:.2%}" in entry.facts()


def test_the_maps_of_a_reading_are_bounded():
    layers = [{"type": "conv", "channels": 32, "padding": 1}, *[{"type": "relu", "show": True}] * 40]
    chosen = recipe.validate({"layers": [*layers, {"type": "global_avg_pool"}, {"type": "linear", "features": 10}]})
    network = model.Model(export(build_network(chosen), chosen))
    shown = view.describe(reading.read(Drawing(strokes_of("1111\n1111\n1111")), network), network)
    assert len(json.dumps(shown)) < 1_000_000 and len(shown["digits"][0]["maps"]) + shown["layersLeftOut"] == 40
