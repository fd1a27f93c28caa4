"""Made-up handwriting for training: the styles that MNIST lacks, and scribbles that are no digit."""

import tomllib
from functools import cache

import numpy as np
from numpy.random import Generator

from core import paths
from core.ink.strokes import Stroke
from core.mnist import CLASSES, NOT_A_DIGIT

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


def roughened(strokes: list[Stroke], rng: Generator) -> list[Stroke]:
    """As a mouse or a cheap screen would give them: with fewer points, which shake and snap to a grid."""
    size = np.ptp(np.concatenate(strokes), axis=0).max() or 1
    spacing, shake, grid = size * rng.uniform(0.03, 0.25), size * rng.uniform(0, 0.018), size / rng.uniform(18, 120)

    def rough(stroke: Stroke) -> Stroke:
        along = np.concatenate([[0], np.linalg.norm(np.diff(stroke, axis=0), axis=1).cumsum()])
        places = np.linspace(0, along[-1], max(round(along[-1] / spacing), 2))
        points = np.stack([np.interp(places, along, axis) for axis in stroke.T], axis=1)
        return ((points + rng.normal(0, shake, points.shape)) / grid).round() * grid

    return list(map(rough, strokes))


def _ring(x: float, y: float, width: float, height: float, rng: Generator) -> Stroke:
    """From anywhere, and left a little open or overshot."""
    turn = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi * rng.uniform(0.94, 1.1), 24)
    return np.stack([x + width / 2 * np.cos(turn), y + height / 2 * np.sin(turn)], axis=1)


def _slashed_zero(rng: Generator) -> list[Stroke]:
    """The slash has any length, and any angle but level, which would make it an 8."""
    ring = _ring(0, 0, rng.uniform(0.5, 1), 1, rng)
    angle = rng.uniform(-0.15, 1) if rng.random() < 0.75 else -rng.uniform(0, 1)
    ends = np.array([[rng.uniform(0.25, 0.95)], [-rng.uniform(0.25, 0.95)]])
    slash = ends * [np.sin(angle), -np.cos(angle)] + rng.normal(0, 0.04, 2)
    return [ring, _curve(np.stack([slash[0], slash.mean(0) + rng.normal(0, 0.03, 2), slash[1]]))]


def _eight_of_rings(rng: Generator) -> list[Stroke]:
    upper, gap = rng.uniform(0.35, 0.55), rng.uniform(-0.06, 0.1)
    heights, middles = (upper, 1 - upper), (-(upper + gap) / 2, (1 - upper + gap) / 2)
    return [
        _ring(rng.normal(0, 0.04), middle, height * rng.uniform(0.75, 1.5), height, rng)
        for height, middle in zip(heights, middles, strict=True)
    ]


def digit(label: int, rng: Generator) -> list[Stroke]:
    if label in (0, 8) and rng.random() < 0.4:
        return vary(_eight_of_rings(rng) if label else _slashed_zero(rng), rng)
    styles, looseness = _styles()[label], rng.choice([0.012, 0.045])  # how far a stroke lands from its place
    strokes = []
    for runs in styles[rng.integers(len(styles))]:
        parts: list[Stroke] = []
        for run in runs:
            shaken = run + rng.normal(0, 0.02, run.shape)
            parts.append(_curve(np.concatenate([parts[-1][-1:], shaken]) if parts else shaken))
        stroke = np.concatenate(parts)
        is_an_end_bar = (
            len(stroke) <= len(BETWEEN) + 1 and np.ptp(stroke[:, 1]) < 0.12 and abs(stroke[0, 1] - 0.5) > 0.35
        )
        floating = np.sign(stroke[0, 1] - 0.5) * rng.uniform(0, 0.3) if is_an_end_bar and rng.random() < 0.4 else 0
        strokes.append(stroke + rng.normal(0, looseness, 2) + [0, floating])
    return vary(strokes, rng)


def _figure(rng: Generator) -> Stroke:
    """An oval, a box, a line, a zigzag or a wander, within about -1 to 1."""
    turn = np.linspace(0, 2 * np.pi, 17)
    match rng.integers(7):
        case 0:
            return np.stack([np.cos(turn), np.sin(turn)], axis=1)
        case 1:
            return np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) + rng.normal(0, 0.1, (5, 2))
        case 2:
            return rng.uniform(-1, 1, (2, 2))
        case 3:
            return rng.uniform(-1, 1, (rng.integers(4, 9), 2))
        case 4:  # a star, a flower or a cloud
            turn = np.linspace(0, 2 * np.pi, 61)
            radius = 1 - rng.uniform(0.2, 0.7) * np.abs(np.sin(turn * rng.integers(3, 10) / 2))
            return np.stack([radius * np.cos(turn), radius * np.sin(turn)], axis=1)
        case 5:  # an outline
            turn = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 12)))
            corners = rng.uniform(0.4, 1.1, (len(turn), 1)) * np.stack([np.cos(turn), np.sin(turn)], axis=1)
            return np.concatenate([corners, corners[:1]])
    return _curve(rng.uniform(-1, 1, (rng.integers(5, 12), 2)))


def not_a_digit(rng: Generator) -> list[Stroke]:
    """Mostly scribbles. Some are two digits, so that the model can tell the layout when it has joined too much."""
    kind = rng.random()
    if kind < 0.25:
        first, second = (digit(int(label), rng) for label in rng.integers(CLASSES, size=2))
        axis = int(kind < 0.04)
        offset = np.zeros(2)
        offset[axis] = (
            np.concatenate(first)[:, axis].max() - np.concatenate(second)[:, axis].min() + rng.uniform(-0.03, 0.35)
        )
        return first + [stroke + offset for stroke in second]
    if kind > 0.93:  # a sign, or a fragment of a digit
        shapes = _styles()[NOT_A_DIGIT]
        return vary([np.concatenate(list(map(_curve, runs))) for runs in shapes[rng.integers(len(shapes))]], rng)
    if kind < 0.33:  # something flat
        return [_bend([_figure(rng)], rng, 0.1)[0] * [1, rng.uniform(0.02, 0.35)] for _ in range(rng.integers(1, 4))]
    figures = [_figure(rng) * rng.uniform(0.6, 1, 2)]
    figures += [_figure(rng) * rng.uniform(0.1, 0.8, 2) + rng.uniform(-0.8, 0.8, 2) for _ in range(rng.integers(2, 6))]
    return vary(figures, rng)
