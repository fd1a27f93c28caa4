"""Train a preset and watch its curves arrive."""

import time
from functools import partial
from typing import get_args

import streamlit as st

from core import recipe, runs
from core.charts.curves import run_charts
from core.errors import LabError
from core.runs import STEPS, Device, Run
from core.trainer import trainer
from pages.widgets import chart, results
from pages.widgets.progress import duration, live
from pages.widgets.text import plain
from pages.widgets.visitor import visitor

trainer.warm()
shipped = runs.shipped()


def show_run(name: str) -> None:
    st.session_state.shown_run = st.query_params.run = name


def wait_for_first_point(run: Run) -> None:
    """A moment here saves waiting for the next poll."""
    deadline = time.monotonic() + 0.2
    while trainer.ready and not run.rows(STEPS) and time.monotonic() < deadline:
        time.sleep(0.01)


st.title("Train a network", anchor=False)
with st.container(horizontal=True, vertical_alignment="bottom"):
    name = st.selectbox(
        "Preset",
        list(shipped),
        key="preset",
        persist_state="session",
        width=210,
        on_change=lambda: show_run(st.session_state.preset),
    )
    pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
    preset = recipe.presets()[name]
    record = shipped[name].record
    takes = f"About {duration(record.train_seconds or 0)} on {record.threads} CPU cores."
    st.markdown(f"{preset.about} {takes}", width="stretch")

if shipped[name].extra_data:
    st.caption("The shipped run also learned from real pen strokes and scans. A run made here has no such extra data.")

with st.expander("Settings"), st.container(horizontal=True):
    number, lr = partial(st.number_input, persist_state="session"), preset.optimiser.lr
    settings = {
        "epochs": number("Epochs", 0.01, 1000.0, preset.epochs, 1.0, "%g", key=f"{name}.epochs"),
        "optimiser.lr": number("Learning rate", 0.0, None, lr, lr / 2, "%g", key=f"{name}.lr"),
        "batch_size": number("Batch size", 2, 60_000, preset.batch_size, key=f"{name}.batch"),
        "seed": number("Seed", 0, recipe.MAX_SEED, preset.seed, key="seed"),
    }
    device = st.selectbox("Device", get_args(Device), key="device", persist_state="session")

notice = st.empty()
if pressed:
    try:
        started = trainer.submit(visitor(), preset.changed(settings), device)
        show_run(started.id)
        wait_for_first_point(started)
    except LabError as error:
        notice.error(plain(str(error)))

own = {run.id: run for run in runs.stored(visitor())}
choices = own | shipped
wanted = st.query_params.get("run") or st.session_state.get("shown_run") or next(iter(own), name)
if wanted not in choices:
    notice.warning("The link names a run that is not here, so this is the shipped one.")
shown = choices.get(wanted, shipped[name])


def curves() -> None:
    with st.container():
        if not shown.active:
            results.outcome(shown)
    chart.show_in_a_row(run_charts(shown))


live(reversed(own.values()), curves)

if own:
    st.session_state.run_choice = shown.id
    st.selectbox(
        "Run shown",
        choices,
        format_func=lambda key: f"{choices[key].label} ({'shipped' if choices[key].shipped else 'yours'})",
        key="run_choice",
        on_change=lambda: show_run(st.session_state.run_choice),
        width=320,
    )
if shown.finished:
    results.details(shown)
