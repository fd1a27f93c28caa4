"""Set runs side by side: group their seeds, find what differs, and test whether a difference is noise."""

import csv
import io
import statistics
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from core.models.answers import Answers
from core.recipes.layers import Layer
from core.recipes.recipe import Recipe
from core.runs.run import LOG, Run, log_columns

NOT_SETTINGS = ("name", "about", "seed")
MAX_COMPARED = 200
SIGNIFICANT, SMALLEST_P = 0.05, 0.0001


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # None for a single value

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)

    def text(self, scale: float = 1, decimals: int = 2) -> str:
        parts = (part for part in self if part is not None)
        return "\N{NBSP}±\N{NBSP}".join(f"{scale * part:.{decimals}f}" for part in parts)


def layer_text(layer: Layer) -> str:
    changed = layer.model_dump(exclude={"type", "show"}, exclude_defaults=True)
    details = ", ".join(
        str(value) if key in ("channels", "features") else f"{key} {value}" for key, value in changed.items()
    )
    return f"{layer.type}({details.lower()})" if details else layer.type


def as_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def settings(run: Run) -> dict[str, Any]:
    """All that decides the result, but for the seed."""
    if run.is_script:
        return {"script": run.record.script}
    found = {key: value for key, value in run.recipe.settings().items() if key not in NOT_SETTINGS}
    extra = ", ".join(f"{used.name} ({used.digits + used.not_digits:,})" for used in run.extra_data)
    return found | {"layers": tuple(map(layer_text, run.recipe.layers)), "extra data": extra or "none"}


class SeedGroup(NamedTuple):
    """Finished runs that differ only in their seed, or any one run."""

    runs: list[Run]
    title: str = ""  # what sets it apart from the others

    @property
    def label(self) -> str:
        return (self.title or self.runs[0].label) + (f", mean of {len(self.runs)}" if len(self.runs) > 1 else "")

    def result(self, field: str) -> Spread | None:
        values = [getattr(run.record, field) for run in self.runs if run.finished]
        return Spread.of(values) if values and None not in values else None

    def final(self, column: str) -> Spread | None:
        """The last value in a column of the log, if its runs have finished and have one."""
        curve = self.curve(LOG, column, "epoch") if self.runs[0].finished else []
        return curve[-1][1] if curve else None

    @property
    def blew_up(self) -> bool:
        """Whether it diverged, or ended no better than guessing."""
        record = self.runs[0].record
        return record.status == "diverged" or any(finding.name == "at-chance" for finding in record.findings)

    @property
    def held_out(self) -> str:
        return self.runs[0].held_out

    def curve(self, table: str, column: str, against: str) -> list[tuple[float, Spread]]:
        """In the column's name, {held_out} stands for test or validation, whichever these runs have."""
        column = column.format(held_out=self.held_out)
        return [
            (statistics.fmean(row[against] for row in rows), Spread.of([row[column] for row in rows]))
            for rows in zip(*(run.rows(table) for run in self.runs), strict=False)
            if column in rows[0]
        ]


def by_seed(chosen: Iterable[Run]) -> list[SeedGroup]:
    """A seed that comes twice starts another group, since a repeat would make the spread look smaller."""
    groups: dict[tuple[object, int], SeedGroup] = {}
    seen: list[tuple[object, int]] = []
    for run in chosen:
        key = (*settings(run).items(), run.is_sealed) if run.finished and not run.is_script else run.id
        groups.setdefault((key, seen.count((key, run.record.seed))), SeedGroup([])).runs.append(run)
        seen.append((key, run.record.seed))
    return list(groups.values())


def _shared_start(networks: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda layers: len(set(layers)) == 1, zip(*networks, strict=False))))


def _without_shared_ends(networks: Sequence[Sequence[str]]) -> list[str]:
    start = _shared_start(networks)
    end = _shared_start([network[start:][::-1] for network in networks])
    middles = [network[start : len(network) - end] or ["nothing"] for network in networks]
    before, after = "…, " if start else "", ", …" if end else ""
    return [f"{before}{', '.join(middle)}{after}" for middle in middles]


def differences(groups: Sequence[SeedGroup]) -> dict[str, list[str]]:
    """The settings that differ, with each group's value."""
    columns = [
        settings(group.runs[0])
        | {"seed": ", ".join(str(run.record.seed) for run in group.runs)}
        | {
            "hardware": ", ".join(
                sorted({f"{run.record.hardware}, {run.record.threads} threads" for run in group.runs})
            )
        }
        for group in groups
    ]
    keys = sorted(dict.fromkeys(key for column in columns for key in column), key=lambda key: key == "layers")
    rows = {key: [column.get(key, ("",) if key == "layers" else "") for column in columns] for key in keys}
    of_recipes = [index for index, group in enumerate(groups) if not group.runs[0].is_script]
    for key in set(keys) - {"script", "seed", "hardware"}:  # that a script has no such setting is no difference
        if len({rows[key][index] for index in of_recipes}) <= 1:
            del rows[key]
    return {
        key: _without_shared_ends(values) if key == "layers" else list(map(as_text, values))
        for key, values in rows.items()
        if len(set(values)) > 1
    }


def varied(groups: Sequence[SeedGroup]) -> list[str]:
    """The one or two settings that tell apart runs of the same name and network. Otherwise none."""
    runs = [run for group in groups for run in group.runs]
    if len(runs) < 2 or any(run.is_script for run in runs) or len({run.recipe.name for run in runs}) > 1:
        return []
    columns = list(map(settings, runs))
    keys = [key for key in columns[0] if len({column[key] for column in columns}) > 1]
    if not keys and len({run.record.seed for run in runs}) > 1:
        return ["seed"]
    return keys if len(keys) <= 2 and not {"layers", "extra data"} & set(keys) else []


def value_of(group: SeedGroup, key: str) -> Any:
    return group.runs[0].recipe.settings()[key]


def short_name(key: str) -> str:
    """Such as lr for optimiser.lr, and optimiser for optimiser.type."""
    return key.removesuffix(".type").rpartition(".")[2]


def title_for(recipe: Recipe, key: str) -> str:
    """The title of one of several runs that differ in this setting. Seeds need none, since they become a mean."""
    return "" if key in ("", "seed") else f"{recipe.name} {short_name(key)}={as_text(recipe.settings()[key])}"


def by_what_differs(groups: Sequence[SeedGroup], keys: Sequence[str]) -> list[SeedGroup]:
    """In the order of those settings, and titled by them. A run that someone has renamed keeps its name."""
    if not keys:
        return list(groups)
    ordered = sorted(groups, key=lambda group: [value_of(group, key) for key in keys])
    titles = [", ".join(f"{short_name(key)} {as_text(value_of(group, key))}" for key in keys) for group in ordered]
    titled = []
    for group, title in zip(ordered, titles, strict=True):
        is_a_mean_over_it = keys == ["seed"] and len(group.runs) > 1
        first = group.runs[0]
        is_from_a_sweep = first.name.startswith(f"{first.recipe.name} ") and "=" in first.name
        if (first.record.title and not is_from_a_sweep) or is_a_mean_over_it:
            titled.append(group)
        else:
            unique = title if titles.count(title) == 1 else f"{title} · {first.id[:6]}"
            titled.append(group._replace(title=unique))
    return titled


class Paired(NamedTuple):
    """The test images that only one of two models gets right."""

    only_first: list[int]
    only_second: list[int]

    @classmethod
    def of(cls, first: Answers, second: Answers) -> "Paired":
        return cls(
            *(np.flatnonzero(one.right & ~other.right).tolist() for one, other in ((first, second), (second, first)))
        )

    @property
    def p_value(self) -> float:
        """McNemar's exact test: were the two equally good, each such image would be a toss of a fair coin."""
        from scipy.special import bdtr  # what scipy.stats.binomtest computes, without its 50 MB

        counts = len(self.only_first), len(self.only_second)
        return min(2 * float(bdtr(min(counts), sum(counts), 0.5)), 1)

    @property
    def p_text(self) -> str:
        return f"p = {self.p_value:.2g}" if self.p_value >= SMALLEST_P else f"p < {SMALLEST_P:g}"


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file that is safe in a spreadsheet, which would take text that starts with one of =+-@ for a formula."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def logs_as_csv(chosen: Sequence[Run]) -> bytes:
    """A row for each epoch of each run. Validation scores have columns of their own."""
    kinds = ["test", *(run.held_out for run in chosen)]
    columns = list(dict.fromkeys(column for kind in kinds for column in log_columns(kind)))
    rows: list[list[object]] = [["name", "run", "seed", "status", "parameters", *columns]]
    for run in chosen:
        facts = [run.name, run.label, run.record.seed, run.record.status, run.record.parameters]
        rows += [[*facts, *(row.get(column) for column in columns)] for row in run.rows(LOG) or [{}]]
    return as_csv(rows)
