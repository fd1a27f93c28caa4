"""Runs as they go: their place in the queue, how far they are, and Stop."""

from collections.abc import Iterable

import streamlit as st

from core.errors import LabError
from core.runs.run import BY_OWNER, STEPS, Run
from core.server import quota
from core.server.scheduler import scheduler
from pages.widgets.text import counted, escape_markdown, showing_errors
from pages.widgets.visitor import visitor

# A class that is waiting must not use up the cores that it is waiting for.
QUICK_POLL, CROWDED_POLL, SLOW_POLL, SOON = 0.3, 1.0, 3.0, 1.5


def duration(seconds: float) -> str:
    return f"{seconds / 60:,.0f}\N{NBSP}min" if seconds >= 99 else f"{max(seconds, 1):.0f}\N{NBSP}s"


def _waiting_for(run: Run) -> str:
    if not quota.has_room_for(run.recipe):
        return "waiting for room on the server's disk"
    ahead, seconds = scheduler.place(run)
    if ahead:
        return f"waiting: {counted(ahead, 'run')} ahead · starts in about {duration(seconds)}"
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


def progress(run: Run, whose: str = "") -> None:
    share, text = _state(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(share, " · ".join(filter(None, (f"**{escape_markdown(run.label)}**", whose, text))))
        if (me := visitor()).may_change(run) and not run.is_script:  # which only its own terminal stops
            why = "" if run.visitor == me.name else BY_OWNER
            st.button("Stop", icon=":material/stop:", key=f"stop_{run.id}", on_click=scheduler.stop, args=(run, why))


def _is_due(run: Run) -> bool:
    return run.record.status == "running" or scheduler.place(run).seconds < SOON


def live(watched: Iterable[Run]) -> None:
    """The progress of those that are under way. The page is run again when one of them ends."""
    active = sorted((run for run in watched if run.active), key=lambda run: run.record.created)
    quick = any(map(_is_due, active))
    seconds = SLOW_POLL if not quick else CROWDED_POLL if scheduler.crowded else QUICK_POLL

    @st.fragment(run_every=seconds)
    def poll() -> None:
        try:
            current = [Run.open(run.folder) for run in active]
        except LabError:  # it has been deleted
            st.rerun()
        has_news = [run.record.findings for run in current] != [run.record.findings for run in active]
        if has_news or not all(run.active for run in current) or (not quick and any(map(_is_due, current))):
            st.rerun()
        with st.container(gap="xsmall"), showing_errors():
            for run in current:
                progress(run)

    if active:
        poll()
