"""The server's one queue of runs, and the thread that feeds them to the worker."""

import statistics
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from core import estimate, quota, runs
from core.errors import LabError
from core.recipe import Recipe
from core.runs import STEPS, Device, Run
from core.turns import Ticket, Turns
from core.worker import Worker

STOP_GRACE_SECONDS = 0.5  # a worker that has not stopped by itself by then is killed
OVERRUN = 2  # times the limit on a run's estimated time, after which it is stopped
MAX_TRIES = 3  # to hand a run to a worker that dies before it starts
PACES = (0.1, 3)


class Place(NamedTuple):
    ahead: int  # runs, the one in training included
    seconds: float


class Trainer:
    """Trains one run at a time, on a thread of its own, so that a run outlives the page that asked for it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._turns = Turns()
        self._worker: Worker | None = None
        self._why_killed = ""
        self._paces: deque[float] = deque([1], maxlen=9)  # real time over estimated time, of the latest runs
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="trainer", daemon=True)

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._kill("The server was shut down during this run.")
            self._changed.notify_all()
        self._thread.join(2)

    @property
    def ready(self) -> bool:
        """Whether PyTorch is loaded, so that a run starts at once."""
        return bool(self._worker and self._worker.ready and self._worker.alive)

    @property
    def crowded(self) -> bool:
        return len(self._turns.waiting) > 1

    def warm(self) -> Worker:
        with self._changed:
            if not self._worker or not (self._worker.alive or self._closed):
                self._worker = Worker()
                self._changed.notify_all()
            return self._worker

    def seconds_for(self, recipe: Recipe) -> float:
        """At this machine's recent pace."""
        with self._changed:
            return estimate.seconds(recipe) * statistics.median(self._paces)

    def queue(self) -> list[Run]:
        with self._changed:
            return [ticket.run for ticket in self._turns]

    def place(self, run: Run) -> Place:
        with self._changed:
            ahead, current = self._turns.ahead_of(run), self._turns.current
        return Place(len(ahead), sum(_seconds_left(one) if one is current else one.seconds for one in ahead))

    def submit(self, visitor: str, recipe: Recipe, device: Device) -> Run:
        """Raises LabError past a limit."""
        quota.check_recipe(recipe, seconds := self.seconds_for(recipe))
        with self._changed:
            for run in self.queue():
                if (run.visitor, run.recipe, run.record.device) == (visitor, recipe, device) and _is_active(run):
                    return run  # a double click
            quota.check_share(visitor, recipe, seconds, self._turns.waiting)
            run = Run.create(runs.new_folder(visitor), recipe, device)
            self._turns.add(run, seconds)
            self._changed.notify_all()
        return run

    def stop(self, run: Run, why: str = runs.STOPPED) -> None:
        with self._changed, suppress(OSError):
            if self._turns.remove(run):
                run.end("stopped", "Stopped before it started.")
            else:
                _later(STOP_GRACE_SECONDS, self._kill_if_training, run, why)
                (run.folder / runs.STOP).touch()

    def _kill_if_training(self, run: Run, why: str) -> None:
        with self._changed:
            if self._turns.current and self._turns.current.run.id == run.id:
                self._kill(why)

    def _kill(self, why: str) -> None:
        self._why_killed = why
        if self._worker:
            self._worker.kill()

    def _has_work(self) -> bool:
        starting = self._worker and self._worker.alive and not self._worker.ready
        return bool(self._closed or starting or self._can_start())

    def _can_start(self) -> bool:
        """On a full disk the runs wait, instead of failing one after another."""
        return bool(self._turns.waiting) and quota.has_room_for(self._turns.waiting[0].run.recipe)

    def _resume(self) -> None:
        left = [run for run in reversed(runs.stored("*")) if run.active and run.visitor != runs.COMMAND_LINE]
        with self._changed:
            for run in left:
                if run.id not in {queued.id for queued in self.queue()}:
                    self._turns.add(run, self.seconds_for(run.recipe))

    def _serve(self) -> None:
        self._resume()
        while True:
            with self._changed:
                if not self._changed.wait_for(self._has_work, timeout=1):  # nothing announces freed disk space
                    continue
                if self._closed:
                    return
                worker = self.warm()
            if not worker.ready:
                worker.wait()
            with self._changed:
                if self._closed or not self._can_start():
                    continue
                ticket, self._why_killed = self._turns.start_next(), ""
            self._train(worker, ticket)

    def _train(self, worker: Worker, ticket: Ticket) -> None:
        minutes = quota.Limits().minutes
        with suppress(LabError):
            minutes = quota.limits().minutes
        why = f"Stopped after {OVERRUN} times the limit of {minutes} estimated minutes for a run."
        watchdog = _later(min(OVERRUN * minutes * 60, threading.TIMEOUT_MAX), self._kill_if_training, ticket.run, why)
        worker.train(ticket.run)
        watchdog.cancel()
        with self._changed:
            self._turns.current = None
            with suppress(LabError, OSError):  # the queue must go on, whatever became of this folder
                self._settle(ticket, Run.open(ticket.run.folder))

    def _settle(self, ticket: Ticket, run: Run) -> None:
        """Record what the worker could not."""
        status = run.record.status
        ticket.tries += 1
        if run.finished and (expected := estimate.seconds(run.recipe)) > 1:
            self._paces.append(min(max(run.wall_seconds / expected, PACES[0]), PACES[1]))
        elif status in ("waiting", "killed") and self._why_killed:
            run.end("stopped", self._why_killed)
        elif status == "killed":
            run.end("killed", runs.KILLED)
        elif status == "waiting" and ticket.tries < MAX_TRIES:
            self._turns.waiting.insert(0, ticket)
        elif status == "waiting":
            run.end("failed", "The training process could not start. The server's terminal says why.")


def _later(seconds: float, action: Callable[..., None], *arguments: object) -> threading.Timer:
    timer = threading.Timer(seconds, action, arguments)
    timer.daemon = True
    timer.start()
    return timer


def _is_active(run: Run) -> bool:
    with suppress(LabError):
        return Run.open(run.folder).active
    return False


def _seconds_left(ticket: Ticket) -> float:
    with suppress(LabError):
        run = Run.open(ticket.run.folder)
        if (steps := run.rows(STEPS)) and (left := run.seconds_left(steps[-1]["epoch"])) is not None:
            return left
    return ticket.seconds


trainer = Trainer()
