"""A run's learning curves."""

import math
from collections.abc import Iterable

from core.analysis import floor, mysteries, published
from core.analysis.symptoms import BLOWN_UP
from core.charts.base import Axis, Chart, Level, Point, Series, colour, lines
from core.mnist import CLASSES
from core.runs.run import LOG, STEPS, Row, Run

EPOCH = Axis("epoch", tooltip=".3~f")
LOSS = Axis("loss (nats)")
ACCURACY = Axis("accuracy", "~%", ".2%")
CHANCE_LOSS, FAR_FROM_CHANCE = Level(math.log(CLASSES), "chance"), 0.8
SOFTMAX_FLOOR = Level(floor.floor(), f"floor: ln(e + 9) − 1 = {floor.floor():.3f}")


def points(rows: list[Row], column: str, against: str = "epoch") -> list[Point]:
    return [(row[against], row[column]) for row in rows if column in row]


def loss_levels(run: Run) -> list[Level]:
    """The lines that a loss is read against: its floor, if it has one, and the cost of an even guess."""
    if run.is_script:  # whose classes and loss may be any
        return []
    least = None if mysteries.is_an_attempt(run) else floor.of_recipe(run.recipe)  # whose label names the cause
    levels = [Level(least.loss, f"floor from {least.cause}: {least.loss:.3f}")] if least else []
    return levels or [CHANCE_LOSS]


def loss_axis(curves: Iterable[list[Point]]) -> Axis:
    """Logarithmic where one high loss would press all the others against zero."""
    losses = [loss for curve in curves for _, loss in curve]
    is_wide = losses and min(losses) > 0 and max(losses) > BLOWN_UP * CHANCE_LOSS.y
    return Axis("loss (nats, log scale)", "~g", log=True) if is_wide else LOSS


def run_charts(run: Run) -> list[Chart]:
    """Step loss, loss per epoch, and accuracy per epoch."""
    log, span, name = run.rows(LOG), [0] if run.is_script else [0, run.recipe.epochs], run.held_out
    train, held_out = Series("train (hollow)", colour(run), dashed=True), Series(name, colour(run))
    theirs = published.figures().get(run.id) if run.shipped else None
    their_loss, their_accuracy = (theirs.loss_by_epoch, theirs.accuracy_by_epoch) if theirs else ({}, {})
    steps = {Series("training batches", colour(run)): points(run.rows(STEPS), "loss")}
    loss = {train: points(log, "train_loss"), held_out: points(log, f"{name}_loss")}
    accuracy = {train: points(log, "train_accuracy"), held_out: points(log, f"{name}_accuracy")}
    # An axis that hugs a poor run's curve would make its noise look like learning.
    is_poor = any(score < FAR_FROM_CHANCE for _, score in accuracy[held_out][-1:])
    y, chance = (ACCURACY._replace(domain=(0, 1)), [Level(1 / CLASSES, "chance")]) if is_poor else (ACCURACY, [])
    levels = loss_levels(run)
    per_epoch = [level for level in levels if level != CHANCE_LOSS or is_poor]
    return [
        lines("Loss within epochs", EPOCH, loss_axis(steps.values()), steps, levels, span=span, dots=False),
        lines("Loss per epoch", EPOCH, loss_axis(loss.values()), loss, per_epoch, their_loss.items(), span),
        lines("Accuracy per epoch", EPOCH, y, accuracy, chance, their_accuracy.items(), span),
    ]
