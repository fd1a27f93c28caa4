"""For the owner alone: the queue, everyone's runs, and the limits."""

from collections import Counter
from pathlib import Path

import streamlit as st

from core import paths
from core.errors import LabError
from core.runs import store
from core.runs.run import BY_OWNER, Run
from core.server import quota
from core.server.quota import Limits
from core.server.scheduler import scheduler
from pages.widgets import figure, invite, manage
from pages.widgets.fields import field
from pages.widgets.progress import progress
from pages.widgets.text import showing_errors, table
from pages.widgets.visitor import visitor

QUEUE_SHOWN, RUNS_SHOWN = 20, 15
NAMES = {store.COMMAND_LINE: "the command line", visitor().name: "you"}


def whose(folder: Path) -> str:
    return NAMES.get(folder.parent.name, folder.parent.name[:6])


def status(run: Run | None) -> str:
    return run.record.status if run else "damaged"


@st.fragment(run_every=1.5)
def queue() -> None:
    """It never reruns the page, which would close an open dialog."""
    queued = [store.open_if_readable(run.folder) for run in scheduler.queue()]
    active = [run for run in (*queued, *store.stored(store.COMMAND_LINE)) if run and run.active]
    if not active:
        st.markdown("Nothing is training or waiting.")
    if queued:
        st.button(f"Clear the queue of {len(queued)}", key="clear", on_click=scheduler.stop_all, args=(BY_OWNER,))
    for run in active[:QUEUE_SHOWN]:
        progress(run, whose(run.folder))


def pick_from(label: str, counts: Counter[str]) -> str | None:
    return st.selectbox(
        label,
        [name for name, _ in counts.most_common()],
        index=None,
        format_func=lambda name: f"{name} ({counts[name]:,})",
        key=f"owner.{label}",
        placeholder="Any",
        width=220,
    )


def stored_runs() -> None:
    stored = store.stored_by_folder("*")
    st.header(f"{len(stored):,} stored runs", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        person = pick_from("Visitor", Counter(map(whose, stored)))
        state = pick_from("Status", Counter(map(status, stored.values())))
        chosen = [
            (folder, run)
            for folder, run in stored.items()
            if person in (None, whose(folder)) and state in (None, status(run))
        ]
        chosen.sort(key=lambda pair: -pair[1].record.created if pair[1] else 0)
        manage.buttons(dict(chosen))
        st.button("Refresh", icon=":material/refresh:")
    rows = [(run.label if run else folder.name[:6], whose(folder), status(run)) for folder, run in chosen]
    if rows:
        with st.container():
            listing = st.container()
            shown = figure.one_page(rows, f"owner.page.{len(rows)}", RUNS_SHOWN)
        with listing:
            table(("Run", "Visitor", "Status"), shown)


def invitation() -> None:
    if not (addresses := invite.listener().for_others()):
        st.caption(
            f"Only this machine can reach the app. `{paths.COMMAND} app --share` gives it a public address, and "
            "`--server.address 0.0.0.0` opens it to your network."
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        address = st.selectbox("Its address for others", addresses, width=480)
        if st.button("Project the code", icon=":material/qr_code:"):
            invite.project(address)


def limits() -> None:
    values = Limits().model_dump()
    with showing_errors():
        values = quota.limits().model_dump()
    with st.form("limits", border=False):
        with st.container(horizontal=True):
            for name, info in Limits.model_fields.items():
                values[name] = field(Limits, values, name, str(info.title).capitalize(), "limit", width=290)
        if st.form_submit_button("Save the limits", type="primary"):
            with showing_errors():
                quota.save(values)
                st.success("Saved. They apply from the next run, and outlast a restart.")


if not visitor().is_owner:
    raise LabError("This page is for the owner, who opens the link that the server prints when it starts.")

st.title("Run the lab", anchor=False)
invitation()
st.header("The queue", anchor=False)
queue()
stored_runs()
st.header("Limits", anchor=False)
limits()
