"""What recording adds to the wait for a run: the same run with and without it, in turns."""

import statistics
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from core.recipes import recipe
from core.runs.run import Run
from training.jobs import machine
from training.jobs.execute import execute

REPEATS = 3


def seconds(name: str, recorded: bool) -> float:
    unrecorded = mock.patch("training.jobs.execute.Observer", return_value=None)
    with tempfile.TemporaryDirectory() as folder, nullcontext() if recorded else unrecorded:
        start = time.perf_counter()
        execute(Run.create(Path(folder), recipe.load(name), "cpu"))
        return time.perf_counter() - start


def main(presets: list[str]) -> None:
    machine.prepare()
    print("| preset | without, s | with, s |\n|---|---|---|")
    for name in presets:
        pairs = [(seconds(name, False), seconds(name, True)) for _ in range(REPEATS)]
        without, recorded = map(statistics.median, zip(*pairs, strict=True))
        print(f"| `{name}` | {without:.2f} | {recorded:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["sprint", "starter", "lesson-skips", "quick"])
