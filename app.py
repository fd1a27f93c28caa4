"""Digit Lab. Start it with `streamlit run app.py`."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware

from core import allocator, paths
from core.errors import LabError, hush_pillow
from core.server import warm_up
from core.server.routes import routes
from core.server.scheduler import scheduler
from core.server.styled import Styled
from core.server.tunnel import PROGRAM_VARIABLE, tunnel
from core.server.visitors import OWNER_TOKEN, CountOpenPages, VisitorCookie
from pages.widgets import uploads
from pages.widgets.invite import listener
from pages.widgets.text import escape_markdown
from pages.widgets.visitor import visitor

ICON = str(paths.ASSETS / "icon.svg")  # a Material icon here would be fetched from Google


@st.fragment(run_every="1d")
def rerun_on_reconnect() -> None:
    """Only a page with a timer reruns when a restarted server is back. Any other would lose its next input."""


def main() -> None:
    st.set_page_config(page_icon=ICON, layout="wide")
    st.logo(ICON)
    pages = [
        st.Page("pages/draw.py", title="Draw", icon=":material/draw:", default=True),
        st.Page("pages/train.py", title="Train", icon=":material/model_training:"),
        st.Page("pages/compare.py", title="Compare", icon=":material/stacked_line_chart:"),
        st.Page("pages/inside.py", title="Inside", icon=":material/search:"),
        st.Page(
            "pages/loss_floor.py", title="Loss floor", icon=":material/vertical_align_bottom:", url_path="loss-floor"
        ),
        st.Page("pages/your_code.py", title="Your code", icon=":material/code:", url_path="your-code"),
        st.Page("pages/homework.py", title="Homework", icon=":material/assignment:"),
    ]
    if visitor().is_owner:
        pages.append(st.Page("pages/owner.py", title="Owner", icon=":material/key:"))
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · Digit Lab")
    if st.query_params.pop("token", None):  # the right one never gets this far
        st.warning("That is not the owner's token. The server prints a new link each time that it starts.")
    uploads.held()  # so that they are dropped when this tab goes
    rerun_on_reconnect()
    page.run()


def explain(error: Exception) -> bool:
    if isinstance(error, LabError):
        st.error(escape_markdown(str(error)))
    return isinstance(error, LabError)


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    allocator.stay_small()
    hush_pillow()
    sys.setswitchinterval(0.001)  # or a reading would wait 5 ms behind a page's script after each call into numpy
    scheduler.open()
    warm_up.start()
    here = listener()
    link = f"{here.owners_address}/?token={OWNER_TOKEN}"
    print(f"\n  The owner's link, for the queue and the limits. Keep it to yourself:\n  {link}", flush=True)
    if program := os.environ.get(PROGRAM_VARIABLE):
        tunnel.open(program, here.own_origin, here.announce_the_tunnel)
    yield
    tunnel.close()
    scheduler.close()


middleware = [Middleware(VisitorCookie), Middleware(CountOpenPages), Middleware(Styled)]
app = st.App(
    main, routes=routes(listener().base_path), lifespan=lifespan, middleware=middleware, on_script_error=explain
)
