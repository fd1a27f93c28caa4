"""The palette, and the line chart that most pages are made of."""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import altair as alt
import pandas as pd

from core.runs import Run

# Okabe and Ito's colour-blind-safe palette, then Paul Tol's, keeping what shows on both light and dark.
BLUE, ORANGE, GREEN, PINK, SKY, RED, OLIVE, PURPLE = PALETTE = (
    *("#1f83c4", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933", "#aa4499"),
)
GREY = "#7d8794"
SHIPPED_COLOURS = {"classic": RED, "classic-fixed": BLUE, "small": GREEN, "mlp": PINK}
HEIGHT = 320


def colour(run: Run) -> str:
    """The same on every page."""
    return SHIPPED_COLOURS.get(run.id) or PALETTE[zlib.crc32(run.id.encode()) % len(PALETTE)]


class Chart(NamedTuple):
    """A Vega-Lite spec apart from its rows. Altair is slow to build one, so a growing curve reuses it."""

    spec: dict[str, Any]
    rows: pd.DataFrame
    description: str


def finish(chart: Any, title: str, height: int = HEIGHT) -> dict[str, Any]:
    chart = chart.properties(title=alt.Title(title, fontSize=14), height=height)
    chart = chart.configure_legend(orient="bottom", title=None, labelLimit=260, columnPadding=12, offset=4, padding=0)
    spec = chart.configure_axis(titlePadding=6, labelPadding=4).to_dict(validate=False)
    return spec


ROWS = alt.NamedData("rows")  # stands for Chart.rows


class Axis(NamedTuple):
    title: str
    format: str = ",~f"  # d3's notation, for the ticks
    tooltip: str = ".4~f"
    domain: tuple[float, float] | None = None
    log: bool = False

    def encoding(self, channel: Any, field: str) -> Any:
        scale = alt.Scale(zero=False, type="log" if self.log else "linear", padding=18)
        if self.domain:
            scale.domain, scale.nice, scale.padding = list(self.domain), False, 0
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


def _level(level: Level) -> alt.LayerChart:
    base = alt.Chart(alt.InlineData([{"y": level.y, "label": level.label}])).encode(y="y:Q")
    text = base.mark_text(align="left", baseline="top", dx=4, dy=4, color=GREY, fontSize=12)
    return base.mark_rule(color=GREY, strokeDash=[2, 3], strokeWidth=1.5) + text.encode(x=alt.value(0), text="label:N")


@lru_cache(maxsize=128)
def _lines_spec(
    title: str,
    x: Axis,
    y: Axis,
    series: tuple[Series, ...],
    levels: tuple[Level, ...],
    published: tuple[Point, ...],
    dots: bool,
) -> dict[str, Any]:
    names, colours = [one.name for one in series], [one.colour for one in series]
    dashes = [[5, 4] if one.dashed else [1, 0] for one in series]
    legend = alt.Legend(symbolType="stroke", symbolSize=400, columns=2)
    base = alt.Chart(ROWS).encode(
        x.encoding(alt.X, "x"),
        y.encoding(alt.Y, "y"),
        alt.Color("series:N", scale=alt.Scale(domain=names, range=colours), legend=legend),
    )
    tips = [alt.Tooltip("series:N", title="curve"), x.tip("x"), y.tip("y")]
    dash = alt.StrokeDash("series:N", scale=alt.Scale(domain=names, range=dashes), legend=legend)
    layers: list[Any] = [
        *map(_level, levels),
        base.mark_line(strokeWidth=2 if dots else 1.5, clip=True).encode(dash),
        base.mark_circle(size=34, opacity=int(dots)).encode(tooltip=tips),
    ]
    if published:
        rows = [{"x": px, "y": py, "series": "published"} for px, py in published]
        marks = alt.Chart(alt.InlineData(rows)).encode(x="x:Q", y="y:Q", tooltip=tips)
        shape = alt.Shape("series:N", scale=alt.Scale(range=["diamond"]), legend=alt.Legend(symbolStrokeWidth=2))
        layers.append(marks.mark_point(size=130, color=GREY, strokeWidth=2, opacity=1).encode(shape))
    return finish(alt.layer(*layers).resolve_scale(shape="independent"), title)


def lines(
    title: str,
    x: Axis,
    y: Axis,
    curves: dict[Series, Iterable[Point]],
    levels: Sequence[Level] = (),
    published: Iterable[Point] = (),
    dots: bool = True,
) -> Chart:
    rows = [(series.name, float(px), float(py)) for series, points in curves.items() for px, py in points]
    spec = _lines_spec(title, x, y, tuple(curves), tuple(levels), tuple(published), dots)
    table = pd.DataFrame(rows, columns=["series", "x", "y"]).astype({"series": object, "x": float, "y": float})
    return Chart(spec, table, f"{title}: {', '.join(series.name for series in curves)}")
