"""Rename and delete runs."""

from collections.abc import Sequence

import streamlit as st

from core import paths
from core.runs import MAX_TITLE, Run
from pages.widgets.text import refusals
from pages.widgets.visitor import visitor


def _changeable(runs: Sequence[Run]) -> dict[str, Run]:
    me = visitor()
    return {run.id: run for run in runs if me.may_change(run) and not run.active}


@st.dialog("Rename a run")
def rename(runs: Sequence[Run]) -> None:
    choices = _changeable(runs)
    run = choices[st.selectbox("Run", choices, format_func=lambda name: choices[name].label)]
    with st.form("rename", border=False):
        title = st.text_input("New name", run.name, MAX_TITLE)
        if st.form_submit_button("Save the name", type="primary"):
            with refusals():
                run.rename(title)
                st.rerun()


@st.dialog("Delete runs")
def delete(runs: Sequence[Run]) -> None:
    choices = _changeable(runs)
    doomed = st.multiselect("Runs to delete", choices, format_func=lambda name: choices[name].label, select_all=True)
    st.markdown("Their models and curves go for good, and links to them stop working.")
    if st.button(f"Delete {len(doomed)} run{'s' * (len(doomed) != 1)}", type="primary", disabled=not doomed):
        with refusals():
            for name in doomed:
                choices[name].delete()
            st.rerun()


def buttons(runs: Sequence[Run]) -> None:
    if _changeable(runs):
        if st.button("Rename", icon=":material/edit:"):
            rename(runs)
        if st.button("Delete", icon=":material/delete:"):
            delete(runs)


def warn_of_a_wiped_disk() -> None:
    if paths.space_host() and visitor().runs():
        st.caption(
            ":material/warning: This Space's disk is wiped whenever it restarts, and your runs with it. "
            "To keep one, download it with **Whole run** on the Train page."
        )
