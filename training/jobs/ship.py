"""Make the shipped files again: `python -m training.jobs.ship [NAME...] [--extra-data PATH...]`."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from core import paths
from core.analysis import mysteries, twins
from core.files import write_atomically
from core.recipes import recipe
from core.runs import moments
from training.handwriting.ink_graph import export_ink
from training.jobs.terminal import train_in_terminal
from training.watch.observer import WEIGHTS_AFTER

TWIN_SEEDS = 5
# So that the wheel stays small, a mystery or a large network is shipped with the weights of only a few moments.
LARGE, FEW_MOMENTS = 80_000, 5


def ship_run(chosen: recipe.Recipe, folder: Path, extra_data: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # so that a run cut short leaves the shipped one whole
        run = train_in_terminal(chosen, "cpu", Path(scratch), extra_data)
        if not run.finished:
            sys.exit(run.record.message)
        keeps_few = chosen.parameters > LARGE or chosen.name in mysteries.NAMES
        wanted = 0 if chosen.seed else FEW_MOMENTS if keeps_few else None
        for step, file in moments.weights(run.folder).items():
            if wanted is not None and step not in WEIGHTS_AFTER[:wanted]:
                file.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns(".*", "*.toml"))
        folder.chmod(0o755)


def ship(name: str, extra_data: list[Path]) -> None:
    if name == "ink":
        write_atomically(paths.INK_GRAPH, export_ink())
        return
    ship_run(recipe.load(name), paths.SHIPPED / name, extra_data if name == "reader" else [])
    for seed in range(1, TWIN_SEEDS if name in twins.NAMES else 1):
        ship_run(recipe.load(name).changed({"seed": seed}), paths.OTHER_SEEDS / f"{name}-seed-{seed}", [])


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Presets, or ink. By default, all.")] = None,
    extra_data: Annotated[
        list[Path] | None, typer.Option(help="For reader; the others learn from MNIST alone.")
    ] = None,
) -> None:
    for name in names or ["ink", *recipe.presets()]:
        if name == "reader" and not extra_data:
            print("reader is left as it is: without --extra-data it would be replaced by a weaker one.")
        else:
            ship(name, extra_data or [])


if __name__ == "__main__":
    typer.run(main)
