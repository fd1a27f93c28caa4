"""Draw digits, photograph them or step through the test images, and see what the model makes of them."""

from typing import Any

import streamlit as st

from core import mnist, paths
from core.errors import LabError
from core.ink import reading, view
from core.ink.pieces import Ink
from core.ink.strokes import CANVAS, Drawing
from core.models.catalogue import Entry
from core.server import links
from pages.widgets import address, canvas, frontend, latest
from pages.widgets.text import escape_markdown
from pages.widgets.visitor import pick_model


def panel(part: str, **data: Any) -> None:
    frontend.mount("reading", {"part": part, **data}, f"{part}_panel")


def describe(ink: Ink, hint: str, entry: Entry, centre: bool) -> dict[str, Any]:
    return view.describe(reading.read(ink, entry.network, centre), entry.network, ink) | {
        "hint": hint,
        "centre": centre,
    }


def from_canvas(entry: Entry, centre: bool) -> dict[str, Any]:
    latest.use(latest.DRAWING)
    strokes = canvas.canvas()
    shown = describe(Drawing(strokes), "Draw a digit, or several, any size, anywhere.", entry, centre)
    return {"view": shown, "strokes": strokes, "model": entry.id}


def from_photo(entry: Entry, centre: bool) -> dict[str, Any]:
    from pages.widgets.photo import photo  # OpenCV would slow the first view down

    panel("photo")
    latest.use(latest.PHOTO)
    latest.keep_photo(None)
    if chosen := photo():
        picture, preview = chosen
        latest.keep_photo(picture)
        return {"view": describe(picture, "No ink was found in this picture.", entry, centre) | {"photo": preview}}
    return {"view": describe(Drawing([]), "Choose a picture of one digit or of several lines.", entry, centre)}


def from_test_set(entry: Entry, centre: bool) -> dict[str, Any]:
    latest.use(latest.TEST)
    test, picture = mnist.load("test"), st.empty()
    index = st.number_input("Test image", **address.number("image", 0, 0, len(test.labels) - 1))
    enlarged = test.pixels[index, 0].repeat(12, 0).repeat(12, 1)
    picture.image(enlarged, f"Labelled {test.labels[index]}", "stretch", output_format="PNG", alt="The test image")
    return {"view": view.describe_image(test.images([index]), entry.network)}


SOURCES = {"Canvas": from_canvas, "Photo": from_photo, "Test images": from_test_set}

address.title("Draw a digit")
canvas.take_linked_drawing()
with st.container(horizontal=True, gap="medium", key="cards"):
    ink_card = st.container(width=CANVAS)
    reading_card = st.container(key="reading_card")
    model_card = st.container(key="model_card")

with model_card:
    entry = pick_model(paths.DEFAULT_MODEL)
    st.caption(escape_markdown(entry.facts()))
    panel("maps")
    st.caption(
        "Each tile is one filter's response across the image: orange is positive, blue negative."
        if entry.network.map_names
        else "This network has no feature maps to show."
    )

with ink_card:
    source = st.segmented_control(
        "Read from",
        SOURCES,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **address.choice("source", SOURCES),
    )

centre = True
if source != "Test images":
    st.header("From ink to 28 × 28", anchor=False)
    with st.container(horizontal=True, gap="medium"):
        with st.container(width=CANVAS):
            panel("steps")
        with st.container(key="prose_steps"):
            centre = st.toggle("Scale and centre", **address.choice("centre", (True, False)))
            st.markdown(
                "Every MNIST digit is 20 pixels across and centred by its mass, so a model has seen nothing else. "
                "Turn this off and draw small, in a corner: the model then gets the first picture, as in most demos."
            )

with ink_card:
    try:
        data = SOURCES[source](entry, centre)
    except LabError as error:
        data = {"view": reading.failure(error) | {"digits": []}}
    address.keep("drawing", links.of_drawing(data.get("strokes", [])))
with reading_card:
    panel("reading", **data)
    panel("corrections")
