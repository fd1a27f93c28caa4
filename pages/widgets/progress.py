"""Runs as they go: their place in the queue, how far they are, and Stop."""

from collections.abc import Iterable

import streamlit as st

from core.runs.run import BY_OWNER, Run
from core.server.progress import describe
from core.server.scheduler import scheduler
from pages.widgets import frontend
from pages.widgets.text import showing_errors
from pages.widgets.visitor import visitor


def progress(run: Run, note: str = "") -> None:
    """It keeps itself up to date, and runs the page again when the run ends or has a new finding."""
    label = " · ".join(filter(None, (run.label, note)))
    with showing_errors(), st.container(horizontal=True, vertical_alignment="center", wrap=False):
        state = {"id": run.id, "label": label, **describe(run)}
        frontend.mount("progress", state, f"progress_{run.id}", on_news_change=lambda: None)
        if (me := visitor()).may_change(run) and not run.is_script:  # which only its own terminal stops
            why = "" if run.visitor == me.name else BY_OWNER
            st.button("Stop", icon=":material/stop:", key=f"stop_{run.id}", on_click=scheduler.stop, args=(run, why))


def _under_way(watched: Iterable[Run]) -> list[Run]:
    return sorted((run for run in watched if run.active), key=lambda run: run.record.created)


def live(watched: Iterable[Run]) -> None:
    """The progress of those that are under way."""
    if active := _under_way(watched):
        with st.container(gap="xsmall"):
            for run in active:
                progress(run)


def one_after_another(watched: Iterable[Run]) -> None:
    """The progress of the first that is under way, and a way to stop them all."""
    active = _under_way(watched)
    own = [run for run in active if run.visitor == visitor().name]

    def stop_all() -> None:
        for run in reversed(own):
            scheduler.stop(run)

    if active:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            progress(active[0], f"{len(active) - 1} more to come" if len(active) > 1 else "")
            if len(own) > 1:
                st.button("Stop all", on_click=stop_all)
