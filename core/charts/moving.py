"""How accuracy falls as the test set is shifted."""

from core.charts.base import Axis, Chart, Series, colour, lines
from core.charts.curves import ACCURACY
from core.inside.moving import PAIR, accuracies
from core.runs import store


def against_shift(marked: int) -> Chart:
    curves = {
        Series(run.id, colour(run)): [(by, score) for (by, turned), score in accuracies(run).items() if not turned]
        for run in map(store.shipped().__getitem__, PAIR)
    }
    return lines("Test accuracy against shift", Axis("pixels to the right"), ACCURACY, curves, marks=[marked])
