"""Ask where a loss is stuck, and name the likely causes."""

import streamlit as st

from core import paths
from core.analysis import floor, plateau
from core.mnist import CLASSES
from pages.widgets import address
from pages.widgets.text import PROSE_WIDTH, escape_markdown


@st.fragment
def stuck_at() -> None:
    with st.container(horizontal=True):
        loss = st.number_input(
            "My loss is stuck at",
            step=0.01,
            format="%g",
            width=200,
            **address.number_or_nothing("loss", 1.49, -1e9, 1e9),
        )
        classes = st.number_input(
            "with this many classes", width=200, **address.number_or_nothing("among", CLASSES, 2, floor.MAX_CLASSES)
        )
    if loss is None or classes is None:
        st.caption("Type both numbers to see the likely causes.")
        return
    causes = plateau.explain(classes, loss)["causes"]
    with st.container(border=True, width=PROSE_WIDTH):
        for cause in causes:
            st.markdown(f"**{cause['name'][0].upper()}{cause['name'][1:]}.** {escape_markdown(cause['text'])}")
        if not causes:
            st.markdown(plateau.NONE_OF_THESE)
    st.caption(f"In a terminal: `{paths.COMMAND} floor --classes {classes} --loss {loss:g}`")
