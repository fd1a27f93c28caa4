"""The groups of ink that could be digits, and the plain facts of geometry about each.

Pieces are joined two at a time, the closest first, which makes a tree. Each of its nodes is a candidate.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.ink.pieces import Boxes

Pieces = tuple[int, ...]
TINY = 1e-300


@dataclass(eq=False)
class Candidate:
    pieces: Pieces
    box: Boxes
    tallest: float  # of its pieces
    parts: tuple["Candidate", ...] = ()

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def size(self) -> float:
        return max(self.width, self.height)


def relation(box: Boxes, others: Boxes) -> tuple[NDArray[np.float64], ...]:
    """How a box lies to each of the others.

    Returns the gap over the taller one's height, how far one is over or under the other, and how far they stand side
    by side as digits of a line do. The last two run from 0 to 1.
    """
    sizes, their_sizes = box[2:] - box[:2], others[..., 2:] - others[..., :2]
    smaller, larger = np.minimum(sizes, their_sizes), np.maximum(sizes, their_sizes)
    height = np.maximum(larger[..., 1], larger[..., 0] / 4) + TINY
    shared = np.minimum(box[2:], others[..., 2:]) - np.maximum(box[:2], others[..., :2])  # negative for a gap
    across, down = shared[..., 0] / height, shared[..., 1] / height
    stacked = ((across + 0.05) / (smaller[..., 0] / height + 0.1)).clip(0, 1)  # with a pen's width, for a line has none
    return np.hypot(across.clip(max=0), down.clip(max=0)), stacked, down.clip(0) * (1 - stacked)


def _distance(box: Boxes, others: Boxes) -> NDArray[np.float64]:
    gap, stacked, side_by_side = relation(box, others)
    both = np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])
    too_wide = (both[:, 0] / (both[:, 1] + both[:, 0] / 4 + TINY) - 0.75).clip(0)
    return gap - 0.2 * stacked + 0.15 * side_by_side + 0.3 * too_wide


def tree(boxes: Boxes) -> list[Candidate]:
    """All the candidates. Each comes after its parts, and the last is all of the ink."""
    made = [Candidate((piece,), box, box[3] - box[1]) for piece, box in enumerate(boxes)]
    current, boxes, is_open = list(made), boxes.copy(), np.ones(len(boxes), bool)
    distances = np.array([_distance(box, boxes) for box in boxes])
    np.fill_diagonal(distances, np.inf)
    for _ in range(len(boxes) - 1):
        kept, gone = divmod(int(distances.argmin()), len(boxes))
        first, second = current[kept], current[gone]
        boxes[kept] = [*np.minimum(first.box, second.box)[:2], *np.maximum(first.box, second.box)[2:]]
        pieces, tallest = tuple(sorted(first.pieces + second.pieces)), max(first.tallest, second.tallest)
        current[kept] = Candidate(pieces, boxes[kept].copy(), tallest, (first, second))
        made.append(current[kept])
        is_open[gone] = False
        distances[kept] = distances[:, kept] = np.where(is_open, _distance(boxes[kept], boxes), np.inf)
        distances[gone] = distances[:, gone] = distances[kept, kept] = np.inf
    return made


def neighbours(candidates: list[Candidate]) -> dict[Candidate, Candidate]:
    """For each but the last, the one that it was joined with."""
    return {one: other for joined in candidates for one, other in zip(joined.parts, joined.parts[::-1], strict=True)}


def _facts_of(one: Candidate, other: Candidate) -> list[float]:
    gap, stacked, side_by_side = map(float, relation(one.box, other.box))
    heights = math.log((one.height + TINY) / (other.height + TINY))
    sizes = math.log((one.size + TINY) / (other.tallest + TINY))
    return [1, min(gap, 1), math.exp(-gap / 0.04), stacked, side_by_side, math.tanh(heights), math.tanh(sizes / 2)]


def geometry(candidate: Candidate, neighbour: Candidate | None) -> list[float]:
    """Its shape, how its two parts lie to each other, and how it lies to its neighbour."""
    nothing = [0.0] * 7
    aspect = math.tanh(math.log((candidate.width + TINY) / (candidate.height + TINY)))
    within = _facts_of(*sorted(candidate.parts, key=lambda part: part.size)) if candidate.parts else nothing
    around = _facts_of(candidate, neighbour) if neighbour else nothing
    return [aspect, math.log(min(len(candidate.pieces), 12)), *within, *around]
