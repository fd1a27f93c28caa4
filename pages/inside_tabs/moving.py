"""Shift and rotate the digit, with and without convolutions."""

import streamlit as st

from core import model, runs
from core.charts.base import Axis, Series, colour, lines
from core.charts.curves import ACCURACY
from core.inside import figures
from core.inside.moving import MAX_DEGREES, MAX_SHIFT, PAIR, TABLE, moved
from pages.inside_tabs import Subject
from pages.widgets import chart, figure
from pages.widgets.text import prose


def show(subject: Subject) -> None:
    dense, convolving = pair = [runs.shipped()[name] for name in PAIR]
    controls, result = st.columns(2, gap="large")
    with controls:
        right = st.slider("Pixels to the right", -MAX_SHIFT, MAX_SHIFT, 0)
        down = st.slider("Pixels down", -MAX_SHIFT, MAX_SHIFT, 0)
        degrees = st.slider("Degrees clockwise", -MAX_DEGREES, MAX_DEGREES, 0, 5)
    image = moved(subject.image, right, down, degrees)
    with result, st.container(horizontal=True, gap="medium"):
        with st.container(width=176):
            figure.show(figures.pictures(image[:, 0], [""], 168), "moved")
        with st.container():
            for run in pair:
                probs = model.load(run.model_path).probs(image)[0]
                st.metric(f"`{run.id}` reads", f"{probs.argmax()} ({probs.max():.0%})")

    tables = {run.id: run.rows(TABLE) for run in pair}

    def against(moving: str, still: str, x: Axis, now: int) -> chart.Chart:
        curves = {
            Series(run.id, colour(run)): [(row[moving], row["accuracy"]) for row in tables[run.id] if not row[still]]
            for run in pair
        }
        return lines(
            f"Test accuracy against {'shift' if moving == 'right' else 'rotation'}", x, ACCURACY, curves, marks=[now]
        )

    chart.show_in_a_row(
        [
            against("right", "degrees", Axis("pixels to the right"), right),
            against("degrees", "right", Axis("degrees clockwise"), degrees),
        ]
    )
    at_five = {name: next(row["accuracy"] for row in rows if row["right"] == 5) for name, rows in tables.items()}
    prose(
        f"`mlp` ties each of its {dense.record.parameters:,} weights to one place, so a moved digit is a new picture "
        f"to it. `small` slides the same filters over every place and averages at the end. With "
        f"{dense.record.parameters / convolving.record.parameters:.0f} times fewer parameters, it still reads "
        f"{at_five['small']:.0%} of the test set 5 pixels to the right, against {at_five['mlp']:.0%}. "
        f"In training they saw shifts of up to {convolving.recipe.augment.shift:g} and {dense.recipe.augment.shift:g} "
        "pixels. Sliding a filter does not turn it, so rotation hurts both."
    )
