"""`watch`, on scripts in many styles, each fault beside its sound twin."""

import json
import signal
import subprocess
import sys

import nbclient
import nbformat
import pytest
import torch

import digitlab
from core import paths
from core.runs import moments
from core.runs.run import STEPS, Run
from tests.conftest import eventually
from tests.handwriting import strokes_of
from tests.pages import open_page, words
from tests.scripts import CASES, source
from training.watch.script import passes, progress

SYMPTOMS = {"at-chance", "dead-units", "diverged", "lost-class"}


def watched(text):
    with digitlab.watch() as watch:
        exec(compile(text, "train.py", "exec"), names := {})
    assert not watch._report.fault
    return watch, names


def without_export(monkeypatch):
    def refuse(*_):
        raise digitlab.LabError("not wanted")

    monkeypatch.setattr("training.watch.script.to_onnx.export", refuse)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[1]}")
def test_each_fault_is_named_first_and_a_sound_script_passes_in_silence(case, monkeypatch):
    name, fault, *edits = case
    without_export(monkeypatch)
    found = watched(source(name, *edits))[0].findings
    assert [one.name for one in found[:1]] == ([fault] if fault else [])
    assert {one.name for one in found[1:]} <= SYMPTOMS and all(one.file == "train.py" for one in found)


def test_a_finding_points_at_its_line():
    text = source("class", ("log_softmax", "softmax"), ("nll_loss", "cross_entropy"))
    finding = watched(text)[0].findings[0]
    assert "F.softmax" in text.splitlines()[finding.line - 1] and "1.461" in finding.text


@pytest.mark.parametrize("name", ["class", "sequential"])
def test_the_results_are_the_same_to_the_bit_and_the_model_can_be_drawn_for(name):
    hooked = [torch.nn.Module.__call__, torch.autograd.backward, torch.batch_norm, torch._VF.dropout]
    exec(source(name), plain := {})
    random_state = torch.get_rng_state()
    watch, names = watched(source(name))
    torch.testing.assert_close(names["model"].state_dict(), plain["model"].state_dict(), atol=0, rtol=0)
    assert torch.equal(random_state, torch.get_rng_state()) and not torch.is_anomaly_enabled()
    assert hooked == [torch.nn.Module.__call__, torch.autograd.backward, torch.batch_norm, torch._VF.dropout]
    assert watch.run.test_accuracy > 0.8 and digitlab.read(strokes_of("3"), watch.run).text == "3"
    opening, kept = moments.read(watch.run.folder)
    assert len(kept) > 10 and len(opening.layers) == len(kept[-1].health) and kept[-1].health[0].stuck is not None
    accuracy = f"{100 * watch.run.test_accuracy:.2f}"
    assert accuracy in words(open_page("train", run=watch.run.id))
    assert accuracy in words(open_page("compare", runs=f"{watch.run.id},starter,mlp"))
    assert accuracy in words(open_page("inside", model=watch.run.id))


def test_a_model_of_other_data_keeps_its_run_and_says_why_there_is_no_export():
    run = watched(source("tabular"))[0].run
    assert run.finished and "shape [5]" in run.record.message and run.rows(STEPS)
    assert "no model to draw for" in words(open_page("train", run=run.id))
    assert not open_page("compare", runs=f"{run.id},mlp").warning


def test_a_fault_of_ours_never_stops_the_script(monkeypatch, capsys):
    monkeypatch.setattr(progress.Progress, "after_backward", lambda *_: 1 / 0)
    with digitlab.watch():
        exec(source("tabular"), names := {})
    assert names["epoch"] == 119 and "at a fault of ours" in capsys.readouterr().err


def test_memory_does_not_grow_with_the_steps(monkeypatch):
    without_export(monkeypatch)
    monkeypatch.setattr(passes, "MAX_TRAINED", 500)
    watch, names = watched(source("class"))
    assert len(watch._models[names["model"]]._trained) < 600 and not watch._models[names["model"]]._undecided


@pytest.mark.slow
def test_the_command_keeps_a_scripts_arguments_output_traceback_and_own_modules(tmp_path):
    (tmp_path / "training.py").write_text("GREETING = 'mine'")
    start = "import os, sys, training\nos.environ['OMP_NUM_THREADS'] = '1'\n"
    end = "print(training.GREETING, sys.argv, __name__, torch.get_num_threads())\nmodel(torch.zeros(1, 3))"
    (tmp_path / "train.py").write_text(start + source("tabular", ("optimiser.zero_grad(); ", "")) + end)
    plain, ours = (
        subprocess.run([sys.executable, *words, "train.py", "--out", "x"], cwd=tmp_path, capture_output=True, text=True)
        for words in ([], [paths.ROOT / "cli.py", "watch", "--out", "run"])
    )
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout) and "mine" in plain.stdout
    assert plain.stderr in ours.stderr and "train.py:" in ours.stderr
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert record["status"] == "failed" and record["findings"][0].keys() == {"name", "text", "file", "line"}


@pytest.mark.slow
def test_ctrl_c_leaves_a_readable_run(tmp_path):
    (tmp_path / "train.py").write_text(source("tabular", ("range(120)", "range(10**7)")))
    command = [sys.executable, paths.ROOT / "cli.py", "watch", "--out", tmp_path / "run", tmp_path / "train.py"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        eventually((tmp_path / "run" / STEPS).exists)
        assert Run.open(tmp_path / "run").record.status == "running"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert Run.open(tmp_path / "run").record.status == "stopped"


@pytest.mark.slow
def test_the_example_notebook_and_a_run_in_it():
    notebook = nbformat.read(paths.ROOT / "docs/watch.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("digitlab.train('mlp', epochs=0.1)"))
    nbclient.NotebookClient(notebook, timeout=120).execute(cwd=str(paths.ROOT))
    assert notebook.cells[3].outputs[0].data["text/plain"] == "['softmax-twice']"
    assert "vega" in notebook.cells[-1].outputs[-1].data["text/html"]


@pytest.mark.parametrize("name", ["class", "by hand"])
def test_steps_that_there_is_no_time_for_are_still_counted(name, monkeypatch):
    without_export(monkeypatch)
    monkeypatch.setattr("training.watch.script.session.FREE_SECONDS", 0)
    monkeypatch.setattr("training.watch.script.updates.FOLLOWED_FOR", 5)
    watch, _ = watched(source(name))
    assert watch._progress.steps == 120 > len(watch._progress._recent) and not watch.findings
