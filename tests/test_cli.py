import json
import signal
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

from core import mnist, paths
from core.errors import LabError
from core.models import model
from core.recipes import recipe
from core.runs import moments
from core.runs.run import FILES, LOG, STEPS, Run
from tests.conftest import command_line, eventually
from tests.driving import SEVEN


@pytest.mark.slow
def test_a_short_real_training(tmp_path):
    done = command_line("train", "classic-fixed", "--epochs", 1, "--device", "cpu", "--out", tmp_path / "run")
    assert done.returncode == 0 and "epoch    1" in done.stdout
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert (record["format"], record["status"], record["parameters"], record["seed"]) == (2, "finished", 21_840, 0)
    assert 0.94 < record["test_accuracy"] == model.load(tmp_path / "run/model.onnx").accuracy(mnist.load("test"))
    header = (tmp_path / "run" / LOG).read_text().splitlines()[0]
    assert header == "epoch,train_loss,train_accuracy,test_loss,test_cross_entropy,test_accuracy,lr,seconds"

    assert recipe.load(str(tmp_path / "run/recipe.toml")) == Run.open(tmp_path / "run").recipe

    before = {file: file.read_bytes() for file in (tmp_path / "run").iterdir()}
    again = command_line("train", "mlp", "--out", tmp_path / "run")
    assert again.returncode == 1 and "holds a finished run" in again.stderr
    assert before == {file: file.read_bytes() for file in (tmp_path / "run").iterdir()}


@pytest.mark.parametrize("name", FILES)
def test_a_new_run_never_replaces_somebodys_own_file(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(LabError, match=name):
        Run.create(tmp_path, recipe.load("mlp"), "cpu")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.slow
def test_ctrl_c_leaves_a_readable_stopped_run(tmp_path):
    command = [sys.executable, paths.ROOT / "cli.py", "train", "small", "--out", tmp_path]
    # A shell's background job would inherit an ignored Ctrl-C.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        eventually(lambda: (tmp_path / STEPS).exists() and (tmp_path / STEPS).stat().st_size)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    run = Run.open(tmp_path)
    assert (
        run.record.status == "stopped" and run.rows(STEPS) and moments.read(tmp_path)[1] and not run.model_path.exists()
    )


def test_bad_arguments_get_a_message():
    assert "epochs: input should be greater than 0" in command_line("train", "classic", "--epochs", 0).stderr
    assert "neither a preset" in command_line("train", "clasic").stderr
    assert "not a shipped model" in command_line("read", "a.png", "--model", "nothing").stderr


def test_a_file_that_is_not_a_digit_model_gets_a_message():
    assert "Expected one input of 28" in command_line("read", "a.png", "--model", paths.INK_GRAPH).stderr
    assert "not a readable ONNX model" in command_line("read", "a.png", "--model", __file__).stderr


def test_read_goes_on_past_bad_input(tmp_path):
    (tmp_path / "pen.jsonl").write_text(f'{json.dumps({"strokes": SEVEN})}\n{{oops\n\n{{"strokes": []}}\n')
    transparent = Image.new("RGBA", (400, 300))
    ImageDraw.Draw(transparent).line(SEVEN[0], "black", 18)
    transparent.save(tmp_path / "transparent.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # the viewer must turn it clockwise
    on_paper = Image.alpha_composite(Image.new("RGBA", (400, 300), "white"), transparent)
    on_paper.convert("RGB").rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    (tmp_path / "words.png").write_text("not a picture")

    (tmp_path / "empty.jsonl").touch()
    files = ["pen.jsonl", "empty.jsonl", "missing.png", "words.png", "transparent.png", "turned.jpg"]
    done = command_line("read", *files, "--json", cwd=tmp_path)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [(result["source"], result["status"], result["text"]) for result in results] == [
        ("pen.jsonl:1", "ok", "7"),
        ("pen.jsonl:2", "error", ""),
        ("pen.jsonl:4", "blank", ""),
        ("empty.jsonl", "error", ""),
        ("missing.png", "error", ""),
        ("words.png", "error", ""),
        ("transparent.png", "ok", "7"),
        ("turned.jpg", "ok", "7"),
    ]
    assert "Line 2" in results[1]["message"]
