"""A widget for a field of a recipe, from the field's own type."""

from typing import Any, get_args

import streamlit as st
from pydantic import BaseModel


def field(model: type[BaseModel], values: dict[str, Any], name: str, label: str, key: str, **options: Any) -> None:
    """Shows values[name], and writes the visitor's choice back."""
    info = model.model_fields[name]
    value = values.get(name, info.default)
    options = {"key": f"{key}.{name}", "width": 138, **options}
    if choices := get_args(info.annotation):
        values[name] = st.selectbox(label, choices, choices.index(value), **options)
    elif info.annotation is bool:
        values[name] = st.checkbox(label, value, key=options["key"])
    elif info.annotation is str:
        values[name] = st.text_input(label, value, **options)
    else:
        number: Any = info.annotation
        options.setdefault("format", "%g" if number is float else "%d")
        # With no bounds: past one, the browser would keep the old value in silence, where the model names the fault.
        values[name] = st.number_input(label, value=number(value), **options)
