"""Draw digits, photograph them or step through the test images, and see what the model makes of them."""

from typing import Any, NamedTuple

import streamlit as st

from core import mnist, paths
from core.errors import LabError
from core.ink import reading, view
from core.ink.pieces import Ink
from core.ink.strokes import CANVAS, Drawing
from core.mnist import Images
from core.models.catalogue import Entry
from core.server import links
from pages.widgets import address, canvas, frontend, latest, moment
from pages.widgets.text import escape_markdown, showing_errors
from pages.widgets.visitor import pick_model


def panel(part: str, **data: Any) -> None:
    frontend.mount("reading", {"part": part, **data}, f"{part}_panel")


class Shown(NamedTuple):
    data: dict[str, Any]  # for the reading panel
    image: Images | None = None  # of the digit that it starts on


def describe(ink: Ink, hint: str, entry: Entry, centre: bool) -> Shown:
    result = reading.read(ink, entry.network, centre)
    described = view.describe(result, entry.network, ink) | {"hint": hint, "centre": centre}
    return Shown({"view": described}, result.main_digit(ink).drawn.centred if result.digits else None)


def from_canvas(entry: Entry, centre: bool) -> Shown:
    latest.use(latest.DRAWING)
    strokes = canvas.canvas()
    shown = describe(Drawing(strokes), "Draw a digit, or several, any size, anywhere.", entry, centre)
    shown.data.update(strokes=strokes, model=entry.id)
    return shown


def from_photo(entry: Entry, centre: bool) -> Shown:
    from pages.widgets.photo import photo  # OpenCV would slow the first view down

    panel("photo")
    latest.use(latest.PHOTO)
    latest.keep_photo(None)
    if not (chosen := photo()):
        return describe(Drawing([]), "Choose a picture of one digit or of several lines.", entry, centre)
    latest.keep_photo(chosen.picture)
    shown = describe(chosen.picture, "No ink was found in this picture.", entry, centre)
    shown.data["view"]["photo"] = chosen.preview
    return shown


def from_test_set(entry: Entry, centre: bool) -> Shown:
    latest.use(latest.TEST)
    test, picture = mnist.load("test"), st.empty()
    index = st.number_input("Test image", **address.number("image", 0, 0, len(test.labels) - 1))
    enlarged = test.pixels[index, 0].repeat(12, 0).repeat(12, 1)
    picture.image(enlarged, f"Labelled {test.labels[index]}", "stretch", output_format="PNG", alt="The test image")
    image = test.images([index])
    return Shown({"view": view.describe_image(image, entry.network)}, image)


SOURCES = {"Canvas": from_canvas, "Photo": from_photo, "Test images": from_test_set}

with st.container(gap=None):
    address.title("Draw a digit")
    with st.container(horizontal=True, gap="xxsmall", vertical_alignment="center", key="purpose"):
        st.markdown("**Digit Lab** shows how a network learns to read.", width="content")
        st.page_link("pages/train.py", label="Train your own in seconds", icon=":material/arrow_forward:")
canvas.take_linked_drawing()
with st.container(horizontal=True, gap="medium", key="cards"):
    ink_card = st.container(width=CANVAS)
    reading_card = st.container(key="reading_card")
    model_card = st.container(key="model_card")

with model_card:
    final = pick_model(paths.DEFAULT_MODEL)
    with st.container(gap=None):
        entry = moment.pick(final)
        st.caption(escape_markdown(entry.facts()))
    over_time = st.container()
    panel("maps")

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
        data, image = SOURCES[source](entry, centre)
    except LabError as error:
        data, image = Shown({"view": reading.failure(error) | {"digits": []}})
    address.keep("drawing", links.of_drawing(data.get("strokes", [])))
with reading_card:
    panel("reading", **data)
    panel("corrections")
if image is not None:
    with over_time, showing_errors():
        moment.answers_over_time(final, entry, image)
