"""A run as it goes: what it is waiting for, how far it is, and Stop."""

from collections.abc import Callable, Iterable

import streamlit as st

from core.runs import STEPS, Run
from core.trainer import trainer
from pages.widgets.text import plain

POLL_SECONDS = 0.4


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f}\N{NBSP}min" if seconds >= 99 else f"{seconds:.2g}\N{NBSP}s"


def _state(run: Run) -> tuple[float, str]:
    if run.record.status == "waiting":
        return 0, "waiting its turn" if trainer.ready else "starting PyTorch"
    if not (steps := run.rows(STEPS)):
        return 0, "preparing the data"
    done = min(steps[-1]["epoch"], run.recipe.epochs)
    text = f"epoch {done:.{1 if run.recipe.epochs >= 2 else 2}f} of {run.recipe.epochs:g}"
    if done == run.recipe.epochs:
        text += " · scoring and exporting"
    elif (left := run.seconds_left(done)) is not None:
        text += f" · about {duration(max(left, 1))} left"
    return done / run.recipe.epochs, text


def progress(run: Run) -> None:
    share, text = _state(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(share, f"**{plain(run.label)}** · {text}")
        st.button("Stop", icon=":material/stop:", key=f"stop_{run.id}", on_click=trainer.stop, args=(run,))


def live(watched: Iterable[Run], body: Callable[[], None]) -> None:
    """The progress of those that are under way, above `body`. Both are redrawn until one of them ends."""
    folders = [run.folder for run in watched if run.active]

    @st.fragment(run_every=POLL_SECONDS if folders else None)
    def poll() -> None:
        current = [Run.open(folder) for folder in folders]
        if not all(run.active for run in current):
            st.rerun()
        with st.container():
            for run in current:
                progress(run)
        body()

    poll()
