"""For the owner alone: the queue, everyone's runs, and the limits."""

from collections import Counter

import streamlit as st

from core import quota, runs
from core.errors import LabError
from core.quota import Limits
from pages.widgets import manage
from pages.widgets.fields import field
from pages.widgets.progress import live
from pages.widgets.text import refusals, table
from pages.widgets.visitor import visitor

MAX_VISITORS_SHOWN = 100

if not visitor().is_owner:
    raise LabError("This page is for the owner, who opens the link that the server prints when it starts.")

st.title("Run the lab", anchor=False)
stored = runs.stored("*")
st.header("The queue", anchor=False)
live(stored)
if not any(run.active for run in stored):
    st.markdown("Nothing is training or waiting.")

st.header(f"{len(stored):,} stored runs", anchor=False)
with st.container(horizontal=True):
    manage.buttons(stored)
    st.button("Refresh", icon=":material/refresh:")
counts = Counter(run.visitor for run in stored)
latest = {run.visitor: run for run in reversed(stored)}
names = {runs.COMMAND_LINE: "the command line", visitor().name: "you"}
if stored:
    rows = [
        (names.get(name, name[:6]), f"{count:,}", latest[name].label)
        for name, count in counts.most_common(MAX_VISITORS_SHOWN)
    ]
    table(("Visitor", "Runs", "Latest"), rows)

st.header("Limits", anchor=False)
values = Limits().model_dump()
with refusals():
    values = quota.limits().model_dump()
with st.form("limits", border=False):
    with st.container(horizontal=True):
        for name, info in Limits.model_fields.items():
            field(Limits, values, name, str(info.title).capitalize(), "limit", width=290)
    if st.form_submit_button("Save the limits", type="primary"):
        with refusals():
            quota.save(Limits(**values))
            st.success("Saved. They apply from the next run, and outlast a restart.")
