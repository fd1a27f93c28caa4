"""Train a preset, or a network of one's own, and watch its curves arrive."""

import streamlit as st

from core.charts.curves import run_charts
from core.errors import LabError
from core.recipes import recipe
from core.server import links, quota
from core.server.scheduler import scheduler
from pages.widgets import address, chart, editor, manage, results
from pages.widgets.progress import duration, live
from pages.widgets.text import escape_markdown, showing_errors
from pages.widgets.visitor import visible_runs, visitor

scheduler.warm()
presets = recipe.presets()


def show_run(name: str) -> None:
    st.session_state.shown_run = name


def start_from_preset() -> None:
    if name := st.session_state.preset:
        editor.start_from(presets[name])
        show_run(name)


address.title("Train a network")
if linked := address.arriving("recipe", links.to_recipe):
    editor.start_from(linked)
    if linked.name in presets:
        show_run(linked.name)
if linked_run := address.arriving("run", str):
    show_run(linked_run)
draft = editor.current_draft()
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
    chosen = draft.recipe()
    address.keep("recipe", links.of_recipe(chosen))
    quota.check_recipe(chosen, scheduler.seconds_for(chosen))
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
        cost = f"{chosen.parameters:,} parameters, about {duration(scheduler.seconds_for(chosen))}."
        st.markdown(f"{escape_markdown(chosen.about)} {cost}", width="stretch")
        if settings.open:
            what.caption(cost)
with notices:
    if refusal:
        (what if settings.open else st).error(escape_markdown(str(refusal)))
    if pressed and chosen and not refusal:
        with showing_errors():
            started = scheduler.submit(visitor().name, chosen, editor.device())
            show_run(started.id)
            scheduler.wait_for_first_point(started)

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
        format_func=lambda key: f"{key} (shipped)" if choices[key].shipped else choices[key].label,
        key="run_choice",
        on_change=lambda: show_run(st.session_state.run_choice),
        width=320,
    )
    manage.warn_of_a_wiped_disk()
with showing_errors():
    if shown.finished:
        results.details(shown)
    elif not shown.active:
        results.whole_run(shown)
