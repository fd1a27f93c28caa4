"""The server's handle on the process that trains. Its other end is training/jobs/worker.py."""

import json
import os
import subprocess
import sys
from contextlib import suppress

from core import paths
from core.runs.run import Run

# OpenMP's threads wait for each other by spinning. On cores that are shared, that wastes most of the time.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "10000"}


class Worker:
    """A plain subprocess: multiprocessing would run app.py again in the child."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", f"{paths.PACKAGE}training.jobs.worker", str(os.getpid())],
            cwd=paths.ROOT.parent if paths.PACKAGE else paths.ROOT,
            env=BRIEF_SPIN | os.environ | {"DIGITLAB_HOME": str(paths.home())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.ready = False
        self.devices: list[str] = []

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> float | None:
        """Wait until it is ready for a run, or dead. Returns the last run's cost, if that was too high."""
        assert self._process.stdout
        reply = self._process.stdout.readline()
        self.ready = bool(reply)
        if not reply:
            self._process.wait()
            return None
        self.devices, overrun = json.loads(reply)
        return overrun

    def train(self, run: Run, sharers: int, budget: float, gives_way: bool) -> float | None:
        """Train on a share of the cores. A run that would cost over `budget` seconds comes back with its cost."""
        assert self._process.stdin
        with suppress(OSError):  # it has died, which the wait finds out
            self._process.stdin.write(json.dumps([str(run.folder), sharers, budget, gives_way]).encode() + b"\n")
        return self.wait()

    def kill(self) -> None:
        self._process.kill()
