"""Turn the JavaScript and CSS in this folder into Streamlit components."""

import re
from pathlib import Path

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

FOLDER = Path(__file__).parent


def script(name: str) -> str:
    """An inline component is one module, so each file that it imports is written in its place."""
    written = set()

    def inline(name: str) -> str:
        if name in written:
            return ""
        written.add(name)
        source = (FOLDER / name).read_text("utf-8")
        return re.sub(r'^import .* from "\./(.+)";$', lambda match: inline(match[1]), source, flags=re.MULTILINE)

    return inline(name)


def component(name: str) -> ComponentRenderer:
    # Not in a shadow root, so that screen readers and `[data-reading]` find what it shows.
    return st.components.v2.component(f"digitlab_{name}", js=script(f"{name}.js"), isolate_styles=False)


def style() -> None:
    st.html(FOLDER / "page.css")
    st.html(FOLDER / "panel.css")
