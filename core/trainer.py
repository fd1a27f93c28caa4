"""The server's queue of runs, and the worker process that it feeds."""

import os
import subprocess
import sys
import threading
from contextlib import suppress

from core import paths, runs
from core.errors import LabError
from core.recipe import Recipe
from core.runs import Device, Run

STOP_GRACE_SECONDS = 0.5  # a worker that has not stopped by itself by then is killed


class Worker:
    """A plain subprocess: multiprocessing would run app.py again in the child."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "training.worker"],
            cwd=paths.ROOT,
            env=os.environ | {"DIGITLAB_HOME": str(paths.home())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.ready = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        """Until it is ready for a run, or dead."""
        assert self._process.stdout
        self.ready = bool(self._process.stdout.readline())
        if not self.ready:
            self._process.wait()

    def train(self, run: Run) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has died, which the wait finds out
            self._process.stdin.write(os.fsencode(run.folder) + b"\n")
        self.wait()

    def kill(self) -> None:
        self._process.kill()


class Trainer:
    """Trains one run at a time, on a thread of its own, so that a run outlives the page that asked for it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Run] = []
        self._current: Run | None = None
        self._worker: Worker | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="trainer", daemon=True)

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            if self._worker:
                self._worker.kill()
            self._changed.notify_all()
        self._thread.join(2)

    @property
    def ready(self) -> bool:
        """Whether PyTorch is loaded, so that a run starts at once."""
        return bool(self._worker and self._worker.ready and self._worker.alive)

    def warm(self) -> Worker:
        with self._changed:
            if not self._worker or not (self._worker.alive or self._closed):
                self._worker = Worker()
                self._changed.notify_all()
            return self._worker

    def submit(self, visitor: str, recipe: Recipe, device: Device) -> Run:
        with self._changed:
            for run in (self._current, *self._waiting):
                same = run and run.belongs_to(visitor) and (run.recipe, run.record.device) == (recipe, device)
                if run and same and Run.open(run.folder).active:
                    return run  # a double click
            run = Run.create(runs.new_folder(visitor), recipe, device)
            self._waiting.append(run)
            self._changed.notify_all()
        return run

    def stop(self, run: Run) -> None:
        with self._changed:
            if waiting := [other for other in self._waiting if other.id == run.id]:
                self._waiting.remove(waiting[0])
                run.end("stopped", "Stopped before it started.")
                return
        (run.folder / runs.STOP).touch()
        threading.Timer(STOP_GRACE_SECONDS, self._kill_if_training, (run,)).start()

    def _kill_if_training(self, run: Run) -> None:
        with self._changed:
            if self._worker and self._current and self._current.id == run.id:
                self._worker.kill()

    def _has_work(self) -> bool:
        starting = self._worker and self._worker.alive and not self._worker.ready
        return bool(self._closed or self._waiting or starting)

    def _serve(self) -> None:
        with self._changed:
            self._waiting = [run for run in reversed(runs.stored("*")) if self._left_waiting(run)]
        while True:
            with self._changed:
                self._changed.wait_for(self._has_work)
                if self._closed:
                    return
                worker = self.warm()
            if not worker.ready:
                worker.wait()
            with self._changed:
                if self._closed or not self._waiting:
                    continue
                run = self._current = self._waiting.pop(0)
            worker.train(run)
            with self._changed:
                self._current = None
            if not worker.ready:
                self._record_death(run)

    @staticmethod
    def _left_waiting(run: Run) -> bool:
        return run.record.status == "waiting" and not run.belongs_to(runs.COMMAND_LINE)

    def _record_death(self, run: Run) -> None:
        with suppress(LabError, OSError):  # the queue must go on, whatever became of this folder
            run = Run.open(run.folder)
            if run.record.status not in ("waiting", "killed"):
                return
            if (run.folder / runs.STOP).exists():
                run.end("stopped", runs.STOPPED)
            elif self._closed:
                run.end("stopped", "The server was shut down during this run.")
            else:
                run.end("killed", runs.KILLED)


trainer = Trainer()
