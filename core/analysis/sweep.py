"""Recipes by a grid of settings by seeds: which runs that makes, which are still to do, and their summary."""

import hashlib
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from core.analysis.compare import SeedGroup, as_csv
from core.errors import LabError
from core.files import write_atomically
from core.recipes.recipe import Recipe
from core.runs import moments
from core.runs.run import FILES, Device, Run

MAX_RUNS = 10_000
SUMMARY = "summary.csv"
SETTLED = ("finished", "diverged")  # trying again would give the same


class Trial(NamedTuple):
    title: str
    recipe: Recipe
    folder: Path

    @property
    def run(self) -> Run | None:
        """Its run, or None where that is yet to be made, or damaged."""
        try:
            (run := Run.open(self.folder)).check_whole()
        except LabError:
            return None
        return None if run.finished and not run.model_path.exists() else run

    def create(self, device: Device) -> Run:
        if not self.run:  # the folder's name is ours, so whatever is in it is left from a damaged run
            for name in (*FILES, *(file.name for file in moments.weights(self.folder).values())):
                (self.folder / name).unlink(missing_ok=True)
        return Run.create(self.folder, self.recipe, device, self.title)

    @property
    def settled(self) -> bool:
        return bool((run := self.run) and run.record.status in SETTLED)


def plan(recipes: Sequence[Recipe], grid: Mapping[str, Sequence[Any]], seeds: int, out: Path) -> list[list[Trial]]:
    """The seeds of each variant. A folder's name ends in a hash of its recipe, so an edited recipe gets new ones."""
    if "seed" in grid:
        raise LabError("A sweep's seeds are 0 to N - 1. Give N with --seeds.")
    if (count := len(recipes) * math.prod(map(len, grid.values())) * seeds) > MAX_RUNS:
        raise LabError(f"That makes {count:,} runs, over the limit of {MAX_RUNS:,}.")
    variants: dict[Recipe, list[Trial]] = {}
    for base, *values in itertools.product(recipes, *grid.values()):
        point = dict(zip(grid, values, strict=True))
        variant = base.changed(point | {"seed": 0})
        title = " ".join([base.name, *(f"{key}={value}" for key, value in point.items() if len(grid[key]) > 1)])
        digest = hashlib.sha256(variant.to_toml().encode()).hexdigest()[:8]
        stem = f"{re.sub(r'[^a-z0-9]+', '-', base.name.lower()).strip('-') or 'run'}-{digest}"
        trials = [Trial(title, variant.changed({"seed": n}), out / f"{stem}-seed-{n}") for n in range(seeds)]
        variants.setdefault(variant, trials)
    return list(variants.values())


class Summary(NamedTuple):
    title: str
    group: SeedGroup  # the finished runs
    others: list[str]  # the status of each of the rest


def summarise(variants: Sequence[Sequence[Trial]]) -> list[Summary]:
    summaries = []
    for trials in variants:
        made = [trial.run for trial in trials]
        others = [run.record.status if run else "not started" for run in made if not (run and run.finished)]
        summaries.append(Summary(trials[0].title, SeedGroup([run for run in made if run and run.finished]), others))
    return summaries


def save(summaries: Sequence[Summary], out: Path) -> None:
    rows: list[Sequence[object]] = [
        ("name", "finished", "not_finished", "test_accuracy", "test_accuracy_sd", "train_seconds", "train_seconds_sd")
    ]
    for title, group, others in summaries:
        results = [part for field in ("test_accuracy", "train_seconds") for part in group.result(field) or (None, None)]
        rows.append((title, len(group.runs), len(others), *results))
    write_atomically(out / SUMMARY, as_csv(rows))
