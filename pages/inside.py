"""Look inside a model: its layers, its filters, what drove an answer, and its mistakes."""

import streamlit as st

from core import links, mnist, reading
from core.charts.base import Axis, lines
from core.ink.strokes import Drawing
from pages.inside_tabs import Subject, data, filters, layers, mistakes, moving, why
from pages.widgets import address, chart
from pages.widgets.canvas import current_strokes, take_linked_drawing
from pages.widgets.text import plain
from pages.widgets.visitor import pick_model

TABS = {
    "Layers": layers.show,
    "Filters": filters.show,
    "Why this answer": why.show,
    "Shift and rotate": moving.show,
    "Mistakes": mistakes.show,
    "Data": data.show,
}
TEST, DRAWING = "Test image", "My drawing"

address.title("Inside a network")
take_linked_drawing()
test = mnist.load("test")
with st.container(horizontal=True, vertical_alignment="bottom"):
    with st.container(width=180):
        entry = pick_model("classic")
    source = TEST
    if strokes := current_strokes():
        source = st.segmented_control(
            "Show it", [DRAWING, TEST], default=DRAWING, required=True, key="inside_source", persist_state="session"
        )
    if source == TEST:
        index = st.number_input(TEST, width=130, **address.number("image", 0, 0, len(test.labels) - 1))
        image, origin = test.images([index]), f"Labelled {test.labels[index]}, read"
    else:
        digits = reading.read(Drawing(strokes), entry.network).digits
        image, origin = max(digits, key=lambda digit: max(digit.pieces)).steps.centred, "Your last digit is read"
    address.keep("drawing", links.of_drawing(strokes if source == DRAWING else []))
    subject = Subject(entry, image)
    with st.container(gap=None, key="prose_verdict"):
        st.markdown(f"{origin} as **{subject.answer}** with {subject.probs.max():.1%} confidence.")
        st.caption(plain(entry.facts()))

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
