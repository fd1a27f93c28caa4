"""Whatever is added to core.recipes.layers must also reach the network, the export, the script and Inside."""

import ast
import re

import numpy as np
import pytest
import torch

from core import mnist, paths
from core.errors import LabError
from core.inside.words import DOES
from core.models.model import Model
from core.recipes import recipe, script
from core.recipes.draft import LAYER_CLASSES, STARTING_SIZES
from training.export import export
from training.network import build_network


def with_layer(kind):
    """A recipe with such a layer, in the first place where it works."""
    layer, refusals = {"type": kind, **STARTING_SIZES.get(kind, {})}, []
    around = [{"type": "conv", "channels": 1, "padding": 1}, {"type": "flatten"}, {"type": "linear", "features": 10}]
    for place in (1, 2, 3):
        try:
            return recipe.validate({"layers": [*around[:place], layer, *around[place:]]})
        except LabError as refusal:
            refusals.append(refusal)
    pytest.fail(str(refusals))


@pytest.mark.parametrize("kind", LAYER_CLASSES)
def test_a_layer_type_has_its_network_export_script_and_description(kind):
    chosen, images = with_layer(kind), mnist.load("test").images(slice(3))
    network = build_network(chosen).eval()
    outputs = network(torch.tensor(images)).detach()
    probs = outputs if kind == "softmax" else outputs.softmax(1)
    np.testing.assert_allclose(Model(export(network, chosen)).probs(images), probs, atol=1e-5)
    if not script.obstacles(chosen):
        assert re.search(r"Sequential\w*\(\n(.+\n){4}\)", text := script.write(chosen)) and ast.parse(text)
    assert DOES[kind] and f"`{kind}`" in (paths.ROOT / "docs/formats.md").read_text("utf-8")
