"""Group pieces of ink into digits, and digits into lines.

Geometry settles the clear cases. Where two pieces could be one digit or two, such as the halves of an open 4,
the model reads them both ways and the more confident reading wins.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.ink.pieces import Boxes, Drawn, Ink, union
from core.mnist import Images

Pieces = tuple[int, ...]  # of pieces
Classify = Callable[[Images], NDArray[np.float32]]

FRAGMENT = 0.45  # of a neighbour's height: anything shorter is a part of it, if it is near
NEAR = 0.35  # of the taller one's height
WIDEST = 1.6  # a digit's width over its height
DOUBTFUL, CONVINCING = 0.55, 0.8
MAX_TRIALS = 400  # pairs read both ways, so that a page of scribbles stays quick


class Digit(NamedTuple):
    pieces: Pieces
    box: Boxes
    drawn: Drawn
    probs: NDArray[np.float32]

    @property
    def confidence(self) -> float:
        return float(self.probs.max())


def _gaps(boxes: Boxes) -> NDArray[np.float64]:
    """The gap between each two boxes, across and down, negative where they overlap. [2, N, N]"""
    low, high = boxes[:, :2].T, boxes[:, 2:].T
    return np.maximum(low[:, :, None], low[:, None]) - np.minimum(high[:, :, None], high[:, None])


def _attach_fragments(boxes: Boxes) -> list[Pieces]:
    """Bars, feet, dots and broken-off bits join the nearest piece that is much taller, or that surrounds them."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    across, down = _gaps(boxes)
    apart = np.hypot(across.clip(0), down.clip(0))
    small_and_near = (heights[:, None] < FRAGMENT * heights) & (apart <= NEAR * heights)
    inside = (across <= -0.9 * widths[:, None]) & (down <= -0.9 * heights[:, None]) & (heights[:, None] < heights)
    # Between boxes that overlap, the wider overlap counts as the nearer.
    distance = np.where(small_and_near | inside, apart + 0.2 * across.clip(max=0), np.inf)
    owner = np.arange(len(boxes))
    for piece in np.argsort(-heights):
        if np.isfinite(distance[piece].min()):
            owner[piece] = owner[distance[piece].argmin()]
    return [tuple(np.flatnonzero(owner == root).tolist()) for root in np.unique(owner)]


class Layout:
    def __init__(self, ink: Ink, classify: Classify) -> None:
        self._ink, self._classify = ink, classify
        self._read: dict[Pieces, Digit] = {}
        self._trials = 0

    def digit(self, pieces: Pieces) -> Digit:
        if pieces not in self._read:
            drawn = self._ink.draw(pieces)
            self._read[pieces] = Digit(pieces, union(self._ink.boxes, pieces), drawn, self._classify(drawn.centred)[0])
        return self._read[pieces]

    def lines(self) -> list[list[Digit]]:
        if len(self._ink.boxes) <= 1:
            return [self._cut(self.digit((0,)))] if len(self._ink.boxes) else []
        groups = _attach_fragments(self._ink.boxes)
        while len(groups) > 1 and (joined := self._join_once(groups)):
            groups = joined
        digits = self._without_strays([self.digit(group) for group in groups])
        return _in_lines([part for digit in digits for part in self._cut(digit)])

    def _join_once(self, groups: list[Pieces]) -> list[Pieces] | None:
        """Join the neighbours that read better as one. None when there are no such."""
        boxes = np.array([union(self._ink.boxes, group) for group in groups])
        sizes = boxes[:, 2:] - boxes[:, :2]
        across, down = _gaps(boxes)
        width, height = sizes[:, 0, None] + sizes[:, 0] + across, sizes[:, 1, None] + sizes[:, 1] + down
        taller = np.maximum(sizes[:, 1, None], sizes[:, 1]) + 1e-300
        gap = np.maximum(across, down) / taller
        offers = []
        for first, second in np.argwhere(np.triu((gap < NEAR) & (width <= WIDEST * height), 1))[:MAX_TRIALS]:
            unlike = min(sizes[[first, second], 1]) < 0.65 * taller[first, second]
            if (gain := self._gain_of_joining(groups[first], groups[second], gap[first, second], unlike)) is not None:
                offers.append((gain, first, second))
        if not offers:
            return self._all_as_one(groups, gap)
        remaining = dict(enumerate(groups))
        joined = []
        for _, first, second in sorted(offers, reverse=True):
            if first in remaining and second in remaining:
                joined.append(tuple(sorted(remaining.pop(first) + remaining.pop(second))))
        return [*remaining.values(), *joined]

    def _gain_of_joining(self, first: Pieces, second: Pieces, gap: float, unlike_heights: bool) -> float | None:
        """How much better they read as one, or None where they read better apart or the trials are used up."""
        if (both := tuple(sorted(first + second))) not in self._read:
            if self._trials == MAX_TRIALS:
                return None
            self._trials += 1
        apart, together = min(self.digit(first).confidence, self.digit(second).confidence), self.digit(both).confidence
        # A gap speaks for two digits. Boxes that touch speak for one, and so do unlike heights.
        touching = gap < 0.02
        leaning = (0.15 if touching else -gap / 2) + (0.3 if unlike_heights else 0)
        worth_it = together + leaning > apart and (together > DOUBTFUL or (touching and apart < DOUBTFUL))
        return together - apart - 2 * gap if worth_it else None

    def _all_as_one(self, groups: list[Pieces], gap: NDArray[np.float64]) -> list[Pieces] | None:
        """A digit in three or four pieces may have no two that read as anything."""
        np.fill_diagonal(gap, np.inf)
        if not 2 < len(groups) < 7 or gap.min(1).max() > NEAR:
            return None
        everything = tuple(sorted(sum(groups, ())))
        apart = min(self.digit(group).confidence for group in groups)
        return [everything] if apart < DOUBTFUL and self.digit(everything).confidence > CONVINCING else None

    def _without_strays(self, digits: list[Digit]) -> list[Digit]:
        """Beside real digits, specks and unreadable things that run off the picture are left out."""
        real = [digit for digit in digits if digit.confidence > DOUBTFUL and not self._ink.on_the_edge(digit.pieces)]
        sizes = [(digit.box[2:] - digit.box[:2]).max() for digit in real or digits]
        usual = np.median([size for size in sizes if size >= 0.3 * max(sizes)])

        def smallest(digit: Digit) -> float:  # every stroke but a tap was meant; a picture has smudges
            return 0.1 if not self._ink.is_picture else 0.3 if digit.confidence > CONVINCING else 0.5

        return [
            digit
            for digit in digits
            if (digit.box[2:] - digit.box[:2]).max() >= smallest(digit) * usual
            and not (real and digit.confidence < DOUBTFUL and self._ink.on_the_edge(digit.pieces))
        ]

    def _cut(self, digit: Digit) -> list[Digit]:
        """Two digits that touch: a wide, unreadable mark whose halves both read well."""
        left, top, right, bottom = digit.box
        if not self._ink.is_picture or digit.confidence > DOUBTFUL or not 0.85 < (right - left) / (bottom - top) < 2.6:
            return [digit]

        def part(start: float, end: float) -> Digit:
            drawn = self._ink.draw(digit.pieces, (start, end))
            return Digit(digit.pieces, np.array([start, top, end, bottom]), drawn, self._classify(drawn.centred)[0])

        cuts = [[part(left, x), part(x, right)] for x in np.linspace(left, right, 13)[3:-3]]
        best = max(cuts, key=lambda parts: min(part.confidence for part in parts))
        return best if min(part.confidence for part in best) > CONVINCING else [digit]


def _in_lines(digits: list[Digit]) -> list[list[Digit]]:
    """From the left, each digit joins the line whose last digit it is most level with, so lines may slope."""
    lines: list[list[Digit]] = []
    for digit in sorted(digits, key=lambda digit: digit.box[0] + digit.box[2]):
        _, top, _, bottom = digit.box
        ends = np.array([line[-1].box for line in lines]).reshape(-1, 4)
        shared = np.minimum(ends[:, 3], bottom) - np.maximum(ends[:, 1], top)
        level = shared / np.maximum(np.minimum(ends[:, 3] - ends[:, 1], bottom - top), 1e-300)
        if len(lines) and level.max() > 0.35:
            lines[level.argmax()].append(digit)
        else:
            lines.append([digit])
    return sorted(lines, key=lambda line: line[0].box[1] + line[0].box[3])


def main_pieces(ink: Ink) -> Pieces:
    """All pieces but the specks, for ink that is known to be one digit."""
    groups = _attach_fragments(ink.boxes)
    sizes = [np.ptp(union(ink.boxes, group).reshape(2, 2), axis=0).max() for group in groups]
    return sum((group for group, size in zip(groups, sizes, strict=True) if size > 0.3 * max(sizes)), ())
