"""A widget for a field of a recipe, from the field's own type and bounds."""

from typing import Any, get_args

import streamlit as st
from pydantic import BaseModel


def field(model: type[BaseModel], values: dict[str, Any], name: str, label: str, key: str, **options: Any) -> None:
    """Shows values[name], and writes the visitor's choice back."""
    info = model.model_fields[name]
    value = values.get(name, info.default)
    options = {"key": f"{key}.{name}", "width": 138, **options}
    rules = {
        rule: getattr(one, rule) for one in info.metadata for rule in ("ge", "le", "max_length") if hasattr(one, rule)
    }
    if choices := get_args(info.annotation):
        values[name] = st.selectbox(label, choices, choices.index(value), **options)
    elif info.annotation is bool:
        values[name] = st.checkbox(label, value, key=options["key"])
    elif info.annotation is str:
        values[name] = st.text_input(label, value, rules.get("max_length"), **options)
    else:
        number: Any = info.annotation
        low, high = (number(rules[rule]) if rule in rules else None for rule in ("ge", "le"))
        options.setdefault("format", "%g" if number is float else "%d")
        values[name] = st.number_input(label, low, high, number(value), **options)
