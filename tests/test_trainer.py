"""The queue, with a real worker."""

import psutil
import pytest

from core import paths, recipe, runs
from core.runs import STEPS, Run
from core.trainer import Trainer
from tests.conftest import eventually

BRIEF = recipe.load("mlp").changed({"epochs": 0.1})
ENDLESS = recipe.load("small").changed({"epochs": 100})


@pytest.fixture
def trainer():
    trainer = Trainer()
    trainer.open()
    yield trainer
    trainer.close()


def ended(run, seconds=60):
    eventually(lambda: not Run.open(run.folder).active, seconds)
    return Run.open(run.folder).record


def test_the_queue_goes_on_after_every_kind_of_ending(trainer):
    stopped = trainer.submit("ann", ENDLESS, "cpu")
    assert trainer.submit("ann", ENDLESS, "cpu").id == stopped.id  # a double click
    never_started = trainer.submit("bob", ENDLESS, "cpu")
    trainer.stop(never_started)
    eventually(lambda: stopped.rows(STEPS))
    trainer.stop(stopped)
    assert ended(stopped, 5).status == ended(never_started).status == "stopped"

    assert ended(trainer.submit("ann", BRIEF.changed({"optimiser.lr": 1e20}), "cpu")).status == "diverged"

    killed, after = trainer.submit("ann", ENDLESS, "cpu"), trainer.submit("bob", BRIEF, "auto")
    eventually(lambda: killed.rows(STEPS))
    psutil.Process(trainer.warm()._process.pid).kill()
    assert ended(killed).status == "killed"
    assert ended(after).status == "finished"
    assert [run.id for run in runs.stored("bob")] == [after.id, never_started.id]


def test_stop_ends_a_worker_that_does_not_answer(trainer):
    run = trainer.submit("ann", ENDLESS, "cpu")
    eventually(lambda: run.rows(STEPS))
    psutil.Process(trainer.warm()._process.pid).suspend()
    trainer.stop(run)
    eventually(lambda: Run.open(run.folder).record.status == "stopped", 5)


def test_a_half_written_row_is_left_out(tmp_path):
    run = Run.create(tmp_path / "run", BRIEF, "cpu")
    (run.folder / STEPS).write_text("step,loss\n1,2.5\n2,2.")
    assert run.rows(STEPS) == [{"step": 1, "loss": 2.5}]


@pytest.mark.parametrize("name", ["..", "../models/small", "*", "", "small/", "a" * 5000])
def test_a_name_from_a_link_is_never_a_path(name):
    Run.create(runs.new_folder("ann"), BRIEF, "cpu")
    assert paths.find_run_folder(name) is None
