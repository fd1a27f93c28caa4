import shlex
from itertools import pairwise

import pytest

from cli import parse_settings
from core.errors import LabError
from core.recipes import recipe, reproduce

LINEAR = 'layers = [{type = "flatten"}, {type = "linear", features = 10}]\n'


@pytest.mark.parametrize(
    ("name", "parameters"), [("classic", 21_840), ("classic-fixed", 21_840), ("small", 7_578), ("mlp", 109_386)]
)
def test_presets_have_the_published_sizes(name, parameters):
    assert recipe.load(name).parameters == parameters


def test_the_twins_differ_only_in_the_softmax():
    buggy, fixed = recipe.load("classic"), recipe.load("classic-fixed")
    assert buggy.layers[-1].type == "softmax"
    assert buggy.changed({"name": fixed.name, "about": fixed.about, "layers": buggy.layers[:-1]}) == fixed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINEAR + "epoch = 3", "epoch: there is no such key"),
        (LINEAR + "epochs = 0", "epochs: input should be greater than 0"),
        (LINEAR + "epochs = nan", "epochs: input should be a finite number"),
        (LINEAR + "[optimiser]\nlr = -1", "optimiser.lr: input should be greater than 0"),
        (LINEAR + "[optimiser]\nnesterov = true", "optimiser: nesterov needs"),
        ('layers = [{type = "conv", channels = 4, kernl = 3}]', "layer 1, kernl: there is no such key"),
        ('layers = [{type = "cnov"}]', "layer 1: input tag 'cnov'"),
        ('layers = [{type = "linear", features = 10}]', r"layer 1 \(linear1\) cannot work: .* put flatten"),
        (
            'layers = [{type = "max_pool", kernel = 14}, {type = "conv", channels = 4}]',
            "3 × 3 kernel does not fit a 2 × 2",
        ),
        ('layers = [{type = "flatten"}]', "must give a flat row of 10 scores, but it gives 784"),
        ("epochs = 1", "layers: it is missing"),
        ("epochs = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 70_000, "at most 64,000 bytes"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_recipe_names_its_fault(text, message):
    with pytest.raises(LabError, match=message):
        recipe.parse(text.encode(), "mine")


def test_a_recipe_saved_by_notepad_reads_the_same():
    assert recipe.parse(LINEAR.replace("\n", "\r\n").encode("utf-8-sig"), "a") == recipe.parse(LINEAR.encode(), "a")


@pytest.mark.parametrize("name", recipe.presets())
def test_toml_round_trip(name):
    assert recipe.parse(recipe.load(name).to_toml().encode(), "other") == recipe.load(name)


def test_the_printed_command_rebuilds_the_recipe():
    mine = recipe.load("small").changed({"optimiser.lr": 1e-7, "batch_size": 32, "schedule.type": "cosine"})
    words = shlex.split(reproduce.command(mine, "cpu"))
    settings = [value for option, value in pairwise(words) if option == "--set"]
    assert recipe.load(words[3]).changed(parse_settings(settings)) == mine


def test_tiny_is_smaller_than_the_record_and_hides_no_fixed_weights():
    tiny = recipe.load("tiny")
    assert tiny.parameters <= 3_700 and "edges" not in [layer.type for layer in tiny.layers]
