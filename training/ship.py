"""Make the shipped files again: `python -m training.ship [NAME...]`, where NAME is a preset or `ink`."""

import shutil
import sys
import tempfile
from pathlib import Path

from core import paths, recipe
from core.runs import write_atomically
from training.ink import export_ink
from training.terminal import train_in_terminal


def ship(name: str) -> None:
    if name == "ink":
        write_atomically(paths.INK_GRAPH, export_ink())
        return
    with tempfile.TemporaryDirectory() as scratch:  # so that a run cut short leaves the shipped one whole
        run = train_in_terminal(recipe.load(name), "cpu", Path(scratch))
        if not run.finished:
            sys.exit(run.record.message)
        shutil.copytree(scratch, paths.SHIPPED / name, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
        (paths.SHIPPED / name).chmod(0o755)


if __name__ == "__main__":
    for wanted in sys.argv[1:] or ["ink", *recipe.presets()]:
        ship(wanted)
