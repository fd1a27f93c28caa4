"""What drawings and pictures have in common: pieces of ink with boxes, which can be drawn at 28x28."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from core.mnist import Images

Boxes = NDArray[np.float64]  # left, top, right, bottom in the last axis
MAX_PIECES = 1_000


class Drawn(NamedTuple):
    scaled: Images  # the longer side is 20 pixels
    centred: Images  # and the centre of mass is in the middle: the model's input


class Ink(Protocol):
    boxes: Boxes  # one per piece
    is_picture: bool  # then digits that touch are one piece, and some pieces are dirt

    def draw(self, pieces: Sequence[int], columns: tuple[float, float] | None = None) -> Drawn:
        """These pieces as one digit; with `columns`, only the part between those two x."""

    def plain(self) -> Images:
        """All of it shrunk to 28x28 just as it lies, which is what most demos do."""

    def on_the_edge(self, pieces: Sequence[int]) -> bool:
        """Whether they run off the picture, and so may be part of something else."""


def union(boxes: Boxes, pieces: Sequence[int]) -> Boxes:
    if len(pieces) == 1:
        return boxes[pieces[0]]
    chosen = boxes[list(pieces)]
    return np.concatenate([chosen[:, :2].min(0), chosen[:, 2:].max(0)])
