"""Uploads. Streamlit would keep each in memory long after its visit, so it is taken out at once."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx


class Upload(NamedTuple):
    name: str
    file: IO[bytes]  # has no path, and is gone once closed


@dataclass
class Held:
    drop_files: Callable[[], None]
    results: dict[str, Any] = field(default_factory=dict)  # what the pages have made of the uploads


@st.cache_resource(scope="session", show_spinner=False, on_release=lambda held: held.drop_files())
def held() -> Held:
    """Streamlit releases this as soon as the tab closes, unlike the session's state."""
    context = get_script_run_ctx()
    assert context
    files, session = context.uploaded_file_mgr, context.session_id
    return Held(lambda: files.remove_session_files(session))


def receiving(name: str, take: Callable[[Upload], None]) -> dict[str, Any]:
    """The options of an uploader or a camera that hands each file to `take`, and then starts afresh."""
    count = st.session_state.get(f"{name}.count", 0)
    key = f"{name}.{count}"

    def receive() -> None:
        if not (sent := st.session_state.get(key)):
            return
        st.session_state[f"{name}.count"] = count + 1
        spooled = tempfile.SpooledTemporaryFile(1_000_000)  # noqa: SIM115  # `take` closes it
        with sent:
            shutil.copyfileobj(sent, spooled)
        held().drop_files()
        spooled.seek(0)
        take(Upload(sent.name, spooled))

    return {"key": key, "on_change": receive}
