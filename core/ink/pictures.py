"""A picture's ink as separate marks, any of which can be drawn together at 28x28."""

from collections.abc import Sequence
from typing import IO

import cv2
import numpy as np

from core.errors import LabError
from core.ink.decode import Grey, decode
from core.ink.paper import Mask, ink_in
from core.ink.pieces import MAX_PIECES, Drawn, union
from core.ink.strokes import BRUSH
from core.mnist import BOX, SIDE, Images

CENTRE = SIDE // 2  # the pixel that holds an MNIST digit's centre of mass
ZOOM = 6  # digits are drawn this many times too large, then averaged down


def _averaged(large: np.ndarray) -> Images:
    small = cv2.resize(large.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32)[None, None]


def _fitted(mask: Mask) -> np.ndarray:
    """Scale the mask to the box, in the middle of a large square. A thin pen is widened to MNIST's."""
    padded = np.pad(mask, 1)
    outline = sum(
        cv2.arcLength(line, True) for line in cv2.findContours(padded, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    )
    pen = 2 * int(mask.sum()) / max(outline, 1) * BOX / max(mask.shape)  # in pixels of the 28
    widen = max(BRUSH - pen, 0)
    size = [max(round(side * (BOX - widen) * ZOOM / max(mask.shape)), 1) for side in mask.shape[::-1]]
    shrinking = size[0] < mask.shape[1]
    cover = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    large = np.zeros((SIDE * ZOOM, SIDE * ZOOM), np.uint8)
    left, top = ((SIDE * ZOOM - side) // 2 for side in size)
    large[top : top + size[1], left : left + size[0]] = cover >= min(0.5, pen * ZOOM / 3, cover.max())
    return cv2.distanceTransform(1 - large, cv2.DIST_L2, 5) <= widen * ZOOM / 2


def _centred(large: np.ndarray) -> np.ndarray:
    mass = cv2.moments(large.astype(np.uint8), binaryImage=True)
    left, top, width, height = cv2.boundingRect(large.astype(np.uint8))
    wanted = (CENTRE + 0.5) * ZOOM - 0.5 - np.array([mass["m10"], mass["m01"]]) / mass["m00"]
    right, down = wanted.clip([-left, -top], [len(large) - left - width, len(large) - top - height]).round()
    return np.roll(large, (int(down), int(right)), (0, 1))


class Picture:
    """Implements core.ink.pieces.Ink. A piece is a connected mark."""

    is_picture = True

    @classmethod
    def open(cls, file: IO[bytes]) -> "Picture":
        return cls(decode(file))

    def __init__(self, grey: Grey) -> None:
        self.grey = grey
        _, self._marks, stats, _ = cv2.connectedComponentsWithStats(ink_in(self.grey))
        self._numbers = self._worth_reading(stats[1:]) + 1
        if len(self._numbers) > MAX_PIECES:
            raise LabError(f"The picture has over {MAX_PIECES:,} separate marks. Crop it to the digits.")
        corners = stats[self._numbers, :2]
        self.boxes = np.hstack([corners, corners + stats[self._numbers, 2:4]]).astype(np.float64)

    def _worth_reading(self, stats: np.ndarray) -> np.ndarray:
        """The marks that are neither specks, slivers along the edge, nor frames around other marks."""
        left, top, width, height, area = stats.T
        rows, columns = self.grey.shape
        size = np.maximum(width, height)
        at_a_side = ((left + width < 0.09 * columns) | (left > 0.91 * columns)) & (height > 6 * width)
        at_an_end = ((top + height < 0.09 * rows) | (top > 0.91 * rows)) & (width > 6 * height)
        at_a_side |= ((left + width < 0.03 * columns) | (left > 0.97 * columns)) & (height < 0.5 * rows)  # a finger
        on_the_edge = (left < 2) | (top < 2) | (left + width > columns - 2) | (top + height > rows - 2)
        keep = (size >= max(0.01 * max(rows, columns), 4)) & ~((at_a_side | at_an_end) & on_the_edge)
        for index in np.flatnonzero(keep & (np.minimum(width, height) > 20))[:MAX_PIECES]:
            x, y, w, h, _ = stats[index]
            inside = self._marks[y : y + h, x : x + w][h // 8 : -h // 8, w // 8 : -w // 8]
            own = int((inside == index + 1).sum())
            holds_a_mark = (
                (left > x) & (top > y) & (left + width < x + w) & (top + height < y + h) & (size > 0.2 * min(w, h))
            ).any()
            keep[index] = not (own < 0.01 * area[index] and holds_a_mark)
        return np.flatnonzero(keep & (size > 0.04 * size[keep].max(initial=0)))

    def on_the_edge(self, pieces: Sequence[int]) -> bool:
        left, top, right, bottom = union(self.boxes, pieces)
        return bool(min(left, top, self.grey.shape[1] - right, self.grey.shape[0] - bottom) < 2)

    def _mask(self, pieces: Sequence[int], columns: tuple[float, float] | None = None) -> Mask:
        left, top, right, bottom = map(int, union(self.boxes, pieces))
        if columns:
            left, right = map(round, columns)
        mask = np.isin(self._marks[top:bottom, left:right], self._numbers[list(pieces)]).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        return mask[y : y + height, x : x + width] if width else np.ones((1, 1), np.uint8)

    def draw(self, pieces: Sequence[int], columns: tuple[float, float] | None = None) -> Drawn:
        large = _fitted(self._mask(pieces, columns))
        return Drawn(_averaged(large), _averaged(_centred(large)))

    def plain(self) -> Images:
        return _averaged(np.isin(self._marks, self._numbers))
