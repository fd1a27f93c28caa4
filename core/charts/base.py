"""The palette, and the line chart that most pages are made of."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import altair as alt
import pyarrow as pa

from core.runs.run import Run

# Okabe and Ito's colour-blind-safe palette, then Paul Tol's, keeping what shows on both light and dark.
BLUE, ORANGE, GREEN, PINK, SKY, RED, OLIVE, PURPLE = PALETTE = (
    *("#1f83c4", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933", "#aa4499"),
)
GREY = "#7d8794"
PRESET_COLOURS = {"classic": RED, "classic-fixed": BLUE, "small": GREEN, "mlp": PINK}
PRESET_COLOURS |= {"sprint": ORANGE, "quick": SKY, "tiny": OLIVE, "reader": PURPLE, "starter": BLUE}
HEIGHT = 320


def colour(run: Run) -> str:
    """The same on every page, and the same for every run of a preset."""
    return (
        PRESET_COLOURS.get(run.record.script or run.recipe.name) or PALETTE[zlib.crc32(run.id.encode()) % len(PALETTE)]
    )


def colours(runs: Sequence[Run | None]) -> list[str]:
    """The colours for one chart: each run's own, or a free one where an earlier run has that."""
    chosen: list[str] = []
    for run in runs:
        taken = chosen[len(chosen) - len(chosen) % len(PALETTE) :]  # once all are used, they come round again
        chosen.append(next(shade for shade in (colour(run) if run else BLUE, *reversed(PALETTE)) if shade not in taken))
    return chosen


class Chart(NamedTuple):
    """A Vega-Lite spec apart from its tables.

    Altair is slow to build a spec and the browser is slow to take in a new one, so all that changes from
    poll to poll or from run to run, colours included, is in the tables.
    """

    spec: dict[str, Any]
    tables: dict[str, pa.Table]
    description: str

    def with_its_tables(self) -> dict[str, Any]:
        """The spec with each table written in its place, for use outside the app."""

        def filled(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(filled, part))
            if isinstance(part, dict) and part.keys() == {"name"} and part["name"] in self.tables:
                return {"values": self.tables[part["name"]].to_pylist()}
            return {key: filled(value) for key, value in part.items()} if isinstance(part, dict) else part

        return filled(self.spec)


def table(rows: Iterable[Sequence[Any]], **columns: type) -> pa.Table:
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    types = {float: pa.float64(), int: pa.int32(), str: pa.string()}
    return pa.table(
        {name: pa.array(part, types[kind]) for (name, kind), part in zip(columns.items(), values, strict=True)}
    )


def source(name: str = "rows") -> alt.Chart:
    """A chart of one of Chart.tables."""
    return alt.Chart(alt.NamedData(name))


def finish(chart: Any, title: str, height: int = HEIGHT) -> dict[str, Any]:
    chart = chart.properties(title=alt.Title(title, fontSize=14), height=height)
    chart = chart.configure_legend(orient="bottom", title=None, labelLimit=260, columnPadding=12, offset=10, padding=0)
    return chart.configure_axis(titlePadding=6, labelPadding=4).to_dict(validate=False)


class Axis(NamedTuple):
    title: str
    format: str = ",.3~f"  # d3's notation, for the ticks
    tooltip: str = ".4~f"
    domain: tuple[float, float] | None = None
    log: bool = False

    def encoding(self, channel: Any, field: str) -> Any:
        scale = alt.Scale(type="log" if self.log else "linear", zero=False, nice=False)
        scale.padding = 18 if field == "y" else 6
        if self.domain:
            scale.domain, scale.padding = list(self.domain), 0
        return channel(f"{field}:Q", title=self.title, scale=scale, axis=alt.Axis(format=self.format, tickCount=6))

    def tip(self, field: str) -> alt.Tooltip:
        return alt.Tooltip(f"{field}:Q", title=self.title, format=self.tooltip)


class Series(NamedTuple):
    name: str
    colour: str
    dashed: bool = False


class Level(NamedTuple):
    """A horizontal line with a label."""

    y: float
    label: str


Point = tuple[float, float]


def _further_layers(name: str, x: Axis, y: Axis, tips: list[alt.Tooltip]) -> list[Any]:
    """The layers that draw one of a line chart's further tables."""
    rows = source(name)
    faint: dict[str, Any] = {"color": GREY, "aria": False}
    if name == "bands":
        place = (x.encoding(alt.X, "x"), y.encoding(alt.Y, "y"))
        band = rows.mark_area(opacity=0.22, clip=True, aria=False)
        return [band.encode(*place, y2="top:Q", fill=alt.Fill("colour:N", scale=None), detail="series:N")]
    if name == "levels":
        rule = rows.mark_rule(strokeDash=[2, 3], strokeWidth=1.5, **faint)
        label = rows.mark_text(align="left", baseline="top", dx=4, dy=4, fontSize=12, **faint)
        return [rule.encode(y="y:Q"), label.encode(x=alt.value(0), y="y:Q", text="label:N")]
    if name == "published":
        diamond = alt.Shape("series:N", scale=alt.Scale(range=["diamond"]), legend=alt.Legend(symbolStrokeWidth=2))
        return [
            rows.mark_point(size=130, strokeWidth=2, opacity=1, **faint).encode(diamond, x="x:Q", y="y:Q", tooltip=tips)
        ]
    return [rows.mark_rule(strokeWidth=1.5, opacity=int(name == "marks"), **faint).encode(x="x:Q")]


@lru_cache(maxsize=64)
def _lines_spec(title: str, x: Axis, y: Axis, dots: bool, legend_rows: int, further: tuple[str, ...]) -> dict[str, Any]:
    tips = [alt.Tooltip("series:N", title="curve"), x.tip("x"), y.tip("y")]
    columns = alt.ExprRef("max(floor(containerSize()[0] / 240), 1)") if legend_rows else 2
    legend = alt.Legend(symbolType="stroke", symbolSize=250, columns=columns)
    shade = alt.Color("series:N", scale=alt.Scale(range={"field": "colour"}), legend=legend)
    curves = source().encode(x.encoding(alt.X, "x"), y.encoding(alt.Y, "y"), shade)
    line = curves.transform_calculate(dash="[5 + length(datum.colour) / 1000, datum.dashed ? 4 : 0]")
    dash = alt.StrokeDash("series:N", scale=alt.Scale(range={"field": "dash"}), legend=legend)
    # A run of one epoch or less has no line to dash, so a dashed curve's dots are hollow too.
    hollow = alt.when("datum.dashed").then(alt.value(0)).otherwise(alt.value(1))
    points = curves.mark_circle(size=40, strokeWidth=1.5, opacity=int(dots), aria=False)
    layers = alt.layer(
        line.mark_line(strokeWidth=1.75, clip=True).encode(dash),
        points.encode(alt.Stroke("colour:N", scale=None), fillOpacity=hollow, tooltip=tips),
        *(layer for name in further for layer in _further_layers(name, x, y, tips)),
    )
    return finish(layers.resolve_scale(shape="independent"), title, HEIGHT + 14 * legend_rows)


def lines(
    title: str,
    x: Axis,
    y: Axis,
    curves: Mapping[Series, Iterable[Point]],
    levels: Sequence[Level] | None = None,
    published: Iterable[Point] | None = None,
    span: Sequence[float] | None = None,
    marks: Sequence[float] | None = None,
    bands: Mapping[Series, Iterable[tuple[float, float, float]]] | None = None,
    dots: bool = True,
) -> Chart:
    """`span` holds values that the x axis must reach even before a curve does; `marks` get a vertical line.

    A band is a list of x, bottom and top. What is None gets no layer, since the browser is slow to build each.
    """
    # Vega drops repeats from a range that it reads from a table, so spaces make each curve's colour and dash unique.
    rows = [
        (*point, one.name, one.colour + " " * number, int(one.dashed))
        for number, (one, points) in enumerate(curves.items())
        for point in points
    ]
    further = {}
    if bands is not None:
        edges = [(*edge, one.name, one.colour) for one, band in bands.items() for edge in band]
        further["bands"] = table(edges, x=float, y=float, top=float, series=str, colour=str)
    if levels is not None:
        further["levels"] = table(levels, y=float, label=str)
    if published is not None:
        further["published"] = table([(*point, "published") for point in published], x=float, y=float, series=str)
    for name, values in (("span", span), ("marks", marks)):
        if values is not None:
            further[name] = table([(value,) for value in values], x=float)
    # In steps, so that one more curve seldom means a new spec.
    legend_rows = 0 if len(curves) <= 2 else 4 if len(curves) <= 8 else 12 if len(curves) <= 18 else 30
    spec = _lines_spec(title, x, y, dots, legend_rows, tuple(further))
    return Chart(spec, {"rows": table(rows, x=float, y=float, series=str, colour=str, dashed=int), **further}, title)
