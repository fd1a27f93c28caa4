"""Why a softmax before CrossEntropyLoss floors the loss at 1.461."""

import numpy as np
import streamlit as st

from core import floor, runs
from core.charts.bars import digit_bars
from core.charts.base import BLUE, RED, Axis
from core.charts.curves import ACCURACY, LOSS, SOFTMAX_FLOOR, side_by_side
from core.runs import LOG
from pages.widgets import chart

twins = [runs.shipped()[name] for name in ("classic", "classic-fixed")]
buggy, fixed = (run.rows(LOG)[-1] for run in twins)

st.title(f"Why the loss stops at {buggy['test_loss']:.2f}", anchor=False)
with st.container(key="prose_symptom"):
    st.markdown(
        "These two runs differ in one layer: `classic` ends in a softmax, and `CrossEntropyLoss` then applies another. "
        f"It reads {buggy['test_accuracy']:.1%} of the test digits, yet its loss never gets near zero."
    )
chart.show_in_a_row(
    [
        side_by_side("Test loss", twins, "test_loss", LOSS, (SOFTMAX_FLOOR,)),
        side_by_side("Test accuracy", twins, "test_accuracy", ACCURACY),
    ]
)

st.header("The floor, in four steps", anchor=False)
with st.container(key="prose_steps"):
    st.markdown(
        f"""
1. `CrossEntropyLoss` expects raw scores. It takes their softmax $q$, and returns $-\\ln q_\\text{{true}}$.
2. Here it is handed probabilities. At best they are 1 for the true digit and 0 for the other nine.
3. The softmax of those gives the true digit $e / (e + 9)$, only {floor.top_probability():.1%}.
4. So the loss is never below $\\ln(e + 9) - 1 = {floor.floor():.4f}$.

A confident mistake costs exactly 1 more, so the loss settles near the floor plus the error rate:
{floor.floor():.4f} + {1 - buggy["test_accuracy"]:.4f} = {floor.floor() + 1 - buggy["test_accuracy"]:.4f},
against {buggy["test_loss"]:.4f} measured.
"""
    )

st.header("One prediction, through softmax once and twice", anchor=False)
logits = np.zeros(10)
logits[3] = 2
logits[7] = st.slider("Score for the true digit, 7 (its rival 3 scores 2, the rest 0)", -10.0, 15.0, 6.0, 0.5)
once = floor.softmax(logits)
twice = floor.softmax(once)
probability = Axis("probability", "%", ".2%", (0, 1))
cases = (
    ("Softmax once", once, floor.gradient_once, BLUE),
    ("Softmax twice", twice, floor.gradient_twice, RED),
)
for column, (title, probs, gradient, colour) in zip(st.columns(2, gap="medium"), cases, strict=True):
    with column:
        chart.show(digit_bars(title, probability, probs, colour))
        with st.container(horizontal=True):
            st.metric("Answer", int(probs.argmax()))
            st.metric("Loss", f"{-np.log(probs[7]):.4f}")
            st.metric("Gradient", f"{gradient(logits, 7)[7]:.2g}")
with st.container(key="prose_cost"):
    st.markdown(
        "**The argmax is unharmed:** softmax keeps the order of its inputs, so the tallest bar stays the tallest. "
        "**The gradient is not:** it must pass back through the extra softmax, which multiplies it by p(true). "
        "Slide to the left: just where the model is most wrong, it stops learning. "
        f"That is why `classic` gets {1 - buggy['test_accuracy']:.2%} wrong "
        f"and its twin {1 - fixed['test_accuracy']:.2%}."
    )
