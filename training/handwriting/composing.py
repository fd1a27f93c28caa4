"""Set single digits side by side and in lines, as people write numbers, so that the right grouping is known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from core.ink.strokes import Stroke

Written = tuple[list[Stroke], int]  # a digit, and its label, which is negative for what is not one digit


class Composed(NamedTuple):
    strokes: list[Stroke]
    groups: set[tuple[int, ...]]  # the strokes of each digit
    text: str


def _one_unit_tall(strokes: list[Stroke]) -> list[Stroke]:
    points = np.concatenate(strokes)
    return [(stroke - points.min(0)) / np.ptp(points[:, 1]) for stroke in strokes]


def _mark(rng: Generator) -> Stroke:
    """A decimal point, or a minus."""
    if rng.random() < 0.6:
        return np.array([0, 0.93]) + rng.uniform(0, rng.uniform(0.005, 0.1), (4, 2))
    return np.array([[0, 0.5], [rng.uniform(0.25, 0.6), 0.5]]) + rng.normal(0, 0.02, (2, 2))


def touching(digits: list[Written]) -> Written:
    """As one piece, which is how they come out of a picture."""
    strokes: list[Stroke] = []
    for digit, _ in digits:
        left = max((stroke[:, 0].max() for stroke in strokes), default=0)
        strokes += [stroke + np.array([left, 0]) for stroke in _one_unit_tall(digit)]
    return [np.concatenate(strokes)], -1


def compose(pick: Callable[[], Written], rng: Generator, uneven: bool = False) -> Composed:
    """With `uneven`, digits differ greatly in size, crowd each other, and have marks between them."""
    strokes: list[Stroke] = []
    groups, lines, top = set(), [], 0.0
    for _ in range(rng.choice([1, 1, 2, 3])):
        left, text, line_size = rng.uniform(0, 0.5), "", rng.uniform(0.5, 1) if uneven else 1
        for _ in range(rng.integers(2, 6)):
            if uneven and rng.random() < 0.12:
                strokes.append(_mark(rng) * line_size + [left, top])
                left = strokes[-1][:, 0].max() + rng.uniform(0.05, 0.3) * line_size
            digit, label = pick()
            size = line_size * (rng.uniform(0.25, 0.8) if uneven and rng.random() < 0.15 else rng.uniform(0.8, 1.05))
            place = np.array([left, top + rng.uniform(0, 1.1 * line_size - size)])
            if label >= 0:
                groups.add(tuple(range(len(strokes), len(strokes) + len(digit))))
            strokes += [stroke * size + place for stroke in _one_unit_tall(digit)]
            right = max(stroke[:, 0].max() for stroke in strokes[-len(digit) :])
            left, text = right + rng.uniform(-0.04 if uneven else 0.08, 0.45) * line_size, text + str(label)
        lines.append(text)
        top += line_size * (1.1 + rng.uniform(0.15, 0.6))
    return Composed(strokes, groups, "\n".join(lines))
