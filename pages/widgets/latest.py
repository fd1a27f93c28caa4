"""What the Draw page read last, which the Inside page then opens on."""

import streamlit as st

from core.ink import reading
from core.ink.pieces import Ink
from core.ink.strokes import Drawing
from pages.widgets import uploads
from pages.widgets.canvas import current_strokes

TEST, DRAWING, PHOTO = "Test image", "My drawing", "My photo"
SOURCE_KEY = "latest_source"


def use(source: str) -> None:
    st.session_state[SOURCE_KEY] = source


def keep_photo(picture: Ink | None) -> None:
    uploads.held().results["picture"] = picture


def inks() -> dict[str, Ink]:
    """The visitor's own drawing and photo, as far as they hold any ink."""
    found = {DRAWING: Drawing(current_strokes()), PHOTO: uploads.held().results.get("picture")}
    return {source: ink for source, ink in found.items() if ink and len(ink.boxes) and not reading.is_a_dot(ink)}
