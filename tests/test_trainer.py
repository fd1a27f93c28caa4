"""The queue, with a real worker."""

import shutil
import subprocess

import psutil
import pytest

from core import paths, quota, recipe, runs
from core import trainer as trainer_module
from core.errors import LabError
from core.runs import STEPS, Run
from core.trainer import Trainer
from tests.conftest import eventually

BRIEF = recipe.load("mlp").changed({"epochs": 0.1})
ENDLESS = recipe.load("small").changed({"epochs": 50})


@pytest.fixture(scope="module")
def trainers():
    made = []
    yield made
    for trainer in made:
        trainer.close()


@pytest.fixture
def trainer(trainers, home):
    """One for all these tests, since each new worker takes seconds to load PyTorch."""
    if not trainers:
        trainers.append(Trainer())
        trainers[0].open()
    yield trainers[0]
    for run in trainers[0].queue():
        trainers[0].stop(run)
    eventually(lambda: not trainers[0].queue())


def ended(run, seconds=120):
    eventually(lambda: not Run.open(run.folder).active, seconds)
    return Run.open(run.folder).record


def test_the_queue_goes_on_after_every_kind_of_ending(trainer):
    stopped = trainer.submit("ann", ENDLESS, "cpu")
    psutil.Process(trainer.warm()._process.pid).kill()  # while it loads PyTorch, which must cost nobody a run
    assert trainer.submit("ann", ENDLESS, "cpu").id == stopped.id  # a double click
    never_started = trainer.submit("ann", ENDLESS.changed({"seed": 1}), "cpu")
    eventually(lambda: stopped.rows(STEPS))
    ahead, seconds = trainer.place(never_started)
    assert ahead == 1 and seconds > 30
    trainer.stop(never_started)
    trainer.stop(stopped)
    assert ended(stopped, 30).status == ended(never_started).status == "stopped"

    assert ended(trainer.submit("ann", BRIEF.changed({"optimiser.lr": 1e20}), "cpu")).status == "diverged"

    killed, after = trainer.submit("ann", ENDLESS, "cpu"), trainer.submit("ann", BRIEF, "auto")
    eventually(lambda: killed.rows(STEPS))
    psutil.Process(trainer.warm()._process.pid).kill()
    assert ended(killed).status == "killed"
    assert ended(after).status == "finished"


def test_a_long_run_blocks_nobody_else_and_stop_ends_only_its_own(trainer):
    long = trainer.submit("ann", ENDLESS, "cpu")
    eventually(lambda: long.rows(STEPS))
    other = trainer.submit("bob", ENDLESS, "cpu")
    eventually(lambda: other.rows(STEPS))
    after = trainer.submit("cy", BRIEF, "cpu")
    assert trainer.place(after).ahead == 2
    psutil.Process(trainer.warm()._process.pid).suspend()  # so that it cannot obey, and must be killed
    trainer.stop(long)
    eventually(lambda: Run.open(long.folder).record.status == "stopped", 30)
    assert Run.open(other.folder).record.status == "running"
    assert Run.open(other.folder).record.threads == max(Run.open(long.folder).record.threads // 2, 1)
    trainer.stop(other)
    assert ended(after).status == "finished"


def test_a_full_disk_fails_one_run_and_the_others_wait_for_room(trainer, home):
    home.mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=8m none "$0"', home], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        whole = trainer.submit("ann", BRIEF, "cpu")
        cut, waiting = (
            trainer.submit("ann", ENDLESS, "cpu"),
            trainer.submit("ann", BRIEF.changed({"name": "again"}), "cpu"),
        )
        eventually(lambda: cut.rows(STEPS))
        with pytest.raises(OSError, match="No space"):
            (home / "filler").write_bytes(bytes(9_000_000))
        with (cut.folder / STEPS).open("a") as steps:  # to the end of its block, so that the next row needs room
            steps.write("\n" * (-steps.tell() % 4096))
        assert (ended(cut).status, "No space left" in ended(cut).message) == ("failed", True)
        with pytest.raises(LabError, match="disk is full"):
            trainer.submit("dee", BRIEF, "cpu")
        assert Run.open(waiting.folder).record.status == "waiting"
        (home / "filler").unlink()
        assert ended(waiting).test_accuracy == ended(whole).test_accuracy > 0.5
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


def test_a_run_far_past_its_estimate_is_stopped_and_a_vanished_one_is_passed_over(trainer, monkeypatch):
    monkeypatch.setattr(trainer_module, "OVERRUN", 1 / 60 / quota.Limits().minutes)  # one second
    slow, vanished = trainer.submit("ann", ENDLESS, "cpu"), trainer.submit("ann", BRIEF, "cpu")
    shutil.rmtree(vanished.folder)
    assert "times the limit of 30 estimated minutes" in ended(slow).message
    monkeypatch.setattr(trainer_module, "OVERRUN", 2)
    assert ended(trainer.submit("cy", BRIEF, "cpu")).status == "finished"


def test_a_stop_reads_as_one_from_the_moment_of_the_kill(tmp_path):
    run = Run.create(tmp_path / "run", BRIEF, "cpu")
    run.update(status="running")  # and nobody holds its lock
    assert Run.open(run.folder).record.status == "killed"
    run.ask_to_stop("It took too long.")
    record = Run.open(run.folder).record
    assert (record.status, record.message) == ("stopped", "It took too long.")


def test_a_half_written_row_is_left_out(tmp_path):
    run = Run.create(tmp_path / "run", BRIEF, "cpu")
    (run.folder / STEPS).write_text("step,epoch,loss,seconds\n1,0,2.5,0\n2,0,2.")
    assert run.rows(STEPS) == [{"step": 1, "epoch": 0, "loss": 2.5, "seconds": 0}]


@pytest.mark.parametrize("name", ["..", "../models/small", "*", "", "small/", "a" * 5000])
def test_a_name_from_a_link_is_never_a_path(name):
    Run.create(runs.new_folder("ann"), BRIEF, "cpu")
    assert paths.find_run_folder(name) is None
