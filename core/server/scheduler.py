"""The server's one queue of runs, and the threads that feed them to the workers."""

import math
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from core.errors import LabError
from core.recipes.recipe import Recipe
from core.runs import store
from core.runs.run import STEPS, Device, Run, why_stopped
from core.server import quota
from core.server.fair_queue import LANES, LANES_OF_A_KIND, SHORT_SECONDS, FairQueue, Place, Ticket
from core.server.pace import Pace
from core.server.worker import Worker

STOP_GRACE_SECONDS = 0.5  # a worker that has not stopped by itself by then is killed
OVERRUN = 2  # times a limit on estimated time, which a run's first steps must not point beyond
MAX_TRIES = 3  # to hand a run to a worker that dies before it starts
A_CLASS = 4  # visitors
PLACES_SECONDS = 0.5


@dataclass
class Lane:
    worker: Worker | None = None
    ticket: Ticket | None = None

    def kill(self, why: str) -> None:
        if self.ticket:
            self.ticket.run.ask_to_stop(why)
        if self.worker:
            self.worker.kill()


class Scheduler:
    """Trains on threads of its own, so that a run outlives the page that asked for it.

    A visitor who is alone gets every core. With others there, runs train side by side on half the cores each,
    which gets more done than one run whose threads wait for each other.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue = FairQueue()
        self._lanes = [Lane() for _ in range(LANES)]
        self._pace = Pace()
        self._closed = False
        self._state: tuple[object, ...] = ()
        self._places: dict[str, Place] = {}
        self._threads = [threading.Thread(target=self._serve, args=(lane,), daemon=True) for lane in self._lanes]

    def open(self) -> None:
        for thread in (threading.Thread(target=self._resume, daemon=True), *self._threads):
            thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for lane in self._lanes:
                lane.kill("The server was shut down during this run.")
            self._changed.notify_all()
        for thread in self._threads:
            thread.join(2)

    @property
    def ready(self) -> bool:
        """Whether no worker is still loading PyTorch."""
        return all(lane.worker.ready or not lane.worker.alive for lane in self._lanes if lane.worker)

    @property
    def devices(self) -> list[str]:
        """What PyTorch can train on here, once a worker has said."""
        return next((lane.worker.devices for lane in self._lanes if lane.worker and lane.worker.devices), [])

    @property
    def crowded(self) -> bool:
        return len(self._queue.running) > 1

    def warm(self) -> None:
        """Have a worker ready for the next short run."""
        with self._changed, suppress(OSError):  # which that run will report
            self._worker_of(next(lane for lane in self._lanes if not (lane.ticket and lane.ticket.is_long)))

    def _worker_of(self, lane: Lane) -> Worker:
        if not lane.worker or not (lane.worker.alive or self._closed):
            lane.worker = Worker()
            self._changed.notify_all()
        return lane.worker

    def seconds_for(self, recipe: Recipe) -> float:
        """The recipe's estimated time, at this machine's recent pace."""
        with self._changed:
            return self._pace.seconds_for(recipe)

    def _visitors(self) -> int:
        return len({ticket.run.visitor for ticket in self._queue})

    @property
    def is_timing_a_crowd(self) -> bool:
        """Whether a wait would be a guess, which the next few short runs will put right."""
        with self._changed:
            has_short_runs = any(not ticket.is_long for ticket in self._queue.running)
            return has_short_runs and not self._pace.is_known(self._visitors())

    def queue(self) -> list[Run]:
        with self._changed:
            return [ticket.run for ticket in self._queue]

    def place(self, run: Run) -> Place:
        with self._changed:
            # Every waiting page asks, so one answer serves them all for a moment.
            state = (int(time.monotonic() / PLACES_SECONDS), *self._queue, len(self._queue.running))
            if state != self._state:
                slowdown = self._pace.slowdown(self._visitors())
                self._state, self._places = state, self._queue.places(partial(_seconds_left, slowdown), slowdown)
            return self._places.get(run.id, Place(0, 0))

    def submit(self, visitor: str, recipe: Recipe, device: Device) -> Run:
        return self.submit_all(visitor, {recipe: ""}, device)[0]

    def submit_all(self, visitor: str, recipes: Mapping[Recipe, str], device: Device, challenge: str = "") -> list[Run]:
        """Each recipe comes with its run's title. Past a limit it raises LabError, and starts none of them."""
        seconds = {recipe: self.seconds_for(recipe) for recipe in recipes}
        for recipe in recipes:
            quota.check_recipe(recipe, seconds[recipe])
        with self._changed:
            alike = (run for run in self.queue() if (run.visitor, run.record.device) == (visitor, device))
            runs = {run.recipe: run for run in alike if run.record.challenge == challenge and _is_active(run)}
            if new := {recipe: seconds[recipe] for recipe in recipes if recipe not in runs}:  # none, in a double click
                store.delete_empty(visitor)
                quota.check_share(visitor, new, self._queue.waiting)
            for recipe in new:
                runs[recipe] = Run.create(store.new_folder(visitor), recipe, device, recipes[recipe], challenge)
                self._queue.add(runs[recipe], new[recipe])
                self._changed.notify_all()
        return [runs[recipe] for recipe in recipes]

    def stop(self, run: Run, why: str = "") -> None:
        with self._changed, suppress(OSError):
            abandoned = run.visitor == store.COMMAND_LINE and run.record.status == "waiting"
            if self._queue.remove(run) or abandoned:
                run.end("stopped", why or "Stopped before it started.")
            else:
                timer = threading.Timer(STOP_GRACE_SECONDS, self._kill_if_training, (run, why))
                timer.daemon = True
                timer.start()
                run.ask_to_stop(why)

    def stop_all(self, why: str) -> None:
        with self._changed:
            for run in reversed(self.queue()):
                self.stop(run, why)

    def _kill_if_training(self, run: Run, why: str) -> None:
        with self._changed:
            for lane in self._lanes:
                if lane.ticket and lane.ticket.run.id == run.id:
                    lane.kill(why)

    def _next_for(self, lane: Lane) -> Ticket | None:
        """A lane opens only when those before it are taken. On a full disk the runs wait, instead of all failing."""
        earlier = takewhile(lambda other: other is not lane, self._lanes)
        ticket = self._queue.next() if all(other.ticket for other in earlier) else None
        return ticket if ticket and quota.has_room_for(ticket.run.recipe) else None

    def _has_work(self, lane: Lane) -> bool:
        starting = lane.worker and lane.worker.alive and not lane.worker.ready
        return bool(self._closed or starting or self._next_for(lane))

    def _resume(self) -> None:
        left = [run for run in reversed(store.stored("*")) if run.active and run.visitor != store.COMMAND_LINE]
        with self._changed:
            for run in left:
                if run.id not in {queued.id for queued in self.queue()} and _is_active(run):
                    self._queue.add(run, self.seconds_for(run.recipe))
            self._changed.notify_all()

    def _serve(self, lane: Lane) -> None:
        while not self._closed:
            with self._changed:
                if not self._changed.wait_for(lambda: self._has_work(lane), 1):  # nothing announces freed disk space
                    continue
            try:
                self._take_a_turn(lane)
            except Exception:  # the lane must outlive any fault, or its queue would wait for ever
                traceback.print_exc()
                with self._changed:
                    if ticket := lane.ticket or self._start_next(lane):
                        self._settle(lane, ticket)

    def _start_next(self, lane: Lane) -> Ticket | None:
        lane.ticket = None if self._closed else self._next_for(lane)
        if lane.ticket:
            self._queue.start(lane.ticket)
            self._changed.notify_all()
        return lane.ticket

    def _take_a_turn(self, lane: Lane) -> None:
        with self._changed:
            if self._closed:
                return
            worker = self._worker_of(lane)
        if not worker.ready:
            worker.wait()
        with self._changed:
            if not (ticket := self._start_next(lane)):
                return
            ticket.is_sharing = self.crowded or any(other.run.visitor != ticket.run.visitor for other in self._queue)
            # A class's pens come before its runs. Any other run must hold its own against other programs.
            with_short_runs = {other.run.visitor for other in self._queue if not other.is_long}
            in_a_class = not ticket.is_long and len(with_short_runs) >= A_CLASS
        cost = worker.train(ticket.run, LANES_OF_A_KIND if ticket.is_sharing else 1, _budget(ticket), in_a_class)
        with self._changed:
            if cost:
                ticket.seconds, ticket.measured = cost, True
            self._settle(lane, ticket)

    def _settle(self, lane: Lane, ticket: Ticket) -> None:
        self._queue.running.remove(ticket)
        lane.ticket = None
        ticket.tries += 1
        with suppress(LabError, OSError):  # the queue must go on, whatever became of this folder
            self._record_the_end(ticket, Run.open(ticket.run.folder))
        self._changed.notify_all()

    def _record_the_end(self, ticket: Ticket, run: Run) -> None:
        """Record what the worker could not. A run that has come back waiting may get another turn."""
        status = run.record.status
        if run.finished:
            self._pace.note(run.recipe, run.wall_seconds, ticket.is_sharing)
        elif status in ("stopped", "killed") and not run.record.ended:
            run.end(status, run.record.message)
        elif status == "waiting" and (why := why_stopped(run.folder) or _too_costly(ticket)):
            run.end("stopped", why)
        elif status == "waiting" and ticket.tries < MAX_TRIES:
            self._queue.waiting.insert(0, ticket)
        elif status == "waiting":
            run.end("failed", "The training process could not start. The server's terminal says why.")


def _minutes_allowed() -> int:
    with suppress(LabError):
        return quota.limits().minutes
    return quota.Limits().minutes


def _budget(ticket: Ticket) -> float:
    """The CPU seconds for which a run may keep its kind of lane."""
    if ticket.measured:
        return math.inf
    return OVERRUN * (60 * _minutes_allowed() if ticket.is_long else SHORT_SECONDS)


def _too_costly(ticket: Ticket) -> str:
    """Why the run may not go on, or empty."""
    if not ticket.measured or ticket.seconds <= OVERRUN * 60 * (minutes := _minutes_allowed()):
        return ""
    return (
        f"Its first steps show that it would take about {ticket.seconds / 60:,.0f} minutes, far more than estimated "
        f"and over the limit of {minutes} for a run. Use fewer epochs, less data or smaller kernels."
    )


def _is_active(run: Run) -> bool:
    with suppress(LabError):
        return Run.open(run.folder).active
    return False


def _seconds_left(slowdown: float, ticket: Ticket) -> float:
    with suppress(LabError):
        run = Run.open(ticket.run.folder)
        if (steps := run.rows(STEPS)) and (left := run.seconds_left(steps[-1]["epoch"])) is not None:
            return max(left, 0.1)
    return slowdown * ticket.seconds


scheduler = Scheduler()
