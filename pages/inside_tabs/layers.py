"""The network as a diagram, and a table that accounts for its parameters."""

import streamlit as st

from core.inside import figures
from core.mnist import SIDE
from core.recipes.layers import shape_text
from pages.inside_tabs import Subject
from pages.widgets import figure
from pages.widgets.text import prose, table


def show(subject: Subject) -> None:
    steps = subject.network.steps
    figure.show(figures.network(subject.network, subject.activations), "network")
    rows = [
        (
            step.name,
            shape_text(step.shape).replace(" ", "\N{NBSP}"),
            step.arithmetic,
            f"{step.multiply_adds:,}",
            "the whole image" if step.field >= SIDE else f"{step.field} × {step.field}",
        )
        for step in steps[1:]
    ]
    parameters, work = sum(step.parameters for step in steps), sum(step.multiply_adds for step in steps)
    st.header(f"Where its {parameters:,} parameters are", anchor=False)
    columns = ("Layer", "Output", "Parameters", "Multiply-adds", "Receptive field")
    table(columns, [*rows, ("Total", "", f"{parameters:,}", f"{work:,}", "")])
    prose(
        "A conv has filters × input channels × height × width weights, and a linear layer outputs × inputs; "
        "each can add a bias per output. Batch norm adds a scale and a shift per channel. "
        "Multiply-adds are for one image. The receptive field is the square of pixels that one output depends on."
    )
