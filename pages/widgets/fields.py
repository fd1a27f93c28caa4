"""A widget for a field of a recipe or of the limits, from the field's own type."""

from typing import Any, get_args

import streamlit as st
from pydantic import BaseModel


def field(model: type[BaseModel], values: dict[str, Any], name: str, label: str, key: str, **options: Any) -> Any:
    """Shows values[name], and returns what the visitor has made of it."""
    info = model.model_fields[name]
    value, options = values.get(name, info.default), {"key": f"{key}.{name}", **options}
    if choices := get_args(info.annotation):
        return st.selectbox(label, choices, choices.index(value), **options)
    if info.annotation is bool:
        options["width"] = "content"
        return st.checkbox(label, value, **options)
    if info.annotation is str:
        return st.text_input(label, value, **options)
    number: Any = info.annotation
    # With no bounds: past one, the browser would keep the old value in silence, where the model names the fault.
    return st.number_input(label, value=number(value), format="%g" if number is float else "%d", **options)


def live_field(model: type[BaseModel], values: dict[str, Any], name: str, label: str, key: str, **options: Any) -> None:
    """Writes a change back before the page runs, so that it counts even if that run hides the field."""

    def write_back() -> None:
        values[name] = st.session_state[f"{key}.{name}"]

    field(model, values, name, label, key, on_change=write_back, **{"width": 148, **options})
