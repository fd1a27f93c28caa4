"""Look inside a model: its layers, its filters, what drove an answer, and its mistakes."""

import streamlit as st

from core import mnist
from core.charts.base import Axis, lines
from core.ink import reading
from core.server import links
from pages.inside_tabs import Subject, data, filters, layers, mistakes, moving, why
from pages.widgets import address, chart, latest, moment
from pages.widgets.canvas import current_strokes, take_linked_drawing
from pages.widgets.latest import DRAWING, TEST
from pages.widgets.text import escape_markdown
from pages.widgets.visitor import pick_model

TABS = {
    "Layers": layers.show,
    "Filters": filters.show,
    "Why this answer": why.show,
    "Shift and rotate": moving.show,
    "Mistakes": mistakes.show,
    "Data": data.show,
}

address.title("Inside a network")
if take_linked_drawing():
    latest.use(DRAWING)
test, inks = mnist.load("test"), latest.inks()
with st.container(horizontal=True, vertical_alignment="bottom"):
    with st.container(width=180):
        final = pick_model("classic")
    with st.container(width=170):
        entry = moment.pick(final)
    source = TEST
    if inks:
        if st.session_state.get(latest.SOURCE_KEY) not in inks:
            latest.use(TEST)
        source = (
            st.segmented_control(
                "Show it", [*inks, TEST], required=True, key=latest.SOURCE_KEY, persist_state="session"
            )
            or TEST
        )
    if source == TEST:
        index = st.number_input(TEST, width=130, **address.number("image", 0, 0, len(test.labels) - 1))
        image, origin = test.images([index]), f"Labelled {test.labels[index]}, read"
    else:
        centre = st.toggle("Scale and centre", **address.choice("centre", (True, False)))
        digit = reading.read(inks[source], entry.network, centre).main_digit(inks[source])
        image, origin = digit.drawn.centred, f"Your {'last' if source == DRAWING else 'first'} digit is read"
    address.keep("drawing", links.of_drawing(current_strokes() if source == DRAWING else []))
    subject = Subject(entry, image)
    with st.container(gap=None, key="prose_verdict"):
        st.markdown(f"{origin} as **{subject.answer}** with {subject.probs.max():.1%} confidence.")
        st.caption(escape_markdown(entry.facts()))
    if entry is not final:
        moment.answers_over_time(final, entry, image)

for tab, show in zip(
    st.tabs(list(TABS), key=address.choice("tab", TABS)["key"], on_change="rerun"), TABS.values(), strict=True
):
    if tab.open:
        with tab:
            show(subject)

# Hidden: the browser fetches and runs the code for these now, instead of at the click that first needs it.
with st.container(key="preload"):
    chart.show(lines("Empty", Axis("x"), Axis("y"), {}))
    st.slider("Empty")
