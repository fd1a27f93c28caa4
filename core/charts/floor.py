"""The charts of the Loss floor page."""

import numpy as np

from core.analysis import floor
from core.charts.bars import histogram
from core.charts.base import BLUE, GREY, RED, Axis, Chart, Series, colour, lines
from core.charts.curves import EPOCH, LOSS, SOFTMAX_FLOOR, points
from core.runs.run import LOG, Run


def against_classes(classes: int) -> Chart:
    counts = sorted({*np.geomspace(2, max(classes, 1000), 30).round().astype(int).tolist(), classes})
    curves = {
        Series("ceiling", RED, dashed=True): [(count, floor.ceiling(count)) for count in counts],
        Series("an even guess, ln K", GREY): [(count, np.log(count)) for count in counts],
        Series("floor", RED): [(count, floor.floor(count)) for count in counts],
    }
    x = Axis("classes, K", ",d", ",d", log=True)
    return lines("The loss is trapped in a band 1 wide", x, LOSS, curves, marks=[classes], dots=False)


def floor_plus_errors(run: Run) -> Chart:
    log = run.rows(LOG)

    def predicted(column: str) -> list[tuple[float, float]]:
        return [(row["epoch"], floor.saturated_loss(row[column])) for row in log]

    curves = {
        Series("test loss", colour(run)): points(log, "test_loss"),
        Series("floor + test errors", colour(run), dashed=True): predicted("test_accuracy"),
        Series("training loss", GREY): points(log, "train_loss"),
        Series("floor + training errors", GREY, dashed=True): predicted("train_accuracy"),
    }
    return lines("Measured, and floor plus error rate", EPOCH, LOSS, curves, [SOFTMAX_FLOOR])


def per_image_losses(losses: floor.Vector, run: Run) -> Chart:
    least, most = floor.floor(), floor.ceiling()
    counts, edges = np.histogram(losses.clip(least, most), 20, (least, most))
    return histogram("The loss of each test image", Axis("loss (nats)", ".1f", ".3f"), edges, counts, colour(run))


def gradients() -> Chart:
    chances = np.linspace(0.0001, 0.9999, 101)
    logits = [np.log([p, 1 - p, *[1e-30] * 8]) for p in chances]
    curves = {
        Series(name, shade): [(p, -gradient(scores, 0)[0]) for p, scores in zip(chances, logits, strict=True)]
        for name, shade, gradient in (
            ("softmax once", BLUE, floor.gradient_once),
            ("softmax twice", RED, floor.gradient_twice),
        )
    }
    x, y = Axis("p(true), with the rest on one rival", "%", ".2%", (0, 1)), Axis("size of the gradient", domain=(0, 1))
    return lines("How hard the true digit's score is pushed up", x, y, curves, dots=False)
