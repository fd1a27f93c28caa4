"""Shift and rotate the digit, with and without convolutions."""

import streamlit as st

from core.charts.moving import against_shift
from core.inside import figures
from core.inside.moving import MAX_DEGREES, MAX_SHIFT, PAIR, accuracies, moved
from core.models import model
from core.runs import store
from pages.inside_tabs import Subject
from pages.widgets import chart, figure
from pages.widgets.text import prose


def show(subject: Subject) -> None:
    dense, convolving = pair = [store.shipped()[name] for name in PAIR]
    controls, result, curves = st.columns([3, 2, 4], gap="large")
    with controls:
        right = st.slider("Pixels to the right", -MAX_SHIFT, MAX_SHIFT, 0)
        down = st.slider("Pixels down", -MAX_SHIFT, MAX_SHIFT, 0)
        degrees = st.slider("Degrees clockwise", -MAX_DEGREES, MAX_DEGREES, 0, 5)
    image = moved(subject.image, right, down, degrees)
    with result:
        figure.show(figures.pictures(image[:, 0], [""], 168), "moved")
        for run in pair:
            probs = model.load(run.model_path).probs(image)[0]
            st.markdown(f"`{run.id}` reads **{probs.argmax()}**, at {probs.max():.0%}")
    with curves:
        chart.show(against_shift(right))
    scores = {run.id: accuracies(run) for run in pair}
    prose(
        f"`mlp` ties each of its {dense.record.parameters:,} weights to one place, so a moved digit is a new picture "
        f"to it. `small` slides the same filters over every place and averages at the end. With "
        f"{dense.record.parameters / convolving.record.parameters:.0f} times fewer parameters, it still reads "
        f"{scores['small'][5, 0]:.0%} of the test set 5 pixels to the right, against {scores['mlp'][5, 0]:.0%}. "
        f"In training they saw shifts of up to {convolving.recipe.augment.shift:g} and {dense.recipe.augment.shift:g} "
        "pixels. Sliding a filter does not turn it, so rotation hurts both: at 40 degrees they read "
        f"{scores['small'][0, 40]:.0%} and {scores['mlp'][0, 40]:.0%}."
    )
