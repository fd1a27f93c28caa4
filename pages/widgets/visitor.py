"""Who is looking, and which models they can pick."""

import re

import streamlit as st

from core import runs, visitors
from core.runs import Run


def visitor() -> str:
    # A browser that refuses cookies still gets runs of its own, for as long as its tab stays open.
    secret = st.context.cookies.get(visitors.COOKIE) or st.session_state.setdefault("secret", visitors.new_secret())
    return visitors.name_of(secret)


def plain(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text).replace("\n", " ")


def facts(run: Run) -> str:
    record = run.record
    return (
        f"{record.parameters:,} parameters · {record.test_accuracy:.2%} on the test set · "
        f"{run.model_path.stat().st_size / 1000:,.0f} KB · trained in {record.train_seconds:.1f} s"
    )


def pick_model(default: str) -> Run:
    """A shipped or finished run. The choice is kept in the address, and across pages."""
    own = {run.id: run for run in runs.stored(visitor()) if run.finished and run.model_path.exists()}
    choices = own | runs.shipped()
    wanted = st.query_params.get("model") or st.session_state.get("model", default)
    if wanted not in choices:
        st.warning(f"The link names a model that is not here, so this is {default}.")
        wanted = default
    st.session_state.model = st.session_state.model_choice = wanted

    def choose() -> None:
        st.query_params.model = st.session_state.model_choice

    st.selectbox("Model", choices, format_func=lambda name: choices[name].label, key="model_choice", on_change=choose)
    st.caption(facts(choices[wanted]))
    return choices[wanted]
