"""Rename and delete runs."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from core import paths
from core.runs import store
from core.runs.run import MAX_TITLE, Run
from pages.widgets.text import counted, escape_markdown, showing_errors
from pages.widgets.visitor import visitor

MAX_LISTED = 200


@st.dialog("Rename a run")
def rename(choices: Mapping[str, Run]) -> None:
    run = choices[st.selectbox("Run", choices, format_func=lambda name: choices[name].label)]
    with st.form("rename", border=False):
        title = st.text_input("New name", run.name, MAX_TITLE)
        if st.form_submit_button("Save the name", type="primary"):
            with showing_errors():
                run.rename(title)
                st.rerun()


@st.dialog("Delete runs")
def delete(labels: Mapping[Path, str]) -> None:
    everything = st.checkbox(f"All {len(labels):,}")
    with st.container(height=240 if len(labels) > 10 else "content", border=False):
        # Not a list that opens, which would cover the button.
        picked = st.pills(
            "Runs to delete",
            list(labels)[:MAX_LISTED],
            selection_mode="multi",
            format_func=lambda folder: escape_markdown(labels[folder]),
            disabled=everything,
        )
    doomed = list(labels) if everything else picked
    st.markdown("Their models and curves go for good, and links to them stop working.")
    if st.button(f"Delete {counted(len(doomed), 'run')}", type="primary", disabled=not doomed):
        with showing_errors():
            for folder in doomed:
                store.delete(folder)
            st.rerun()


def buttons(by_folder: Mapping[Path, Run | None]) -> None:
    """Rename and Delete, for the runs that the visitor may change. None is a damaged run, which can only be deleted."""
    me = visitor()
    ended = {folder: run for folder, run in by_folder.items() if not run or (me.may_change(run) and not run.active)}
    if any(ended.values()) and st.button("Rename", icon=":material/edit:"):
        rename({run.id: run for run in ended.values() if run})
    if ended and st.button("Delete", icon=":material/delete:"):
        delete({folder: run.label if run else f"damaged · {folder.name[:6]}" for folder, run in ended.items()})


def warn_of_a_wiped_disk() -> None:
    if paths.space_host() and visitor().runs():
        st.caption(
            ":material/warning: This Space's disk is wiped whenever it restarts, and your runs with it. "
            "To keep one, download it with **Whole run** on the Train page."
        )
