"""Who is looking, and which models they can pick."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from core import catalogue, runs, visitors
from core.catalogue import Entry
from core.errors import LabError
from pages.widgets.text import plain


def visitor() -> str:
    # A browser that refuses cookies still gets runs of its own, for as long as its tab stays open.
    secret = st.context.cookies.get(visitors.COOKIE) or st.session_state.setdefault("secret", visitors.new_secret())
    return visitors.name_of(secret)


@contextmanager
def refusals() -> Iterator[None]:
    """Shows a refusal where it arises, and lets the rest of the page go on."""
    try:
        yield
    except LabError as error:
        st.error(plain(str(error)))


def pick_model(default: str) -> Entry:
    """One that was given on the command line, one's own, or a shipped one. Kept in the address, and across pages."""
    own = [run for run in runs.stored(visitor()) if run.finished]
    given = catalogue.given()
    choices = {entry.id: entry for entry in [*given, *map(Entry.of_run, [*own, *runs.shipped().values()])]}
    default = given[0].id if given else default
    wanted = st.query_params.get("model") or st.session_state.get("model", default)
    if wanted not in choices:
        st.warning(f"The link names a model that is not here, so this is {plain(choices[default].label)}.")
        wanted = default
    if "model" in st.query_params:
        st.session_state.model = wanted
    st.session_state.model_choice = wanted

    def choose() -> None:
        st.query_params.model = st.session_state.model_choice

    st.selectbox("Model", choices, format_func=lambda name: choices[name].label, key="model_choice", on_change=choose)
    return choices[wanted]
