"""The owner's side of homework: set a challenge, collect its entries, and remove some."""

import time
from functools import partial

import streamlit as st

from core.errors import LabError
from core.homework import board
from core.homework import challenge as challenges
from core.homework.challenge import Challenge
from pages.widgets import homework
from pages.widgets.fields import field
from pages.widgets.text import counted, download, escape_markdown, showing_errors

A_WEEK = 7 * 24 * 3600


def _closing_time(at_first: float) -> float:
    shown = homework.local(at_first).replace(tzinfo=None, second=0, microsecond=0)
    chosen = st.datetime_input("Closing time, by your clock", shown, width=220) or shown
    return chosen.replace(tzinfo=homework.browsers_zone()).timestamp()


def new_challenge() -> None:
    with st.form("new_challenge", border=False):
        with st.container(horizontal=True):
            widths = {"title": 320, "parameters": 160, "images": 160, "hand_ins": 140}
            values = {
                name: field(
                    Challenge, {}, name, str(Challenge.model_fields[name].title).capitalize(), "new", width=width
                )
                for name, width in widths.items()
            }
            values["closes"] = _closing_time(st.session_state.setdefault("in_a_week", time.time() + A_WEEK))
        st.caption("An epoch is 60,000 images, less those held out.")
        if st.form_submit_button("Set the challenge", type="primary"):
            with showing_errors():
                if values["closes"] <= time.time():
                    raise LabError("Nothing is saved: that closing time has passed.")
                st.session_state.challenge = challenges.save(values).id
                st.rerun()


@st.dialog("Set a challenge", width="medium")
def _another() -> None:
    new_challenge()


@st.dialog("Change the closing time")
def _move_the_end(challenge: Challenge) -> None:
    with st.form("closing", border=False):
        closes = _closing_time(challenge.closes)
        if st.form_submit_button("Save the time", type="primary"):
            with showing_errors():
                challenges.save(challenge.model_dump() | {"closes": closes})
                st.rerun()


@st.dialog("Remove an entry")
def _remove(challenge: Challenge) -> None:
    by_run = {entry.run: entry for entry in board.entries(challenge)}
    labels = {run: f"{entry.name} · {entry.test_accuracy:.2%} · {run[:6]}" for run, entry in by_run.items()}
    chosen = st.selectbox("Entry", labels, format_func=labels.__getitem__, index=None)
    st.markdown("Its student gets that hand-in back. A name with no entry left is free again.")
    if st.button("Remove it", type="primary", disabled=not chosen) and chosen:
        board.remove(challenge, by_run[chosen])
        st.rerun()


@st.dialog("Delete the challenge")
def _delete(challenge: Challenge) -> None:
    st.markdown(f"It goes for good, with its {counted(len(board.entries(challenge)), 'hand-in')}.")
    if st.button("Delete it", type="primary"):
        challenges.delete(challenge)
        del st.session_state.challenge
        st.rerun()


def tools(challenge: Challenge) -> None:
    if damaged := [file.name for file, entry in board.by_file(challenge).items() if not entry]:
        st.warning(escape_markdown(f"Damaged, and left off the board and the downloads: {', '.join(damaged)}."))
    with st.container(horizontal=True, gap="xsmall"):
        download("CSV", partial(board.as_table, challenge), "homework.csv")
        download("Recipes", partial(board.recipes, challenge), "recipes.zip")
        for label, dialog in (("Remove an entry", _remove), ("Closing time", _move_the_end), ("Delete", _delete)):
            if st.button(label):
                dialog(challenge)
        if st.button("New challenge", icon=":material/add:"):
            _another()
