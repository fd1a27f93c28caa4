"""Bar charts."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import altair as alt

from core.charts.base import Axis, Chart, finish, source, table


@lru_cache(maxsize=32)
def _digit_bars_spec(title: str, y: Axis, colour: str) -> dict[str, Any]:
    bars = source().mark_bar(color=colour, clip=True)
    x = alt.X("digit:O", axis=alt.Axis(labelAngle=0))
    return finish(bars.encode(x, y.encoding(alt.Y, "y").stack(None), tooltip=["digit:O", y.tip("y")]), title, 220)


def digit_bars(title: str, y: Axis, values: Iterable[float], colour: str) -> Chart:
    """A bar for each of 0 to 9."""
    return Chart(_digit_bars_spec(title, y, colour), {"rows": table(enumerate(values), digit=int, y=float)}, title)
