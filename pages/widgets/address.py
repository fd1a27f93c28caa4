"""Keep what is on screen in the address, so that the address is a link to it."""

import math
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

import streamlit as st

from core.errors import LabError
from core.server import links
from core.server.tunnel import tunnel
from pages.widgets import frontend
from pages.widgets.text import escape_markdown

T = TypeVar("T")
# A quick second click still carries the address from before the first, and must not undo it.
ECHO_SECONDS = 5
# All that "Copy link" passes on. A private Space, for one, puts a credential in the address too.
NAMES = (
    *("model", "step", "drawing", "source", "image", "centre", "tab", "recipe", "run", "runs", "by", "curve"),
    *("seed", "score", "classes", "loss", "among", "beside", "right", "down", "degrees", "noise", "gap"),
    *("editor", "challenge", "view"),
)


def title(text: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.title(text, anchor=False)
        frontend.mount("link", {"names": NAMES, "shared": tunnel.origin}, "copy_link", width="content")


def _written(name: str) -> dict[str, float]:
    """A parameter's latest texts, each with the time until which the browser may still send it back."""
    return st.session_state.setdefault(f"written.{name}", {})


def arriving(name: str, parse: Callable[[str], T]) -> T | None:
    """The value that a link or the Back button has just brought, if any. One that makes no sense gets a message."""
    if (text := st.query_params.get(name)) is None or _written(name).get(text, 0) > time.monotonic():
        return None
    try:
        return parse(text)
    except LabError as error:
        st.warning(escape_markdown(f"The link's {name} could not be read. {error}"))
        return None


def keep(name: str, text: str) -> None:
    """Put a parameter in the address. Empty text takes it out."""
    assert name in NAMES
    if len(text) > links.MAX_LENGTH:
        st.caption(f"This {name} is too large for a link, so the link leaves it out.")
        text = ""
    now, written = time.monotonic(), _written(name)
    for old, until in list(written.items()):
        written[old] = min(until, now + ECHO_SECONDS)
        if until < now:
            del written[old]
    written[text] = math.inf
    if not text:
        st.query_params.pop(name, None)
    elif st.query_params.get(name) != text:
        st.query_params[name] = text


def set_bound(name: str, value: object) -> None:
    """Change what a bound widget shows, from a callback."""
    assert name in NAMES
    st.session_state[name] = value


def _bind(name: str, default: T, parse: Callable[[str], T]) -> dict[str, Any]:
    if (value := arriving(name, parse)) is not None:
        st.session_state[name] = value
    value = st.session_state.setdefault(name, default)
    keep(name, "" if value in (default, None) else str(value))
    return {"key": name, "persist_state": "session"}


def number(name: str, default: float, low: float, high: float) -> dict[str, Any]:
    """The options of a number input or a slider whose value is in the address."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if low <= (value := type(default)(text)) <= high:
                return value
        kind = "whole number" if isinstance(default, int) else "number"
        raise LabError(f"Expected a {kind} from {low:,} to {high:,}.")

    return {"min_value": low, "max_value": high, **_bind(name, default, parse)}


def number_or_nothing(name: str, default: float, low: float, high: float) -> dict[str, Any]:
    """The same for an input that gives None once it is emptied, instead of its least value."""
    return number(name, default, low, high) | {"value": None}


def choice(name: str, options: Collection[Any]) -> dict[str, Any]:
    """The same for a choice. The first is the default."""
    by_text = {str(option): option for option in options}

    def parse(text: str) -> Any:
        if text not in by_text:
            raise LabError(f"Expected one of: {', '.join(by_text)}.")
        return by_text[text]

    return _bind(name, next(iter(options)), parse)
