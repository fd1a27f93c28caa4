"""Turn the JavaScript in this folder into Streamlit components."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

FOLDER = Path(__file__).parent


@cache
def script(name: str) -> str:
    """An inline component is one module, so each file that it imports is written in its place, sharing its names."""
    written = set()

    def inline(name: str) -> str:
        if name in written:
            return ""
        written.add(name)
        source = (FOLDER / name).read_text("utf-8")
        return re.sub(r'^import .* from "\./(.+)";$', lambda match: inline(match[1]), source, flags=re.MULTILINE)

    return inline(name)


def mount(name: str, data: dict[str, Any], key: str, width: Any = "stretch", **callbacks: Any) -> Mapping[str, Any]:
    """Returns the state that the component has set."""
    # Not in a shadow root, so that screen readers and `[data-reading]` find what it shows.
    component = st.components.v2.component(f"digitlab_{name}", js=script(f"{name}.js"), isolate_styles=False)
    # The data is in a list, or Streamlit would try each of its values as a dataframe.
    return component(data=[data], key=key, width=width, **callbacks)
