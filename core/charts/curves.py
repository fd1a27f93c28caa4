"""A run's learning curves."""

from core.analysis import floor, published
from core.charts.base import Axis, Chart, Level, Point, Series, colour, lines
from core.runs.run import LOG, STEPS, Row, Run

EPOCH = Axis("epoch", tooltip=".3~f")
LOSS = Axis("loss (nats)")
ACCURACY = Axis("accuracy", "~%", ".2%")
SOFTMAX_FLOOR = Level(floor.floor(), f"floor: ln(e + 9) − 1 = {floor.floor():.3f}")


def points(rows: list[Row], column: str, against: str = "epoch") -> list[Point]:
    return [(row[against], row[column]) for row in rows]


def run_charts(run: Run) -> list[Chart]:
    """Step loss, loss per epoch, and accuracy per epoch."""
    log, span = run.rows(LOG), (0, run.recipe.epochs)
    train, test = Series("train (hollow)", colour(run), dashed=True), Series("test", colour(run))
    least = floor.of_recipe(run.recipe)
    levels = [Level(least.loss, f"floor from {least.cause}: {least.loss:.3f}")] if least else []
    theirs = published.figures().get(run.id) if run.shipped else None
    their_loss, their_accuracy = (theirs.loss_by_epoch, theirs.accuracy_by_epoch) if theirs else ({}, {})
    steps = {Series("training batches", colour(run)): points(run.rows(STEPS), "loss")}
    loss = {train: points(log, "train_loss"), test: points(log, "test_loss")}
    accuracy = {train: points(log, "train_accuracy"), test: points(log, "test_accuracy")}
    return [
        lines("Loss within epochs", EPOCH, LOSS, steps, levels, span=span, dots=False),
        lines("Loss per epoch", EPOCH, LOSS, loss, levels, their_loss.items(), span),
        lines("Accuracy per epoch", EPOCH, ACCURACY, accuracy, None, their_accuracy.items(), span),
    ]


def side_by_side(title: str, runs: list[Run], column: str, y: Axis, levels: tuple[Level, ...] | None = None) -> Chart:
    curves = {Series(run.label, colour(run)): points(run.rows(LOG), column) for run in runs}
    return lines(title, EPOCH, y, curves, levels, span=(0, max(run.recipe.epochs for run in runs)))
