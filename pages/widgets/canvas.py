"""The drawing canvas, with Undo and Clear. Its strokes survive a visit to another page."""

from typing import Any

import streamlit as st
from streamlit_drawable_canvas import st_canvas

from core import links
from core.ink.strokes import CANVAS, PEN
from core.links import Points
from pages.widgets import address

INK = "#ffffff"
STYLE = {
    "stroke": INK,
    "strokeWidth": PEN,
    "strokeLineCap": "round",
    "strokeLineJoin": "round",
    "fill": None,
}


def _strokes(json_data: dict[str, Any] | None) -> list[Points]:
    """A path is a list of commands such as ["Q", control x, control y, x, y]; the pen went through each first pair."""
    paths = [shape["path"] for shape in (json_data or {}).get("objects", []) if shape.get("path")]
    return [[[round(command[1], 1), round(command[2], 1)] for command in path] for path in paths]


def _shapes(strokes: list[Points]) -> list[dict[str, Any]]:
    return [
        {"type": "Path", "path": [["L" if index else "M", *point] for index, point in enumerate(stroke)], **STYLE}
        for stroke in strokes
    ]


def current_strokes() -> list[Points]:
    return st.session_state.get("strokes", [])


def version() -> int:
    """Changes whenever the canvas is given other strokes than it has."""
    return st.session_state.get("canvas_version", 0)


def replace_strokes(strokes: list[Points]) -> None:
    st.session_state.strokes = st.session_state.canvas_start = strokes
    # The canvas reloads only when its starting drawing changes, so each gets a new number.
    st.session_state.canvas_version = version() + 1


def take_linked_drawing() -> None:
    if (strokes := address.arriving("drawing", links.to_drawing)) is not None:
        replace_strokes(strokes)


def canvas() -> list[Points]:
    if "canvas" not in st.session_state:  # newly on screen
        replace_strokes(current_strokes())

    def keep() -> None:
        st.session_state.canvas_sent = True

    start = {"objects": _shapes(st.session_state.canvas_start), "n": version()}
    result = st_canvas(
        stroke_width=PEN,
        stroke_color=INK,
        background_color="#000000",
        width=CANVAS,
        height=CANVAS,
        initial_drawing=start,
        key="canvas",
        on_change=keep,
    )
    # Just after Undo or Clear, json_data still holds the old drawing, so take it only when it has been sent.
    if st.session_state.pop("canvas_sent", False) and st.session_state.get("canvas_shown") == start["n"]:
        st.session_state.strokes = _strokes(result.json_data)
    st.session_state.canvas_shown = start["n"]

    with st.container(horizontal=True):
        st.button(
            "Undo",
            icon=":material/undo:",
            width="stretch",
            on_click=lambda: replace_strokes(current_strokes()[:-1]),
        )
        st.button("Clear", icon=":material/ink_eraser:", width="stretch", on_click=replace_strokes, args=([],))
    return current_strokes()
