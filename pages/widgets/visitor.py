"""Who is looking, and which runs they can pick."""

from collections.abc import Collection, Iterable

import streamlit as st

from core.analysis import mysteries
from core.errors import LabError
from core.models import catalogue, model
from core.models.catalogue import Entry
from core.runs import store
from core.runs.run import Run
from core.server import visitors
from core.server.visitors import Visitor
from pages.widgets import address
from pages.widgets.text import escape_markdown


def visitor() -> Visitor:
    # A browser that refuses cookies still gets runs of its own, for as long as its tab stays open.
    return Visitor.with_cookies(st.context.cookies, st.session_state.setdefault("secret", visitors.new_secret()))


def visible_runs(linked: Iterable[str] = ()) -> dict[str, Run]:
    """Runs by id: those that a link has named in this visit, one's own from the newest, and the shipped ones."""
    known = {run.id: run for run in visitor().runs()} | store.shipped()
    names = [*linked, *st.session_state.get("linked_runs", ())]
    others = {name: run for name in names if name not in known and (run := store.find(name))}
    st.session_state.linked_runs = list(others)
    return others | known


def runs_to_choose(wanted: Collection[str]) -> dict[str, Run]:
    """The visible runs, without the shipped mysteries that nobody has asked for."""
    return {name: run for name, run in visible_runs(wanted).items() if name in wanted or name not in mysteries.NAMES}


def pick_model(default: str) -> Entry:
    """Choose a model that was given on the command line, or a finished run. The choice lasts across pages."""
    given = catalogue.given()
    default = given[0].id if given else default
    wanted = address.arriving("model", str) or st.session_state.get("model", default)
    choices: dict[str, Entry | Run] = {entry.id: entry for entry in given}
    choices |= {name: run for name, run in runs_to_choose([wanted]).items() if run.has_model}

    def entry(name: str) -> Entry:
        if name not in choices:
            raise LabError("The link names a model that is not here. It may be cut short, or its run deleted.")
        found = Entry.of_run(choice) if isinstance(choice := choices[name], Run) else choice
        model.load(found.path)  # so that a damaged file shows here
        return found

    try:
        chosen = entry(wanted)
    except LabError as error:
        chosen = entry(default)
        st.warning(escape_markdown(f"{error} This is {chosen.label} instead."))
    if wanted != default or "model" in st.session_state:  # until then, each page has its own default
        st.session_state.model = chosen.id
    address.keep("model", chosen.id)
    st.session_state.model_choice = chosen.id

    def choose() -> None:
        st.session_state.model = st.session_state.model_choice

    st.selectbox("Model", choices, format_func=lambda name: choices[name].label, key="model_choice", on_change=choose)
    return chosen
