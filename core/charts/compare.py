"""The charts of the Compare page."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import altair as alt

from core.analysis import published
from core.analysis.compare import SeedGroup
from core.charts.base import GREY, PALETTE, Axis, Chart, Series, colours, finish, lines, source, table
from core.charts.curves import ACCURACY, EPOCH, LOSS, loss_axis
from core.runs.run import LOG

AGAINST = {"epoch": EPOCH, "seconds": Axis("seconds of training", tooltip=".1f")}
COSTS = {
    "parameters": Axis("parameters", "~s", ",d", log=True),
    "train_seconds": Axis("seconds of training", ",~g", ".1f", log=True),
}


def _series(groups: Sequence[SeedGroup]) -> list[Series]:
    """A series for each group. Each second round of the palette is dashed."""
    shades = colours([group.runs[0] for group in groups])
    return [Series(group.label, shades[n], n // len(PALETTE) % 2 == 1) for n, group in enumerate(groups)]


def overlay(title: str, groups: Sequence[SeedGroup], rows: str, column: str, y: Axis, against: str) -> Chart:
    """The mean of each group, in a band of one standard deviation either way."""
    series = _series(groups)
    if "{held_out}" in column and len({group.held_out for group in groups}) > 1:
        series = [one._replace(name=f"{one.name}, {group.held_out}") for one, group in zip(series, groups, strict=True)]
    spreads = {one: group.curve(rows, column, against) for one, group in zip(series, groups, strict=True)}
    curves = {one: [(x, spread.mean) for x, spread in curve] for one, curve in spreads.items()}
    bands = {
        one: [(x, mean - deviation, mean + deviation) for x, (mean, deviation) in curve if deviation is not None]
        for one, curve in spreads.items()
    }
    y = loss_axis(curves.values()) if y == LOSS else y
    return lines(title, AGAINST[against], y, curves, span=[0], bands=bands, dots=rows == LOG)


@lru_cache(maxsize=4)
def _scatter_spec(title: str, x: Axis) -> dict[str, Any]:
    place = source().encode(x.encoding(alt.X, "x"), ACCURACY._replace(title="test accuracy").encoding(alt.Y, "y"))
    shapes = alt.Scale(domain=["measured", "published"], range=["circle", "diamond"])
    marks = place.mark_point(size=110, strokeWidth=2, opacity=1).encode(
        alt.Shape("kind:N", scale=shapes, legend=alt.Legend(symbolStrokeColor=GREY, symbolFillColor=GREY)),
        stroke=alt.Stroke("colour:N", scale=None),
        fill=alt.Fill("inside:N", scale=None),
        tooltip=["run:N", "kind:N", x.tip("x"), ACCURACY.tip("y")],
    )
    names = place.transform_filter("datum.kind == 'measured'").mark_text(dy=15, fontSize=11, color=GREY, limit=110)
    return finish(marks + names.encode(text="run:N"), title)


def accuracy_against(title: str, groups: Sequence[SeedGroup], cost: str) -> Chart:
    rows = [
        (price.mean, accuracy.mean, group.label, "measured", series.colour, series.colour)
        for group, series in zip(groups, _series(groups), strict=True)
        if (price := group.result(cost)) and (accuracy := group.result("test_accuracy"))
    ]
    for name, theirs in published.figures().items():
        if amount := theirs.parameters if cost == "parameters" else theirs.seconds:
            where = "" if cost == "parameters" else f" on {theirs.hardware}"
            rows.append((amount, theirs.accuracy, f"{name}{where} ({theirs.source})", "published", GREY, "transparent"))
    tables = {"rows": table(rows, x=float, y=float, run=str, kind=str, colour=str, inside=str)}
    return Chart(_scatter_spec(title, COSTS[cost]), tables, title)
