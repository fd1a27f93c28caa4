"""Group pieces of ink into digits, and digits into lines.

Each candidate gets the log-odds that it is exactly one digit, from the network's confidence and from its geometry,
by a tiny network that was fitted on composed numbers. The grouping with the highest sum wins.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import paths
from core.ink import candidates
from core.ink.candidates import Candidate, Pieces
from core.ink.pieces import Boxes, Drawn, Ink
from core.mnist import CLASSES, Images

Classify = Callable[[Images], NDArray[np.float32]]
# The log-odds of what else a candidate can be: a scribble, or a small mark that is left out. A cut has a price too.
SCRIBBLE, MARK, CUT = -3.0, -1.0, -5.0
WORTH_CUTTING, BEYOND_DOUBT = 2, 4
GUESS = 0.3  # the most confidence that a scribble's reading can have
SUREST = 7.0  # log-odds, beyond which a network's confidence says nothing more
MAX_CUTS_TRIED = 1500
CERTAIN = np.eye(CLASSES, dtype=np.float32)[4]
ALONE = candidates.geometry(Candidate((0,), np.array([0, 0, 0.7, 1]), 1), None)


class Digit(NamedTuple):
    pieces: Pieces
    box: Boxes
    drawn: Drawn
    probs: NDArray[np.float32]
    grouping: float = 1  # the probability that just this ink is one digit

    @property
    def confidence(self) -> float:
        return float(self.probs.max()) * self.grouping


class Part(NamedTuple):
    """Some ink, and what it is taken for."""

    candidate: Candidate
    digit: Digit | None = None  # None for a mark, and for a scribble that the network has not been shown
    chance: float = 1
    is_a_mark: bool = False


class Option(NamedTuple):
    score: float
    parts: list[Part]


@cache
def _weights() -> list[NDArray[np.float32]]:
    with np.load(paths.LAYOUT_WEIGHTS) as arrays:
        return list(arrays.values())


def facts(ink: Ink, geometry: list[float], probs: NDArray[np.float32]) -> list[float]:
    """A mere line reads as a sure 1, so that answer is weaker evidence than another."""
    top = float(probs.max())
    sureness = min(math.log(top / max(1 - top, 1e-9)), SUREST) / SUREST
    return [sureness, probs[1], probs[0], ink.is_picture, *geometry]


def _log_odds(known: list[float]) -> float:
    hidden, bias, last, last_bias = _weights()
    return float((last @ np.tanh(hidden @ known + bias) + last_bias)[0])


class Layout:
    def __init__(self, ink: Ink, classify: Classify) -> None:
        self._ink, self._classify, self._cuts_tried = ink, classify, 0

    def _digit(self, pieces: Pieces, box: Boxes, is_cut: bool = False) -> Digit:
        drawn = self._ink.draw(pieces, (box[0], box[2]) if is_cut else None)
        return Digit(pieces, box, drawn, self._classify(drawn.centred)[0])

    def _may_be_a_mark(self, one: Candidate, neighbour: Candidate) -> bool:
        """A picture has dirt anywhere. With a pen, what is small and over or under a digit is a part of it."""
        if self._ink.is_picture:
            return one.size < 0.5 * neighbour.tallest or self._ink.on_the_edge(one.pieces)
        is_beside = candidates.relation(one.box, neighbour.box)[1] < 0.5
        return bool(one.size < 0.12 * neighbour.tallest or (is_beside and one.height < 0.3 * neighbour.tallest))

    def _cut(self, one: Candidate, to_beat: float) -> Iterator[Option]:
        """Digits that touch in a picture: the cuts whose least convincing part is the most so."""
        columns = np.linspace(one.box[0], one.box[2], round(8 * one.width / one.height) + 1)
        best = {0: Option(math.inf, [])}  # by the column that it ends at
        for start in range(len(columns) - 1):
            for end in range(start + 2, min(start + 10, len(columns))) if start in best else ():
                if end - start == len(columns) - 1 or self._cuts_tried == MAX_CUTS_TRIED:
                    continue
                self._cuts_tried += 1
                part = self._digit(one.pieces, np.array([columns[start], one.box[1], columns[end], one.box[3]]), True)
                score = min(best[start].score, _log_odds(facts(self._ink, ALONE, part.probs)) + CUT)
                if score > (best[end].score if end in best else to_beat):
                    best[end] = Option(score, [*best[start].parts, Part(one, part)])
        yield from filter(None, [best.get(len(columns) - 1)])

    def _options(self, one: Candidate, neighbour: Candidate | None) -> Iterator[Option]:
        """What a candidate can be as a whole."""
        geometry, score = candidates.geometry(one, neighbour), -math.inf
        if _log_odds(facts(self._ink, geometry, CERTAIN)) > SCRIBBLE:  # else the reader need not be asked
            digit = self._digit(one.pieces, one.box)
            yield Option(score := _log_odds(facts(self._ink, geometry, digit.probs)), [Part(one, digit)])
        if neighbour and self._may_be_a_mark(one, neighbour):
            yield Option(MARK, [Part(one, is_a_mark=True)])
        elif self._ink.is_picture and not one.parts and 0.8 < one.width / one.height < 8 and score < WORTH_CUTTING:
            yield from self._cut(one, max(score, SCRIBBLE))

    def digits_and_marks(self) -> tuple[list[Digit], list[Candidate]]:
        tree = candidates.tree(self._ink.boxes)
        as_a_whole = list(self._options(tree[-1], None))
        if as_a_whole and as_a_whole[0].score > BEYOND_DOUBT and (digit := as_a_whole[0].parts[0].digit):
            return [digit], []  # as most drawings are, so their parts need not be read
        neighbours = candidates.neighbours(tree)
        best: dict[Candidate, Option] = {}
        for one in tree:
            options = [
                Option(SCRIBBLE * len(one.pieces) ** 0.6, [Part(one, chance=GUESS)]),
                *(self._options(one, neighbours[one]) if one in neighbours else as_a_whole),
            ]
            if one.parts:
                first, second = (best.pop(part) for part in one.parts)
                if not all(part.is_a_mark for part in first.parts + second.parts) or one is not tree[-1]:
                    options.append(Option(first.score + second.score, first.parts + second.parts))
            score, parts = max(options, key=lambda option: option.score)
            chance = 1 / sum(math.exp(option.score - score) for option in options)  # of this choice among them
            best[one] = Option(
                score, [part._replace(chance=part.chance * chance) for part in parts] if chance < 1 else parts
            )
        parts = best[tree[-1]].parts
        digits = [
            (part.digit or self._digit(part.candidate.pieces, part.candidate.box))._replace(grouping=part.chance)
            for part in parts
            if not part.is_a_mark
        ]
        return digits, [part.candidate for part in parts if part.is_a_mark]


def in_lines(digits: list[Digit]) -> list[list[Digit]]:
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
    """All pieces but the far specks, for ink that is known to be one digit."""
    whole = candidates.tree(ink.boxes)[-1]
    while whole.parts:
        small, large = sorted(whole.parts, key=lambda part: part.size)
        if small.size > 0.3 * large.size or candidates.relation(small.box, large.box)[0] < 0.3:
            break
        whole = large
    return whole.pieces
