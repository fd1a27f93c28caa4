"""The server's handle on the process that trains. Its other end is training/worker.py."""

import json
import os
import subprocess
import sys
from contextlib import suppress

from core import paths
from core.runs import Run

# OpenMP's threads wait for each other by spinning. On cores that are shared, that wastes most of the time.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "10000"}


class Worker:
    """A plain subprocess: multiprocessing would run app.py again in the child."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "training.worker"],
            cwd=paths.ROOT,
            env=BRIEF_SPIN | os.environ | {"DIGITLAB_HOME": str(paths.home())},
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

    def train(self, run: Run, sharers: int) -> None:
        """On its share of the cores."""
        assert self._process.stdin
        with suppress(OSError):  # it has died, which the wait finds out
            self._process.stdin.write(json.dumps([str(run.folder), sharers]).encode() + b"\n")
        self.wait()

    def kill(self) -> None:
        self._process.kill()
