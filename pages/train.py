"""Train a preset, or a network of one's own, and watch its curves arrive."""

import time

import streamlit as st

from core import links, quota, recipe
from core.charts.curves import run_charts
from core.draft import Draft
from core.errors import LabError
from core.runs import STEPS, Run
from core.trainer import trainer
from pages.widgets import address, chart, editor, manage, results
from pages.widgets.progress import duration, live
from pages.widgets.text import plain, refusals
from pages.widgets.visitor import visible_runs, visitor

trainer.warm()
presets = recipe.presets()


def show_run(name: str) -> None:
    st.session_state.shown_run = name


def start_from_preset() -> None:
    if name := st.session_state.preset:
        st.session_state.draft = Draft.of(presets[name])
        show_run(name)


def wait_for_first_point(run: Run) -> None:
    """A moment here saves waiting for the next poll."""
    deadline = time.monotonic() + 0.35
    while trainer.ready and not (trainer.place(run).ahead or run.rows(STEPS)) and time.monotonic() < deadline:
        time.sleep(0.01)


address.title("Train a network")
if linked := address.arriving("recipe", links.to_recipe):
    st.session_state.draft = Draft.of(linked)
    if linked.name in presets:
        show_run(linked.name)
if linked_run := address.arriving("run", str):
    show_run(linked_run)
draft = st.session_state.setdefault("draft", Draft.of(presets["classic"]))
top, notices = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
settings = st.expander("Settings", key="settings", on_change="rerun")
if settings.open:
    with settings:
        how, what = st.columns([6, 5], gap="large")
    with how:
        editor.training(draft)
    with what:
        editor.layers(draft)

chosen, refusal = None, None
try:
    chosen = recipe.validate(draft.fields)
    address.keep("recipe", links.of_recipe(chosen))
    quota.check_recipe(chosen, trainer.seconds_for(chosen))
except LabError as error:
    refusal = error
if settings.open:
    with how:
        editor.files(chosen)

with top:
    st.session_state.preset = draft.fields["name"] if draft.fields["name"] in presets else None
    st.selectbox("Preset", presets, key="preset", placeholder="Your own", width=210, on_change=start_from_preset)
    pressed = st.button("Train", type="primary", icon=":material/play_arrow:", disabled=bool(refusal))
    if chosen:
        preset = presets.get(chosen.name)
        about = (
            chosen.about if not preset or preset.changed({"seed": chosen.seed}) == chosen else "Changed in Settings."
        )
        cost = f"{chosen.parameters:,} parameters, about {duration(trainer.seconds_for(chosen))}."
        st.markdown(f"{plain(about)} {cost}", width="stretch")
        if settings.open:
            what.caption(cost)
with notices:
    for problem in filter(None, (st.session_state.pop("refusal", None), refusal)):
        (what if problem is refusal and settings.open else st).error(plain(str(problem)))
    if pressed and chosen and not refusal:
        with refusals():
            started = trainer.submit(visitor().name, chosen, st.session_state.get("device", "auto"))
            show_run(started.id)
            wait_for_first_point(started)

wanted = st.session_state.get("shown_run")
choices = visible_runs([wanted] if wanted else [])
if linked_run and wanted not in choices:
    notices.warning("The link names a run that is not here. It may be cut short, or the run deleted or damaged.")
elif wanted and wanted not in choices:
    notices.warning("The run that was shown here has been deleted.")
    del st.session_state.shown_run
shown = choices.get(wanted or "") or next(iter(choices.values()))
address.keep("run", shown.id)


def curves() -> None:
    with st.container():
        if not shown.active:
            results.outcome(shown)
    chart.show_in_a_row(run_charts(shown))


live(choices.values(), curves)

if not all(run.shipped for run in choices.values()):
    st.session_state.run_choice = shown.id
    st.selectbox(
        "Run shown",
        choices,
        format_func=lambda key: choices[key].label + " (shipped)" * choices[key].shipped,
        key="run_choice",
        on_change=lambda: show_run(st.session_state.run_choice),
        width=320,
    )
    manage.warn_of_a_wiped_disk()
with refusals():
    if shown.finished:
        results.details(shown)
    elif not shown.active:
        results.whole_run(shown)
