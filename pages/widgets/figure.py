"""Show the figures that core.inside.figures makes."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from core.inside.figures import Figure
from pages.widgets import frontend

Item = TypeVar("Item")


def show(figure: Figure, key: str, on_pick: Callable[[Any], None] | None = None) -> None:
    """`on_pick` gets what was clicked: a picture's index, or a cell's row and column."""

    def picked() -> None:
        if on_pick and (pick := st.session_state[key].get("pick")):
            on_pick(pick["value"])

    frontend.mount("figures", figure | {"pickable": bool(on_pick)}, key, on_pick_change=picked)


def into(key: str) -> Callable[[Any], None]:
    """An `on_pick` that keeps the pick in the session."""
    return lambda value: st.session_state.update({key: value})


def one_page(items: list[Item], key: str, size: int) -> list[Item]:
    """Shows the page numbers, if there are several, and returns the items of the chosen page."""
    pages = math.ceil(len(items) / size)
    page = st.pagination(pages, max_visible_pages=5, key=key) if pages > 1 else 1
    return items[(page - 1) * size : page * size]
