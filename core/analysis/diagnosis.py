"""Say plainly how a run went, from its own numbers."""

import math
from statistics import fmean
from typing import NamedTuple

from core.analysis import floor
from core.mnist import CLASSES
from core.recipes.layers import Activation
from core.runs.run import LOG, STEPS, Row, Run

CHANCE_LOSS = math.log(CLASSES)
HEALTHY = "healthy"
NEAR_CHANCE = 0.2  # always answering 1, the commonest digit, scores 11.35%
BLOWN_UP = 4 * CHANCE_LOSS
OVERFIT_GAP, UNDERFIT_BELOW, STILL_FALLING = 0.03, 0.94, 0.9


class Finding(NamedTuple):
    name: str
    text: str


def _still_falling(steps: list[Row]) -> bool:
    """Whether the last quarter of the run is clearly below the third."""
    losses, quarter = [row["loss"] for row in steps], len(steps) // 4
    return quarter < 2 or fmean(losses[-quarter:]) < STILL_FALLING * fmean(losses[-2 * quarter : -quarter])


def diagnose(run: Run) -> Finding:
    """What went wrong in a finished run, if anything."""
    last, steps = run.rows(LOG)[-1], run.rows(STEPS)
    train, test, peak = last["train_accuracy"], last["test_accuracy"], max(row["loss"] for row in steps)
    if peak > max(BLOWN_UP, 2 * steps[0]["loss"]) and test < UNDERFIT_BELOW:
        return Finding(
            "diverged",
            f"The loss started at {steps[0]['loss']:.2f} and shot up to {peak:,.0f}: the steps are so long that "
            "they overshoot. Lower the learning rate.",
        )
    if test < NEAR_CHANCE:
        return Finding(
            "at chance",
            f"{test:.1%} is about what guessing gets, and an even guess has a loss of ln 10 = {CHANCE_LOSS:.2f}. "
            "It has learned next to nothing: check the initial weights, the learning rate and the number of steps.",
        )
    # A loss that cannot leave the band above the floor, from a last layer that accounts for it.
    if run.recipe.layers[-1].type == "softmax" and floor.floor() - 1e-6 <= last["test_loss"] <= floor.ceiling():
        return Finding(
            "softmax twice",
            f"At {test:.1%} accuracy its loss is still {last['test_loss']:.3f}, where {floor.floor():.3f} plus the "
            f"error rate is {floor.saturated_loss(test):.3f}. Remove the last softmax.",
        )
    if train - test > OVERFIT_GAP:
        return Finding(
            "overfitting",
            f"It gets {train:.1%} of its training images right, but only {test:.1%} of new ones: it has learned "
            "them by heart. Give it more data, augmentation or dropout.",
        )
    if test < UNDERFIT_BELOW:
        advice = "The loss has levelled off: the network may be too simple, or the learning rate wrong."
        if not any(isinstance(layer, Activation) or layer.type == "max_pool" for layer in run.recipe.layers):
            advice = "With no activation between them, its layers add up to one linear map. Add a ReLU."
        elif _still_falling(steps):
            advice = "The loss is still falling, so train for longer."
        return Finding("underfitting", f"It gets only {train:.1%} even of its training images right. {advice}")
    return Finding(HEALTHY, "No sign of divergence, overfitting or a softmax too many.")
