"""Bar charts."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import altair as alt

from core.charts.base import Axis, Chart, finish, source, table


@lru_cache(maxsize=32)
def _digit_bars_spec(title: str, y: Axis, colour: str) -> dict[str, Any]:
    from_zero = not (y.domain and y.domain[0])  # a bar's length would mislead on an axis that starts elsewhere
    bars = source().mark_bar(color=colour) if from_zero else source().mark_circle(color=colour, size=140, opacity=1)
    x = alt.X("digit:O", axis=alt.Axis(labelAngle=0))
    return finish(bars.encode(x, y.encoding(alt.Y, "y").stack(None), tooltip=["digit:O", y.tip("y")]), title, 220)


def digit_bars(title: str, y: Axis, values: Iterable[float], colour: str) -> Chart:
    """A bar for each of 0 to 9."""
    return Chart(_digit_bars_spec(title, y, colour), {"rows": table(enumerate(values), digit=int, y=float)}, title)


@lru_cache(maxsize=32)
def _histogram_spec(title: str, x: Axis, colour: str) -> dict[str, Any]:
    ticks = [0, 10, 100, 1000, 10_000]
    y = alt.Y("images:Q", title="images (log scale)", scale=alt.Scale(type="symlog"), axis=alt.Axis(values=ticks))
    tips = [x.tip("x"), alt.Tooltip("to:Q", format=x.tooltip), "images:Q"]
    bars = source().mark_rect(color=colour, xOffset=0.5, x2Offset=-0.5)
    return finish(bars.encode(x.encoding(alt.X, "x"), y, x2="to:Q", y2=alt.datum(0), tooltip=tips), title)


def histogram(title: str, x: Axis, edges: Iterable[float], counts: Iterable[int], colour: str) -> Chart:
    rows = [(*ends, count) for ends, count in zip(pairwise(edges), counts, strict=True)]
    return Chart(_histogram_spec(title, x, colour), {"rows": table(rows, x=float, to=float, images=int)}, title)
