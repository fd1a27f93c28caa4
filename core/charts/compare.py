"""The charts of the Compare page."""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

import altair as alt

from core.analysis import published
from core.analysis.compare import SeedGroup, Spread, as_text, short_name, value_of
from core.charts.base import GREY, PALETTE, Axis, Chart, Series, colours, finish, lines, source, table
from core.charts.curves import ACCURACY, EPOCH, LOSS, loss_axis
from core.runs.run import LOG

MOST_POINTS = 60
AGAINST = {"epoch": EPOCH, "seconds": Axis("seconds of training", tooltip=".1f")}
COSTS = {
    "parameters": Axis("parameters", "~s", ",d", log=True),
    "train_seconds": Axis("seconds of training", ",~g", ".1f", log=True),
}


def _series(groups: Sequence[SeedGroup]) -> list[Series]:
    """A series for each group. Each second round of the palette is dashed."""
    shades = colours([group.runs[0] for group in groups])
    return [Series(group.label, shades[n], n // len(PALETTE) % 2 == 1) for n, group in enumerate(groups)]


def _smoothed(curve: list[tuple[float, Spread]]) -> list[tuple[float, Spread]]:
    """Means over stretches of a long curve, since several noisy ones would hide each other."""
    size = max(len(curve) // MOST_POINTS, 1)
    stretches = (curve[start : start + size] for start in range(0, len(curve), size))
    return [
        (fmean(x for x, _ in part), part[-1][1]._replace(mean=fmean(spread.mean for _, spread in part)))
        for part in stretches
    ]


def overlay(
    title: str, groups: Sequence[SeedGroup], rows: str, column: str, y: Axis, against: str, in_training: str = ""
) -> Chart:
    """The mean of each group, in a band of one standard deviation either way.

    With the column of the same measure `in_training`, that is dashed, and the band is the gap between the two.
    """
    series = _series(groups)
    if "{held_out}" in column and len({group.held_out for group in groups}) > 1:
        series = [one._replace(name=f"{one.name}, {group.held_out}") for one, group in zip(series, groups, strict=True)]
    curves, bands = {}, {}
    for one, group in zip(series, groups, strict=True):
        spreads = _smoothed(group.curve(rows, column, against))
        curves[one] = [(x, spread.mean) for x, spread in spreads]
        bands[one] = [(x, mean - spread, mean + spread) for x, (mean, spread) in spreads if spread is not None]
        if in_training:
            trained = {x: spread.mean for x, spread in _smoothed(group.curve(rows, in_training, against))}
            curves[Series(f"{one.name}, train", one.colour, dashed=True)] = list(trained.items())
            bands[one] = [(x, mean, trained[x]) for x, mean in curves[one] if x in trained]
    y = loss_axis(curves.values()) if y == LOSS else y
    return lines(title, AGAINST[against], y, curves, span=[0], bands=bands, dots=rows == LOG)


@lru_cache(maxsize=16)
def _setting_spec(title: str, setting: str) -> dict[str, Any]:
    x = alt.X("value:N", title=setting, sort=None, axis=alt.Axis(labelAngle=0))
    y = ACCURACY.encoding(alt.Y, "y")
    scored = source().encode(x).transform_filter("isValid(datum.y)")
    failed = source().encode(x).transform_filter("!isValid(datum.y)")
    marks = alt.layer(
        source().mark_point(opacity=0, aria=False).encode(x),  # keeps every value in its place
        scored.mark_line(color=GREY, strokeWidth=1, aria=False).encode(y),
        scored.mark_circle(size=130, opacity=1).encode(y, alt.Color("colour:N", scale=None), tooltip="words:N"),
        scored.mark_text(dy=-14, color=GREY, fontSize=12).encode(y, text="words:N"),
        failed.mark_text(dy=-12, color=GREY, fontSize=12).encode(y=alt.value("height"), text="words:N"),
    )
    return finish(marks, title)


def accuracy_by_setting(title: str, groups: Sequence[SeedGroup], key: str, on_the_axis: Sequence[SeedGroup]) -> Chart:
    """The last held-out accuracy at each value. A group that is not `on_the_axis` gets words at the foot instead."""
    shades = {id(group): series.colour for group, series in zip(on_the_axis, _series(on_the_axis), strict=True)}
    rows: list[tuple[Any, float | None, str, str]] = []
    for group in groups:
        for part in [SeedGroup([run]) for run in group.runs] if key == "seed" else [group]:
            score = part.final("{held_out}_accuracy")
            words = f"{score.mean:.1%}" if score else part.runs[0].record.status
            if score and id(group) in shades:
                rows.append((value_of(part, key), score.mean, words, shades[id(group)]))
            else:
                rows.append((value_of(part, key), None, f"↓ {words}" if group.blew_up else words, GREY))
    in_order = [(as_text(value), *rest) for value, *rest in sorted(rows, key=lambda row: row[0])]
    tables = {"rows": table(in_order, value=str, y=float, words=str, colour=str)}
    return Chart(_setting_spec(title, short_name(key)), tables, title)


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
