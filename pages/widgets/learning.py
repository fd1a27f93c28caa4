"""Show runs as they learn. learning.js draws them, from what it fetches through the route."""

from collections.abc import Sequence
from typing import Any

from core.charts.base import colours
from core.charts.curves import loss_levels
from core.runs.run import Run
from pages.widgets import frontend


def _described(run: Run, colour: str) -> dict[str, Any]:
    return {
        "id": run.id,
        "label": run.name,
        "colour": colour,
        "active": run.active,
        "heldOut": run.held_out,
        "hasDigits": not run.is_script,
        "lossLevels": loss_levels(run),
    }


def show(runs: Sequence[Run], just_started: bool = False, only: int | None = None) -> None:
    """One run, or two side by side. `only` is a digit that stands out."""
    described = list(map(_described, runs, colours(runs)))
    frontend.mount("learning", {"runs": described, "justStarted": just_started, "only": only}, "learning")
