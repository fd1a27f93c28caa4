"""Shift, rotate and spoil the digit, for the chosen model and a second one."""

import streamlit as st

from core.charts import moving as charts
from core.inside import figures, moving
from core.mnist import Images
from core.models.catalogue import Entry
from core.runs.run import Run
from pages.inside_tabs import Subject
from pages.widgets import address, chart, figure
from pages.widgets.text import escape_markdown, prose, table
from pages.widgets.visitor import runs_to_choose

RIVALS = ("small", "mlp")  # the first that is not the chosen model
LESSON = (
    "Convs alone do not make a network read a moved digit. Their maps move with it, and a linear layer after them has "
    "weights of its own for each place. A **global average** forgets the place, so it copes even with shifts that it "
    "never saw. **Shifts in training** teach any network the shifts that it was shown, and a little more. Neither does "
    "anything for rotation or noise."
)


def pick_rival(chosen: Entry) -> Entry:
    linked = address.arriving("beside", str)
    runs = {name: run for name, run in runs_to_choose([linked or ""]).items() if run.is_scored and name != chosen.id}
    if (wanted := linked or st.session_state.get("beside")) not in runs:
        wanted = next(name for name in RIVALS if name in runs)
    st.session_state.beside = wanted
    name = st.selectbox("Beside", runs, format_func=lambda name: runs[name].label, key="beside")
    address.keep("beside", name)
    return Entry.of_run(runs[name])


def slider(change: str) -> int:
    amounts = moving.AMOUNTS[change]
    return st.slider(
        charts.TITLES[change],
        step=min(amounts.step, 5),
        on_change=lambda: st.session_state.update(last_change=change),
        **address.number(change, 0, amounts[0], amounts[-1]),
    )


def reading(entry: Entry, image: Images) -> str:
    probs = entry.network.probs(image)[0]
    return f"{escape_markdown(entry.name)} reads **{probs.argmax()}**, at {probs.max():.0%}"


def how_it_was_made(run: Run | None) -> list[str]:
    if not run or run.is_script:
        return ["unknown"] * 3
    kinds, augment = {layer.type for layer in run.recipe.layers}, run.recipe.augment
    changes = [f"{most:g}{unit}" for most, unit in ((augment.shift, " pixels"), (augment.rotate, "°")) if most]
    parts = (kinds & {"conv", "edges"}, "global_avg_pool" in kinds)
    return [*("yes" if part else "no" for part in parts), ", ".join(changes) or "no"]


def show(subject: Subject) -> None:
    result, controls, curves = st.columns([3, 3, 4], gap="large")
    with controls, st.container(gap=None):
        changes = {change: slider(change) for change in moving.AMOUNTS}
    image = moving.moved(subject.image, **changes)
    with result, st.container(gap="xsmall"):
        pair = [subject.entry, pick_rival(subject.entry)]
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            with st.container(width=140):
                figure.show(figures.pictures(image[:, 0], [""], 140), "moved")
            st.markdown("\n\n".join(reading(entry, image) for entry in pair))
    change = st.session_state.get("last_change") or max(changes, key=lambda name: bool(changes[name]))
    scored = [entry for entry in pair if not (entry.run and entry.run.is_sealed)]
    with curves:
        chart.show(charts.against(change, changes[change], scored))
    prose(LESSON)
    count = charts.sample_size(scored)
    rows = [
        [entry.name, *how_it_was_made(entry.run), f"{moving.accuracies(entry.network, 'right', count)[5]:.0%}"]
        for entry in scored
    ]
    table(("model", "convs", "global average", "moved in training", "at 5 pixels"), rows)
