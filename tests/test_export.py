"""The ONNX file against PyTorch in eval mode, and the shipped files against their records."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given

from core import mnist, paths
from core.errors import LabError
from core.models import answers, model
from core.models.answers import Answers
from core.recipes import recipe
from core.runs import store
from core.runs.run import LOG
from tests.strategies import recipes
from training.export import export
from training.network import build_network


def assert_export_matches(chosen):
    torch.manual_seed(0)
    network = build_network(chosen)
    assert sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad) == chosen.parameters
    for module in network:  # give batch norm something to fold
        if hasattr(module, "running_var"):
            for tensor in (module.running_mean, module.running_var, module.weight.data, module.bias.data):
                tensor.uniform_(0.5, 1.5)
    graph = export(network.train(), chosen)
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)

    images = mnist.load("test").images(slice(7))
    activations = {}
    for depth, stage in enumerate(chosen.stages, 1):
        flowing = activations[stage.name] = network.eval()[:depth](torch.tensor(images)).detach()
        assert flowing.shape[1:] == stage.output_shape
    expected = flowing if chosen.layers[-1].type == "softmax" else flowing.softmax(1)
    np.testing.assert_allclose(model.Model(graph).probs(images), expected, atol=1e-5)
    return model.Model(graph).feature_maps(images[:1]), activations


@given(recipes())
def test_any_recipe_exports_as_pytorch_runs_it(chosen):
    assert_export_matches(chosen)


@pytest.mark.parametrize(
    ("name", "shapes"), [("classic", [(10, 24, 24), (20, 8, 8)]), ("small", [(8, 26, 26), (16, 8, 8)]), ("mlp", [])]
)
def test_feature_maps_are_the_layers_outputs(name, shapes):
    maps, activations = assert_export_matches(recipe.load(name))
    assert [one.shape for one in maps.values()] == shapes
    for layer, values in maps.items():
        np.testing.assert_allclose(values, activations[layer][0], atol=1e-4)


AT_LEAST = {"classic": 0.971, "classic-fixed": 0.987, "small": 0.993, "mlp": 0.985}
AT_LEAST |= {"starter": 0.978, "lesson-skips": 0.95, "sprint": 0.99, "quick": 0.9941, "tiny": 0.9941, "reader": 0.996}


@pytest.mark.parametrize("name", recipe.presets())
def test_a_shipped_file_scores_what_its_record_says(name):
    run = store.shipped()[name]
    assert run.recipe == recipe.load(name) and run.record.seed == 0 and run.finished
    graph = run.model_path.read_bytes()
    assert str(paths.ROOT).encode() not in graph
    network, test = model.Model(graph), mnist.load("test")  # from bytes, so it can need no side file
    scored, saved = Answers.by(network), answers.of(run.model_path)
    assert (scored.digits != saved.digits).sum() <= 2 and saved.accuracy == run.record.test_accuracy
    assert run.record.test_accuracy >= AT_LEAST.get(name, 0)
    assert name.startswith(recipe.EXERCISES) or network.probs(test.images(slice(2))).argmax(1).tolist() == [7, 2]


def test_classic_reproduces_the_published_curve():
    log = store.shipped()["classic"].rows(LOG)
    assert log[0]["test_accuracy"] == pytest.approx(0.92, abs=0.015)
    assert log[-1]["test_loss"] == pytest.approx(1.49, abs=0.005)
    assert store.shipped()["small"].model_path.stat().st_size == pytest.approx(32_000, rel=0.05)


def test_a_skip_adds_the_input_of_the_layers_before_it():
    block = [{"type": "conv", "channels": 1, "padding": 1}, {"type": "batch_norm"}, {"type": "relu"}]
    ending = [{"type": "flatten"}, {"type": "linear", "features": 10}]
    for over in (1, 2, 3):
        chosen = recipe.validate({"layers": [*block, {"type": "skip", "over": over}, *ending]})
        network, images = build_network(chosen).eval(), torch.rand(2, 1, 28, 28)
        torch.testing.assert_close(network[:4](images), network[:3](images) + network[: 3 - over](images))
        assert_export_matches(chosen)
    with pytest.raises(LabError, match=r"skip1.* would add 784 to 10"):
        recipe.validate({"layers": [*ending, {"type": "skip", "over": 1}]})
