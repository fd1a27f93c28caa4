"""The network as a diagram, and a table that accounts for its parameters."""

import streamlit as st

from core.inside import figures, summary
from pages.inside_tabs import Subject
from pages.widgets import figure
from pages.widgets.text import escape_markdown, prose, table


def show(subject: Subject) -> None:
    network = subject.network
    figure.show(figures.network(network, subject.activations), "network")
    st.header(f"Where its {network.parameters:,} parameters are", anchor=False)
    table(summary.COLUMNS, summary.table(network))
    if omissions := summary.omissions(network):
        st.caption(escape_markdown(omissions))
    prose(
        "A conv has filters × input channels × height × width weights, and a linear layer outputs × inputs; "
        "each can add a bias per output. Batch norm adds a scale and a shift per channel. "
        "Multiply-adds are for one image. The receptive field is the square of pixels that one output depends on."
    )
