"""Train a preset, or a network of one's own, and watch it learn."""

from functools import partial

import streamlit as st

from core.analysis import compare, mysteries
from core.charts.curves import run_charts
from core.errors import LabError
from core.homework.challenge import Challenge
from core.recipes import recipe
from core.recipes.recipe import Recipe
from core.runs.run import Run
from core.server import links, quota
from core.server.progress import duration
from core.server.scheduler import scheduler
from pages.widgets import address, chart, editor, homework, learning, manage, results
from pages.widgets.progress import live
from pages.widgets.text import escape_markdown, showing_errors
from pages.widgets.visitor import visible_runs, visitor

PRESETS = recipe.presets()
FEW_EPOCHS = 2  # too few for a curve with one point an epoch


def show_run(name: str) -> None:
    st.session_state.shown_run = name


def start_from(chosen: Recipe) -> None:
    editor.start_from(chosen)
    if chosen.name in PRESETS:
        show_run(chosen.name)


def start_from_preset() -> None:
    if name := st.session_state.preset:
        start_from(PRESETS[name])


def submit(recipes: list[Recipe], challenge: Challenge | None, varied: str = "") -> list[Run]:
    if challenge:
        for one in recipes:
            challenge.check(one)
    titles = {one: compare.title_for(one, varied) for one in recipes}
    runs = scheduler.submit_all(visitor().name, titles, editor.device(), challenge.id if challenge else "")
    show_run(runs[0].id)
    return runs


def train_and_compare(challenge: Challenge | None, recipes: list[Recipe], varied: str) -> None:
    shown = {"runs": ",".join(run.id for run in submit(recipes, challenge, varied))}
    if recipes[0].epochs <= FEW_EPOCHS:
        shown["curve"] = "Training loss"
    st.switch_page("pages/compare.py", query_params=shown)


def controls() -> Run | None:
    """The preset, Train, and the editor. Returns the run that this press of Train has started."""
    draft, chosen, refusal = editor.current_draft(), None, None
    with st.container():
        challenge = homework.being_trained_for(draft)
    try:
        chosen = draft.recipe()
        address.keep("recipe", links.of_recipe(chosen))
        quota.check_recipe(chosen, scheduler.seconds_for(chosen))
        if challenge:
            challenge.check(chosen)
    except LabError as error:
        refusal = error
    st.session_state.preset = preset = draft.fields["name"] if draft.fields["name"] in PRESETS else None
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        st.selectbox(
            "Preset",
            PRESETS,
            key="preset",
            placeholder="Your own",
            on_change=start_from_preset,
            label_visibility="collapsed",
        )
        pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
    started = None
    with st.container(key="about", gap="xxsmall"), showing_errors():
        if preset and chosen != PRESETS[preset]:
            st.button(f"Back to {preset}", type="tertiary", icon=":material/undo:", on_click=start_from_preset)
        if refusal or not chosen:
            raise LabError(refusal)
        seen = f"{chosen.images_seen:,} images seen, " if challenge else ""
        cost = f"{chosen.parameters:,} parameters, {seen}about {duration(scheduler.seconds_for(chosen))}."
        st.caption(f"{escape_markdown(chosen.about)} {cost}")
        if pressed:
            (started,) = submit([chosen], challenge)
    editor.tabs(draft, chosen, partial(train_and_compare, challenge))
    return started


def pick_run(choices: dict[str, Run], shown: Run) -> None:
    st.session_state.run_choice = shown.id
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Run shown",
            choices,
            format_func=lambda name: f"{name} (shipped)" if choices[name].shipped else choices[name].label,
            key="run_choice",
            on_change=lambda: show_run(st.session_state.run_choice),
            width=320,
        )
        if not shown.is_script:
            st.button("Edit its recipe", icon=":material/edit:", on_click=editor.start_from, args=(shown.recipe,))
        st.button("Try a mystery", icon=":material/quiz:", on_click=start_from, args=(PRESETS[mysteries.NAMES[0]],))
    manage.warn_of_a_wiped_disk()


scheduler.warm()
with st.container():
    address.title("Train a network")
    if linked := address.arriving("recipe", links.to_recipe):
        start_from(linked)
    if linked_run := address.arriving("run", str):
        show_run(linked_run)
with st.container(horizontal=True, gap="medium", key="workbench"):
    recipe_card, live_card = st.container(key="recipe", gap="xsmall"), st.container(key="live", gap="xsmall")
with recipe_card:
    just_started = controls()

wanted = st.session_state.get("shown_run")
choices = visible_runs([wanted] if wanted else [])
shown = choices.get(wanted or "") or next(iter(choices.values()))
with live_card:
    with st.container(key="status", gap="xxsmall"), showing_errors():
        address.keep("run", shown.id)
        if wanted and wanted not in choices:
            st.warning("The run, or the link to it, is not here. The link may be cut short, or the run deleted.")
            del st.session_state.shown_run
        live(choices.values())
        if not shown.active:
            results.outcome(shown)
    with st.container(), showing_errors():
        if shown.record.format > 1:
            learning.show([shown], bool(just_started))
        else:
            chart.show(run_charts(shown)[0])
    with showing_errors():
        results.later_findings(shown)

pick_run(choices, shown)
with showing_errors():
    if not shown.active:
        chart.show_in_a_row(run_charts(shown)[1:])
    if shown.finished and not shown.is_script:
        results.details(shown)
    elif not shown.active:
        results.whole_run(shown)
