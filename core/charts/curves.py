"""A run's learning curves."""

from core import floor, published
from core.charts.base import Axis, Chart, Level, Point, Series, colour, lines
from core.runs import LOG, STEPS, Row, Run

LOSS = Axis("loss (nats)")
ACCURACY = Axis("accuracy", "~%", ".2%")
SOFTMAX_FLOOR = Level(floor.floor(), f"floor: ln(e + 9) − 1 = {floor.floor():.3f}")


def epochs_axis(epochs: float) -> Axis:
    return Axis("epoch", tooltip=".3~f", domain=(0, epochs * 1.02))


def points(rows: list[Row], column: str, against: str = "epoch") -> list[Point]:
    return [(row[against], row[column]) for row in rows]


def run_charts(run: Run) -> list[Chart]:
    """Step loss, loss per epoch, and accuracy per epoch."""
    log, x = run.rows(LOG), epochs_axis(run.recipe.epochs)
    train, test = Series("train", colour(run), dashed=True), Series("test", colour(run))
    levels = [SOFTMAX_FLOOR] if run.recipe.softmax_twice else []
    theirs = published.figures().get(run.id) if run.shipped else None
    step_loss = {Series("training batches", colour(run)): points(run.rows(STEPS), "loss")}
    return [
        lines("Loss within epochs", x, LOSS, {**step_loss}, levels, dots=False),
        lines(
            "Loss per epoch",
            x,
            LOSS,
            {train: points(log, "train_loss"), test: points(log, "test_loss")},
            levels,
            theirs.loss_by_epoch.items() if theirs else (),
        ),
        lines(
            "Accuracy per epoch",
            x,
            ACCURACY,
            {train: points(log, "train_accuracy"), test: points(log, "test_accuracy")},
            published=theirs.accuracy_by_epoch.items() if theirs else (),
        ),
    ]


def side_by_side(title: str, runs: list[Run], column: str, y: Axis, levels: tuple[Level, ...] = ()) -> Chart:
    x = epochs_axis(max(run.recipe.epochs for run in runs))
    curves = {Series(run.label, colour(run)): points(run.rows(LOG), column) for run in runs}
    return lines(title, x, y, {**curves}, levels)
