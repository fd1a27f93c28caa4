"""A person's own ONNX digit model."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import nn

import digitlab
from core import mnist
from core.errors import LabError
from core.ink import reading, view
from core.ink.strokes import Drawing
from core.inside import evidence, summary
from core.inside.network import Network
from core.models import catalogue, model
from core.recipes import recipe
from core.runs import store
from tests.conftest import command_line, stored_copy
from tests.driving import SEVEN
from tests.foreign import linear_model, rewrapped
from tests.handwriting import strokes_of
from tests.test_inside import assert_cells_add_up
from training.export import export
from training.network import build_network

IMAGES = mnist.load("test").images(slice(70))


@pytest.mark.parametrize("layout", [[1, 28, 28], [28, 28, 1], [784]], ids=str)
@pytest.mark.parametrize(
    ("batch", "last", "gives"),
    [("N", None, "logits"), (1, "LogSoftmax", "log-probabilities"), (32, "Softmax", "probabilities")],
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
    with pytest.raises(LabError, match=rf"Expected one input .* {found}"):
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


FORMS = [
    *({"pixels": pixels} for pixels in [(0.1307, 0.3081), (0.5, 0.5), (0, 1 / 255), (1, -1)]),
    *({"shape": shape} for shape in [("N", 28, 28), (1, 3, 28, 28), ("N", "C", "H", "W")]),
    *({"element": element} for element in (TensorProto.FLOAT16, TensorProto.DOUBLE)),
    {"batch": 1},
    {"ending": ["Sigmoid"]},
    {"opset": 6, "shape": (1, 784)},
]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_what_exporters_write_gets_its_true_accuracy_and_all_its_parameters(tmp_path, form):
    plain, found = (
        summary.as_json(catalogue.locate(str(linear_model(tmp_path / f"{n}.onnx", **one))))
        for n, one in enumerate([{}, form])
    )
    assert plain["pixels"] == {"mean": 0, "std": 1, "source": "guessed"} and plain["test_accuracy"] > 0.8
    assert found["test_accuracy"] == pytest.approx(plain["test_accuracy"], abs=0.003)
    assert found["parameters"] == 7840 * (3 if 3 in form.get("shape", ()) else 1) + 10


def test_a_quantised_graph_is_listed_whole(tmp_path):
    quantize_dynamic(
        rewrapped(tmp_path / "float.onnx", ["N", 784]), tmp_path / "int8.onnx", weight_type=QuantType.QUInt8
    )
    found = summary.as_json(catalogue.locate(str(tmp_path / "int8.onnx")))
    assert found["parameters"] == 21_840 and found["test_accuracy"] > 0.98


def test_a_poor_model_says_so_and_is_never_sure_and_two_softmaxes_are_pointed_out(tmp_path):
    path = linear_model(tmp_path / "odd.onnx", pixels=(7, 0.01), ending=["Softmax", "Softmax"])
    facts = catalogue.locate(str(path)).facts()
    assert "under 80%" in facts and "two softmaxes" in facts
    path = linear_model(tmp_path / "odder.onnx", pixels=(7, 0.01))
    assert digitlab.read(SEVEN, path).status == "unsure" and digitlab.read(SEVEN, path, pixels=(7, 0.01))[:2] == (
        "ok",
        "7",
    )
    found = json.loads(command_line("inspect", path, "--json", "--pixels", "7,0.01").stdout)
    assert found["test_accuracy"] > 0.8 and found["pixels"]["source"] == "given"


def test_a_hidden_layer_that_is_ten_wide_is_no_row_of_scores(tmp_path):
    ten = {"type": "linear", "features": 10}
    chosen = recipe.validate({"layers": [{"type": "flatten"}, ten, {"type": "relu"}, ten]})
    (path := tmp_path / "model.onnx").write_bytes(export(build_network(chosen), chosen))
    opened = Network(path, model.load(path), chosen)
    assert [step.name for step in opened.steps if opened.gives_scores(step)] == ["linear2"]


def test_an_operator_that_cannot_run_is_named(tmp_path):
    with pytest.raises(LabError, match="Mystery"):
        model.load(linear_model(tmp_path / "a.onnx", ending=["Mystery"]))
