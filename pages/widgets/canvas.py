"""The drawing canvas, with Undo and Clear. The browser owns the strokes, and the session has a copy for other pages."""

import streamlit as st
from streamlit_drawable_canvas import st_canvas

from core.ink import strokes
from core.ink.strokes import CANVAS, PEN
from core.server import links
from core.server.links import Points
from pages.widgets import address, frontend


def current_strokes() -> list[Points]:
    return st.session_state.get("strokes", [])


def take_linked_drawing() -> bool:
    """Returns whether a link has just brought one."""
    if (linked := address.arriving("drawing", links.to_drawing)) is not None:
        st.session_state.strokes = linked
    return bool(linked)


def canvas() -> list[Points]:
    with st.container(key="canvas_and_pad", gap=None):
        st_canvas(
            stroke_width=PEN, stroke_color="#ffffff", width=CANVAS, height=CANVAS, update_streamlit=False, key="canvas"
        )
        start = {"part": "pad", "strokes": current_strokes(), "side": CANVAS, "pen": PEN}
        pad = frontend.mount("reading", start, "pad", on_strokes_change=lambda: None)
    if (drawn := pad.get("strokes")) is not None:
        st.session_state.strokes = [stroke.tolist() for stroke in strokes.checked(drawn)]
    return current_strokes()
