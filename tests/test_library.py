import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

import digitlab
from core import mnist, paths
from tests.conftest import command_line
from tests.handwriting import encoded, strokes_of, written

PICTURE = written("42")
FORMS = {
    "image": PICTURE,
    "bytes": np.asarray(PICTURE),
    "floats": np.asarray(PICTURE.convert("L")) / 255,
    "normalised tensor": (torch.tensor(np.asarray(PICTURE)).permute(2, 0, 1)[None] / 255 - 0.5) / 0.5,
    "mask": np.asarray(PICTURE.convert("L")) < 128,
    "strokes": strokes_of("42"),
    "arrays": tuple(map(np.array, strokes_of("42"))),
    "entry": {"strokes": strokes_of("42")},
}


@pytest.mark.parametrize("form", FORMS)
def test_read_takes_what_is_in_memory(form):
    assert digitlab.read(FORMS[form])[:2] == ("ok", "42")


def test_read_takes_files_and_leaves_an_open_image_as_it_is(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(PICTURE.resize((4000, 3500)), "JPEG"))
    (tmp_path / "a.json").write_text(json.dumps(FORMS["entry"]))
    with Image.open(tmp_path / "a.jpg") as image:
        for given in (image, tmp_path / "a.jpg", str(tmp_path / "a.json")):
            assert digitlab.read(given).text == "42"
        assert (image.size, image.mode) == ((4000, 3500), "RGB")
    assert digitlab.read(mnist.load("test").images([0]).ravel(), model="small").text == "7"


@pytest.mark.parametrize("given", [None, 5, b"x", "missing.png", np.zeros((5, 9, 9)), np.array(["a"]), [[1, 2]]])
def test_bad_input_to_read_raises_the_one_error(given):
    with pytest.raises(digitlab.LabError):
        digitlab.read(given)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"recipe": 5}, "recipe must be a name or a path"),
        ({"recipe": "mlp", "lr": 0.1}, "there is optimiser.lr"),
        ({"recipe": "mlp", "device": "tpu"}, "tpu is not available"),
        ({"recipe": "mlp", "extra_data": "missing.jsonl"}, "missing.jsonl cannot be used"),
        ({"recipe": "mlp", "out": f"{__file__}/run"}, "cannot be saved"),
    ],
)
def test_bad_input_to_train_raises_the_one_error(arguments, message):
    with pytest.raises(digitlab.LabError, match=message):
        digitlab.train(**arguments)


def test_the_command_line_prints_the_same_message():
    with pytest.raises(digitlab.LabError) as refusal:
        digitlab.train("mlp", epochs=0)
    assert command_line("train", "mlp", "--epochs", 0).stderr == f"Error: {refusal.value}\n"


def test_train_changes_only_what_it_is_told_and_the_run_shows_its_curves(tmp_path):
    before = torch.get_rng_state()
    run = digitlab.train("mlp", tmp_path / "run", epochs=0.2, optimiser={"lr": 0.03})
    assert torch.equal(before, torch.get_rng_state())
    assert (run.recipe.optimiser.type, run.recipe.optimiser.lr) == ("sgd", 0.03) and run.test_accuracy > 0.7
    assert digitlab.read(mnist.load("test").pixels[0], run).text == "7"
    shown = run._repr_mimebundle_()
    assert "hconcat" in shown["text/html"] and f"{run.test_accuracy:.2%}" in shown["text/plain"]
    assert digitlab.train("mlp", optimiser={"lr": 1e20}).record.status == "diverged"


def test_importing_loads_and_changes_nothing():
    check = """
import sys, digitlab
assert not {"numpy", "pydantic"} & sys.modules.keys()
import warnings, cv2, onnxruntime, pillow_heif
from PIL import Image
before = dict(Image.OPEN), list(warnings.filters)
import core.ink.pictures
assert before == (Image.OPEN, warnings.filters)
digitlab.read([[[0, 0], [0, 9]]])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", check], cwd=paths.ROOT, check=True)
