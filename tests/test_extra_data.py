import json
import zipfile

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from core import mnist
from core.errors import LabError
from core.ink import extra_data, strokes
from core.ink.inputs import read_files
from core.mnist import NOT_A_DIGIT
from core.models import model
from core.recipes import recipe
from core.runs import store
from core.runs.run import RECORD, Run
from tests.conftest import command_line
from tests.handwriting import DIGITS, HOUSE, encoded, written
from training.batches import Batches
from training.data import Examples
from training.handwriting.mix import assemble
from training.network import build_loss


@pytest.fixture
def pen(tmp_path):
    """Twenty writers, and a doodle."""
    entries = [{"label": label, "writer": f"w{n}", "strokes": ink} for n in range(20) for label, ink in DIGITS.items()]
    (tmp_path / "pen.jsonl").write_text("\n".join(map(json.dumps, [*entries, {"label": "house", "strokes": HOUSE}])))
    return tmp_path / "pen.jsonl"


def test_a_folder_and_a_zip_give_the_same(tmp_path):
    with zipfile.ZipFile(tmp_path / "cells.zip", "w") as archive:
        for digit in "37":
            archive.writestr(f"cells/{digit}/ann-1.PNG", encoded(written(digit)))
        archive.writestr("cells/7/bob-1.png", encoded(written("7", ink="white")))
        archive.writestr("__MACOSX/cells/7/._ann-1.PNG", b"not a picture")
        archive.writestr("cells/notes.txt", b"")
        archive.extractall(tmp_path)
    for source in map(extra_data.load, (tmp_path / "cells.zip", tmp_path / "cells")):
        assert [(one.label, one.writer) for one in source.samples] == [(3, "ann"), (7, "ann")] and source.blank == 1
        images = np.concatenate([one.ink for one in source.samples])
        assert model.load(model.locate("small")).probs(images).argmax(1).tolist() == [3, 7]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"strokes": [[[0, 0]]]}', 'Line 2: It needs a "label"'),
        ('{"label": 12, "strokes": [[[0, 0]]]}', "Line 2: The label 12 is not one digit"),
        ('{"label": 1, "pixels": [0]}', "Line 2: pixels must be"),
        *[
            (json.dumps({"label": word, "strokes": [[[0, 0]]]}), f"Line 2: The label {word} is not one digit")
            for word in ("seven", "Zero", "digit_7", "class-three", "no7")
        ],
        ('{"label": true, "strokes": [[[0, 0]]]}', 'Line 2: It needs a "label"'),
        ("oops", "Line 2: This is not valid JSON"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text('{"label": 1, "strokes": [[[0, 0], [0, 9]]]}\n' + line)
    with pytest.raises(LabError, match=message):
        extra_data.load(tmp_path / "a.jsonl")


def test_validation_holds_out_whole_writers(pen):

    chosen = recipe.load("reader").changed(
        {"handwriting": {"digits": 30, "scribbles": 5, "copies": 2, "validation": 0.2}}
    )
    mix = assemble(mnist.load("train"), chosen, [extra_data.load(pen)])
    used = mix.used[-1]
    writers = [name for name in used.held_out if name != "house"]
    assert len(used.held_out) == 4 and used.digits == 200 - 10 * len(writers)
    assert len(mix.training.labels) == 59_000 + 35 + 2 * used.digits + 12 * used.not_digits
    assert len(mix.calibration.labels) == 1_000 + 201 - used.digits - used.not_digits


def test_a_scribbles_target_is_even_over_the_ten_digits():
    outputs, chosen = torch.randn(3, 10), recipe.load("reader")
    targets = torch.stack([torch.eye(10)[4], torch.full((10,), 0.1), torch.eye(10)[9]])
    expected = F.cross_entropy(outputs, targets, label_smoothing=chosen.loss.label_smoothing)
    torch.testing.assert_close(build_loss(chosen, scribbles=True)(outputs, torch.tensor([4, NOT_A_DIGIT, 9])), expected)


@pytest.mark.slow
def test_a_run_records_its_data_and_calibrates_unsure(pen, tmp_path):
    brief = ["--epochs", 0.05, "--set", "handwriting.digits=100", "--set", "handwriting.scribbles=100"]
    done = command_line("train", "reader", *brief, "--out", tmp_path / "run", "--extra-data", pen)
    run = Run.open(tmp_path / "run")
    assert [used.name for used in run.record.data] == ["MNIST", "synthesised", "pen.jsonl"]
    assert run.trained_on in done.stdout and "no extra data" not in run.trained_on
    assert "no extra data" in Run(run.folder, run.record.model_copy(update={"data": run.record.data[:2]})).trained_on
    assert str(tmp_path) not in (run.folder / RECORD).read_text()
    calibration = run.record.calibration
    assert model.load(run.model_path).unsure_below == calibration.unsure_below
    assert calibration.sharpness > 1  # so short a run, with label smoothing, is too modest
    assert calibration.unsure_below >= 0.5 and 0 < calibration.digits_unsure < calibration.digits / 8


def test_the_shipped_reader_is_within_its_limits():
    run = store.shipped()["reader"]
    assert run.model_path.stat().st_size <= 1_000_000
    assert run.record.calibration.not_digits_unsure >= 0.9 * run.record.calibration.not_digits


def test_no_picture_is_dropped_in_silence(tmp_path):
    forms = {"jfif": "JPEG", "avif": "AVIF", "JPE": "JPEG"}
    with zipfile.ZipFile(tmp_path / "cells.zip", "w") as archive:
        for suffix, form in forms.items():
            archive.writestr(f"cells\\7\\ann-1.{suffix}", encoded(written("7"), form))
        archive.writestr("cells\\7\\Thumbs.db", b"x")
    assert [one.label for one in extra_data.load(tmp_path / "cells.zip").samples] == [7] * 3

    for folder in ("elsewhere", "cells"):
        (tmp_path / folder).mkdir()
    (tmp_path / "elsewhere/a.png").write_bytes(encoded(written("3")))
    (tmp_path / "cells/3").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/round").symlink_to(tmp_path / "cells")
    assert [one.label for one in extra_data.load(tmp_path / "cells").samples] == [3]
    (tmp_path / "elsewhere/scan.pdf").write_bytes(b"%PDF")
    with pytest.raises(LabError, match=r"3/scan\.pdf: The file is not a picture"):
        extra_data.load(tmp_path / "cells")


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_read_takes_corrections_and_drawings_on_several_lines(tmp_path, indent):
    pixels = mnist.load("test").pixels[1].ravel().tolist()
    entries = [{"label": "7", "strokes": DIGITS["7"]}, {"label": "2", "pixels": pixels}]
    (tmp_path / "a.json").write_text("\n".join(json.dumps(entry, indent=indent) for entry in entries))
    results = read_files([tmp_path / "a.json"], model.load(model.locate("reader")))
    assert [result["text"] for result in results] == ["7", "2"]
    assert [one.label for one in extra_data.load(tmp_path / "a.json").samples] == [7, 2]


@pytest.mark.parametrize("changes", [{"epochs": 0.1}, {"epochs": 0.3, "plain_from": 0.5}, {"batch_size": 641}])
@pytest.mark.parametrize("seed", range(3))
def test_even_a_part_of_an_epoch_sees_every_correction(few_digits, changes, seed):
    chosen = recipe.load("mlp").changed({"epochs": 1, "batch_size": 16} | changes)
    doodles = extra_data.Source("mine", [extra_data.Sample(NOT_A_DIGIT, "", strokes.checked(HOUSE))], 0)
    mix = assemble(few_digits, chosen, [doodles])
    torch.manual_seed(seed)
    batches = Batches(Examples.on(torch.device("cpu"), mix.training)._replace(must_see=mix.must_see), chosen)
    assert any(NOT_A_DIGIT in labels for _, labels in batches.epoch())
