"""How far a run is, or how long it has to wait, and when to ask again."""

from typing import Any

from core.runs.run import STEPS, Run, why_stopped
from core.server import quota
from core.server.scheduler import scheduler

# Seconds between two looks. A class that is waiting must not use up the cores that it is waiting for.
LAST_POLL, POLL, CROWDED_POLL, WAITING_POLL = 0.08, 0.4, 0.7, 10


def duration(seconds: float) -> str:
    return f"{seconds / 60:,.0f}\N{NBSP}min" if seconds >= 99 else f"{max(seconds, 1):.0f}\N{NBSP}s"


def pause(run: Run, shortest: float = POLL) -> float | None:
    """The seconds until a page should ask about the run again, or None once it has ended."""
    if not run.active:
        return None
    return max(CROWDED_POLL if scheduler.crowded else shortest, min(scheduler.place(run).seconds / 4, WAITING_POLL))


def _waiting_for(run: Run) -> str:
    if not quota.has_room_for(run.recipe):
        return "waiting for room on the server's disk"
    ahead, seconds = scheduler.place(run)
    if ahead:
        when = "timing the first ones" if scheduler.is_timing_a_crowd else f"starts in about {duration(seconds)}"
        return f"waiting: {ahead:,} {'run' if ahead == 1 else 'runs'} ahead · {when}"
    return "starting" if scheduler.ready else "starting PyTorch"


def _state(run: Run) -> tuple[float, str]:
    if run.record.status == "waiting" and not run.is_script:
        return 0, _waiting_for(run)
    if not (steps := run.rows(STEPS)):
        return 0, "preparing the data"
    if run.is_script:
        return 0, f"step {steps[-1]['step']:,.0f} of your script"
    done = min(steps[-1]["epoch"], run.recipe.epochs)
    text = f"epoch {done:.{1 if run.recipe.epochs >= 2 else 2}f} of {run.recipe.epochs:g}"
    if done == run.recipe.epochs:
        text += " · scoring and exporting"
    elif (left := run.seconds_left(done)) is not None:
        text += f" · about {duration(left)} left"
    return done / run.recipe.epochs, text


def describe(run: Run) -> dict[str, Any]:
    """What progress.js shows."""
    share, text = _state(run)
    ends_soon = share > 0.85 or why_stopped(run.folder)
    wait = pause(run, LAST_POLL if ends_soon else POLL)
    return {"share": share, "text": text, "findings": len(run.record.findings), "pause": wait}
