"""A conv's filters, and the arithmetic of one cell of its output."""

import numpy as np
import streamlit as st

from core.inside import evidence, figures
from core.inside.network import DENSE
from core.mnist import PIXELS, SIDE
from pages.inside_tabs import Subject
from pages.widgets import figure
from pages.widgets.text import prose


def _first_layer_as_pictures(subject: Subject) -> None:
    if any(step.kind == "conv" for step in subject.network.steps):
        prose("This network's convolutions are quantised or not square, so their arithmetic cannot be shown here.")
        return
    prose("This network has no convolutions. Each unit of its first layer has a weight for every pixel instead.")
    for step in [step for step in subject.network.steps if step.operator in DENSE and step.weights][:1]:
        matrix = step.weights[0] if step.attributes.get("transB") else step.weights[0].T
        if matrix.shape[1:] == (PIXELS,):
            units = matrix[: figures.MAX_PICTURES].reshape(-1, SIDE, SIDE)
            captions = [f"unit {number}" for number in range(len(units))]
            figure.show(figures.pictures(units, captions, 84, signed=True, noun="Weights"), "units")
            st.caption(f"The first {len(units)} of its {len(matrix):,} units.")


def show(subject: Subject) -> None:
    convs = {step.name: step for step in subject.network.steps if step.is_conv and len(step.shape) == 3}
    if not convs:
        _first_layer_as_pictures(subject)
        return
    with st.container(horizontal=True):
        step = convs[st.selectbox("Layer", convs, width=230)]
        key, reads = f"{subject.entry.id}.{step.tensor}", step.weights[0].shape[1]
        read = (
            st.number_input("Channel under the filter", 0, reads - 1, key=f"{key}.read", width=180) if reads > 1 else 0
        )
        channel = st.number_input("Filter", 0, step.shape[0] - 1, key=f"{key}.filter", width=130)
    source, output = subject.activations[step.source], subject.activations[step.tensor]
    strongest = np.unravel_index(output[channel].argmax(), output.shape[1:])
    row, column = (int(at) % output.shape[1] for at in st.session_state.get(f"{key}.cell", strongest))
    cell = evidence.conv_cell(step, source, channel, row, column)

    figure.show(figures.filters(step, read, channel), "filters", figure.into(f"{key}.filter"))
    if len(shown := figures.filters_around(step, channel)) < step.shape[0]:
        st.caption(f"Filters {shown[0]} to {shown[-1]} of {step.shape[0]}. Type another's number above for the rest.")
    arithmetic = figures.cell(step, cell, source, output, (channel, row, column), read)
    figure.show(arithmetic | {"key": key}, "cell", figure.into(f"{key}.cell"))
    here = float(cell.products[read].sum())
    others = f", those of the other {reads - 1} channels to {cell.total - cell.bias - here:.4f}," if reads > 1 else ""
    prose(
        f"Rounded as shown, these products add up to {figures.rounded(cell.products[read]).sum():.2f}. "
        f"Unrounded, they add up to {here:.4f}{others} and the bias is {cell.bias:.4f}. "
        f"That makes **{cell.total:.4f}**, and the model's own output at row {row}, column {column} "
        f"is **{output[channel, row, column]:.4f}**. Orange is positive, blue negative."
    )
