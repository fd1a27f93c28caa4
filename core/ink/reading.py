"""Read ink with a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.ink.layout import Digit, Layout, Pieces
from core.ink.pieces import Boxes, Drawn, Ink, union
from core.mnist import SIDE, Images
from core.models.model import Model

Summary = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    lines: list[list[Digit]]
    unsure_below: float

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
        return {
            "status": "blank" if not self.lines else "unsure" if confidence < self.unsure_below else "ok",
            "text": "\n".join("".join(str(digit.probs.argmax()) for digit in line) for line in self.lines),
            "confidence": confidence,
        }


def read(ink: Ink, model: Model, centre: bool = True) -> Reading:
    if centre or not len(ink.boxes):
        return Reading(Layout(ink, model.probs).lines(), model.unsure_below)
    pieces = tuple(range(len(ink.boxes)))
    return Reading.of_input(ink.plain(), model, pieces, union(ink.boxes, pieces))


def failure(message: object) -> Summary:
    return {"status": "error", "text": "", "confidence": 0.0, "message": str(message)}
