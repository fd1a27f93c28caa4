"""Draw a digit, or step through the test images, and see what the model makes of it."""

import numpy as np
import streamlit as st

from core import mnist, model, strokes, view
from pages.widgets import canvas, frontend
from pages.widgets.visitor import pick_model

panel = frontend.component("reading")

st.title("Draw a digit", anchor=False)
with st.container(horizontal=True, gap="medium", key="cards"):
    ink_card = st.container(width=canvas.SIDE)
    reading_card = st.container(key="reading_card")
    model_card = st.container(key="model_card")

with model_card:
    network = model.load(pick_model("small").model_path)

with ink_card:
    source = st.segmented_control(
        "Read from",
        ["Canvas", "Test images"],
        default="Canvas",
        required=True,
        label_visibility="collapsed",
        width="stretch",
    )
    if source == "Canvas":
        drawing = strokes.checked(canvas.canvas())
        image = strokes.draw(drawing) if drawing else None
    else:
        test = mnist.load("test")
        picture = st.empty()
        index = st.number_input("Test image", 0, len(test.labels) - 1, key="image", persist_state="session")
        image = test.images([index])
        enlarged = test.pixels[index, 0].repeat(12, 0).repeat(12, 1)
        picture.image(enlarged, f"Labelled {test.labels[index]}", "stretch", output_format="PNG", alt="The test image")

if image is None:  # no reading, but the maps of an empty image show what is to come
    shown = {"maps": view.describe(network, np.zeros((1, 1, 28, 28), np.float32))["maps"]}
else:
    shown = view.describe(network, image)

with reading_card:
    panel(data={"part": "reading", "view": shown | {"maps": []}}, key="reading")
with model_card:
    panel(data={"part": "maps", "view": {"maps": shown["maps"]}}, key="maps")
    st.caption(
        "Each tile is one filter's response across the image: orange is positive, blue negative."
        if network.map_names
        else "This network has no feature maps to show."
    )
