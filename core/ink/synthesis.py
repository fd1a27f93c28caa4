"""Made-up handwriting for training: the styles that MNIST lacks, and scribbles that are no digit."""

import tomllib
from functools import cache

import numpy as np
from numpy.random import Generator

from core import paths
from core.ink.strokes import Stroke
from core.mnist import CLASSES

BETWEEN = np.linspace(0, 1, 5)[1:, None]


def _curve(points: Stroke) -> Stroke:
    """A Catmull-Rom spline: smooth, and through every point."""
    padded = np.concatenate([points[:1], points, points[-1:]])
    a, b, c, d = (padded[start : start + len(points) - 1, None] for start in range(4))
    t = BETWEEN
    spans = b + t * (c - a) / 2 + t**2 * (a - 2.5 * b + 2 * c - d / 2) + t**3 * (1.5 * (b - c) + (d - a) / 2)
    return np.concatenate([points[:1], spans.reshape(-1, 2)])


def _bend(strokes: list[Stroke], rng: Generator, amount: float) -> list[Stroke]:
    """A smooth, random warp of strokes that are about 1 tall."""
    waves, phases, pushes = rng.normal(0, 3, (2, 4)), rng.uniform(0, 7, 4), rng.normal(0, amount, (4, 2))
    return [stroke + np.sin(stroke @ waves + phases) @ pushes for stroke in strokes]


def vary(strokes: list[Stroke], rng: Generator) -> list[Stroke]:
    """The strokes as another hand might write them: wider or narrower, slanted, and a little bent."""
    points = np.concatenate(strokes)
    unit = [(stroke - points.mean(0)) / (np.ptp(points, axis=0).max() or 1) for stroke in strokes]
    shape = np.array([[np.exp(rng.normal(0, 0.2)), rng.normal(0, 0.06)], [rng.normal(0, 0.14), 1]])
    return [stroke @ shape for stroke in _bend(unit, rng, 0.018)]


@cache
def _styles() -> dict[int, list[list[list[Stroke]]]]:
    """Each digit's styles. A style is a list of strokes, and a stroke one of smooth runs between corners."""

    def run(text: str) -> Stroke:
        return np.array([[int(point[0]), int(point[1])] for point in text.split()]) / [13, 9]

    table = tomllib.loads((paths.ASSETS / "styles.toml").read_text("utf-8"))
    return {
        int(digit): [[[run(text) for text in stroke.split(">")] for stroke in style.split("/")] for style in styles]
        for digit, styles in table.items()
    }


def digit(label: int, rng: Generator) -> list[Stroke]:
    styles = _styles()[label]
    strokes = []
    for runs in styles[rng.integers(len(styles))]:
        parts: list[Stroke] = []
        for run in runs:
            shaken = run + rng.normal(0, 0.02, run.shape)
            parts.append(_curve(np.concatenate([parts[-1][-1:], shaken]) if parts else shaken))
        strokes.append(np.concatenate(parts) + rng.normal(0, 0.012, 2))
    return vary(strokes, rng)


def _figure(rng: Generator) -> Stroke:
    """An oval, a box, a line, a zigzag or a wander, within about -1 to 1."""
    turn = np.linspace(0, 2 * np.pi, 17)
    match rng.integers(5):
        case 0:
            return np.stack([np.cos(turn), np.sin(turn)], axis=1)
        case 1:
            return np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) + rng.normal(0, 0.1, (5, 2))
        case 2:
            return rng.uniform(-1, 1, (2, 2))
        case 3:
            return rng.uniform(-1, 1, (rng.integers(4, 9), 2))
    return _curve(rng.uniform(-1, 1, (rng.integers(5, 12), 2)))


def not_a_digit(rng: Generator) -> list[Stroke]:
    """Mostly scribbles. Some are two digits, so that the model can tell the layout when it has joined too much."""
    kind = rng.random()
    if kind < 0.3:
        first, second = (digit(int(label), rng) for label in rng.integers(CLASSES, size=2))
        axis = int(kind < 0.04)
        offset = np.zeros(2)
        offset[axis] = (
            np.concatenate(first)[:, axis].max() - np.concatenate(second)[:, axis].min() + rng.uniform(0.02, 0.35)
        )
        return first + [stroke + offset for stroke in second]
    if kind < 0.4:  # something flat
        return [_bend([_figure(rng)], rng, 0.1)[0] * [1, rng.uniform(0.02, 0.35)] for _ in range(rng.integers(1, 4))]
    figures = [_figure(rng) * rng.uniform(0.6, 1, 2)]
    figures += [_figure(rng) * rng.uniform(0.1, 0.8, 2) + rng.uniform(-0.8, 0.8, 2) for _ in range(rng.integers(2, 6))]
    return vary(figures, rng)
