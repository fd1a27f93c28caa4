"""How accuracy falls as the test images are changed."""

from collections.abc import Sequence

from core.charts.base import Axis, Chart, Series, colours, lines
from core.charts.curves import ACCURACY
from core.inside import moving, summary
from core.models.catalogue import Entry

TITLES = {"right": "Pixels to the right", "down": "Pixels down", "degrees": "Degrees clockwise", "noise": "Noise, %"}


def sample_size(entries: Sequence[Entry]) -> int:
    costs = (sum(step.multiply_adds for step in summary.opened(entry).steps) for entry in entries)
    return moving.sample_size(max(costs))


def against(change: str, marked: int, entries: Sequence[Entry]) -> Chart:
    count = sample_size(entries)
    curves = {
        Series(entry.name, shade): moving.accuracies(entry.network, change, count).items()
        for entry, shade in zip(entries, colours([entry.run for entry in entries]), strict=True)
    }
    y = ACCURACY._replace(domain=(0, 1))
    return lines(f"Accuracy on {count:,} test images", Axis(TITLES[change].lower()), y, curves, marks=[marked])
