"""Read ink with a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core import paths
from core.ink.candidates import Candidate, Pieces
from core.ink.layout import Digit, Layout, in_lines
from core.ink.pieces import Boxes, Drawn, Ink, union
from core.mnist import SIDE, Images
from core.models.model import Model, load

Summary = dict[str, Any]
MARKED = "There is a point, a sign or a stray mark beside the digits, which is not read."
A_DOT = "A dot is no digit."


@dataclass(frozen=True)
class Reading:
    lines: list[list[Digit]]
    unsure_below: float
    reason: str = ""  # for doubt, beside the confidence

    @property
    def digits(self) -> list[Digit]:
        return [digit for line in self.lines for digit in line]

    @classmethod
    def of_input(cls, image: Images, model: Model, pieces: Pieces, box: Boxes) -> "Reading":
        """The reading of an image that goes to the model just as it is."""
        return cls([[Digit(pieces, box, Drawn(image, image), model.probs(image)[0])]], model.unsure_below)

    @classmethod
    def of_image(cls, image: Images, model: Model) -> "Reading":
        """The reading of an image that is already scaled and centred."""
        return cls.of_input(image, model, (), np.array([0.0, 0, SIDE, SIDE])) if image.any() else cls([], 0)

    def main_digit(self, ink: Ink) -> Digit:
        """The digit that a page starts on: a picture's first, or the one that was drawn last."""
        return self.digits[0] if ink.is_picture else max(self.digits, key=lambda digit: max(digit.pieces))

    def summary(self) -> Summary:
        """A number is only as certain as its least certain digit."""
        confidence = min((digit.confidence for digit in self.digits), default=0.0)
        is_unsure = self.reason or (self.lines and confidence < self.unsure_below)
        return {
            "status": "unsure" if is_unsure else "ok" if self.lines else "blank",
            "text": "\n".join("".join(str(digit.probs.argmax()) for digit in line) for line in self.lines),
            "confidence": confidence,
            **({"reason": self.reason} if self.reason else {}),
        }


def _is_meant(mark: Candidate, lines: list[list[Digit]], ink: Ink) -> bool:
    """Every stroke of a pen is. In a picture, so is what lies in a line, unless it is a speck or runs off the edge."""
    if not ink.is_picture:
        return True
    for line in lines if not ink.on_the_edge(mark.pieces) else ():
        left, top, right, bottom = union(np.array([digit.box for digit in line]), range(len(line)))
        height, (x, y) = line[0].box[3] - line[0].box[1], (mark.box[:2] + mark.box[2:]) / 2
        is_a_point = len(line) > 1 and left < x < right and top + height / 2 < y < bottom + height / 4
        is_a_sign = mark.size > 0.25 * height and left - height < x < right + height and top < y < bottom
        if (is_a_point and mark.size > 0.06 * height) or is_a_sign:
            return True
    return False


def is_a_dot(ink: Ink) -> bool:
    """Strokes can have any scale, so it is one only when it is small against where it lies, and in pixels too."""
    size = (ink.boxes[:, 2:].max(0) - ink.boxes[:, :2].min(0)).max()
    return not ink.is_picture and bool(size == 0 or (size < 3 and size < 0.02 * ink.boxes.max() < 20))


def read(ink: Ink, model: Model, centre: bool = True) -> Reading:
    if not len(ink.boxes):
        return Reading([], model.unsure_below)
    everything = tuple(range(len(ink.boxes)))
    if not centre:
        return Reading.of_input(ink.plain(), model, everything, union(ink.boxes, everything))
    if is_a_dot(ink):
        return Reading([], model.unsure_below, A_DOT)
    if not ink.is_picture and len(everything) == 1:
        drawn = ink.draw(everything)
        return Reading([[Digit(everything, ink.boxes[0], drawn, model.probs(drawn.centred)[0])]], model.unsure_below)
    # Only the shipped reader knows what is not a digit, so it does the grouping for every model.
    judge = load(paths.SHIPPED / paths.DEFAULT_MODEL / paths.MODEL_FILE)
    digits, marks = Layout(ink, judge.probs).digits_and_marks()
    if model is not judge:
        digits = [digit._replace(probs=model.probs(digit.drawn.centred)[0]) for digit in digits]
    lines = in_lines(digits)
    return Reading(lines, model.unsure_below, MARKED if any(_is_meant(mark, lines, ink) for mark in marks) else "")


def failure(message: object) -> Summary:
    return {"status": "error", "text": "", "confidence": 0.0, "message": str(message)}
