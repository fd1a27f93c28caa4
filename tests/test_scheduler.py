"""The queue, with a real worker."""

import re
import shutil
import subprocess
import time

import psutil
import pytest

from core import paths
from core.errors import LabError
from core.recipes import recipe
from core.runs import store
from core.runs.run import BY_OWNER, STEPS, Run
from core.server import estimate, quota
from core.server import scheduler as scheduler_module
from core.server.scheduler import Scheduler
from tests.conftest import eventually
from training.jobs import budget

BRIEF = recipe.load("mlp").changed({"epochs": 0.1})
ENDLESS = recipe.load("small").changed({"epochs": 50})


@pytest.fixture(scope="module")
def schedulers():
    made = []
    yield made
    for scheduler in made:
        scheduler.close()


@pytest.fixture
def scheduler(schedulers, home):
    """One for all these tests, since each new worker takes seconds to load PyTorch."""
    if not schedulers:
        schedulers.append(Scheduler())
        schedulers[0].open()
    yield schedulers[0]
    for run in schedulers[0].queue():
        schedulers[0].stop(run)
    eventually(lambda: not schedulers[0].queue())


def worker_of(scheduler, run):
    (lane,) = [lane for lane in scheduler._lanes if lane.ticket and lane.ticket.run.id == run.id]
    return psutil.Process(lane.worker._process.pid)


def ended(run, seconds=120):
    eventually(lambda: not Run.open(run.folder).active, seconds)
    return Run.open(run.folder).record


def test_the_queue_goes_on_after_every_kind_of_ending(scheduler):
    stopped = scheduler.submit("ann", ENDLESS, "cpu")
    scheduler.warm()
    scheduler._lanes[0].worker.kill()  # while it loads PyTorch, which must cost nobody a run
    assert scheduler.submit("ann", ENDLESS, "cpu").id == stopped.id  # a double click
    never_started = scheduler.submit("ann", ENDLESS.changed({"seed": 1}), "cpu")
    eventually(lambda: stopped.rows(STEPS))
    ahead, seconds = scheduler.place(never_started)
    assert ahead == 1 and seconds > 30
    scheduler.stop(never_started)
    scheduler.stop(stopped)
    assert ended(stopped, 30).status == ended(never_started).status == "stopped"

    assert ended(scheduler.submit("ann", BRIEF.changed({"optimiser.lr": 1e20}), "cpu")).status == "diverged"

    killed = scheduler.submit("ann", ENDLESS, "cpu")
    eventually(lambda: killed.rows(STEPS))
    worker_of(scheduler, killed).kill()
    after = scheduler.submit("ann", BRIEF, "auto")
    assert ended(killed).status == "killed"
    assert ended(after).status == "finished"


def test_a_long_run_blocks_nobody_else_and_stop_ends_only_its_own(scheduler):
    long = scheduler.submit("ann", ENDLESS, "cpu")
    eventually(lambda: long.rows(STEPS))
    other = scheduler.submit("bob", ENDLESS, "cpu")
    eventually(lambda: other.rows(STEPS))
    third = scheduler.submit("dee", ENDLESS, "cpu")
    assert scheduler.place(third).ahead == 2
    scheduler.stop(third)
    assert ended(scheduler.submit("cy", BRIEF, "cpu")).status == "finished"
    worker_of(scheduler, long).suspend()  # so that it cannot obey, and must be killed
    scheduler.stop(long)
    eventually(lambda: Run.open(long.folder).record.status == "stopped", 30)
    assert Run.open(other.folder).record.status == "running"
    assert Run.open(other.folder).record.threads == max(Run.open(long.folder).record.threads // 2, 1)
    scheduler.stop_all(BY_OWNER)
    assert ended(other).message == BY_OWNER


def test_a_full_disk_fails_one_run_and_the_others_wait_for_room(scheduler, home):
    home.mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=16m none "$0"', home], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        assert ended(scheduler.submit("ann", BRIEF, "cpu")).status == "finished"
        cut, waiting = (scheduler.submit("ann", ENDLESS.changed({"seed": seed}), "cpu") for seed in (0, 1))
        eventually(lambda: cut.rows(STEPS))
        with pytest.raises(OSError, match="No space"):
            (home / "filler").write_bytes(bytes(17_000_000))
        with (cut.folder / STEPS).open("a") as steps:  # to the end of its block, so that the next row needs room
            steps.write("\n" * (-steps.tell() % 4096))
        assert (ended(cut).status, "No space left" in ended(cut).message) == ("failed", True)
        with pytest.raises(LabError, match="disk is full"):
            scheduler.submit("dee", BRIEF, "cpu")
        assert Run.open(waiting.folder).record.status == "waiting"
        (home / "filler").unlink()
        eventually(lambda: waiting.rows(STEPS))
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


def test_a_run_far_past_its_estimate_is_stopped_at_once_and_a_vanished_one_is_passed_over(scheduler, monkeypatch):
    monkeypatch.setattr(estimate, "seconds", lambda recipe: 1)
    slow = scheduler.submit("ann", ENDLESS.changed({"epochs": 1000}), "cpu")
    quota.save({"minutes": 1})
    shutil.rmtree(scheduler.submit("ann", BRIEF, "cpu").folder)
    assert re.search(r"first steps show .* about \d+ minutes.* limit of 1 ", ended(slow).message)
    assert ended(scheduler.submit("cy", BRIEF, "cpu")).status == "finished"


def test_a_run_that_only_seemed_short_moves_to_a_long_lane(scheduler, monkeypatch):
    monkeypatch.setattr(estimate, "seconds", lambda recipe: 1)
    slow = scheduler.submit("ann", ENDLESS, "cpu")
    eventually(lambda: any(ticket.is_long for ticket in scheduler._queue.running) and slow.rows(STEPS))
    assert [row["step"] for row in slow.rows(STEPS)].count(1) == 1


def test_waiting_for_the_cpu_costs_a_run_nothing(monkeypatch):
    monkeypatch.setattr(budget, "JUDGED_AFTER_SECONDS", 0.02)
    allowed = budget.Budget(0.5, share_of_cores=1)
    for step in range(1, 6):  # of 20, at 0.01 s of work and 0.1 s of waiting each
        start = time.thread_time()
        while time.thread_time() < start + 0.01:
            pass
        time.sleep(0.1)
        allowed.check(step / 20, time.thread_time())
    assert allowed._judged and allowed.overrun is None


def test_a_lane_outlives_a_worker_that_cannot_be_made(monkeypatch):
    def no_more_processes():
        raise BlockingIOError

    monkeypatch.setattr(scheduler_module, "Worker", no_more_processes)
    (broken := Scheduler()).open()
    broken.warm()
    for seed in (0, 1):
        assert "could not start" in ended(broken.submit("ann", BRIEF.changed({"seed": seed}), "cpu")).message
    assert all(thread.is_alive() for thread in broken._threads)
    broken.close()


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
    Run.create(store.new_folder("ann"), BRIEF, "cpu")
    assert paths.find_run_folder(name) is None
