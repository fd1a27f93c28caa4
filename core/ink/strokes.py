"""Pen strokes: check them, and draw them at 28x28 through the ink graph."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from core import paths
from core.errors import LabError
from core.ink.pieces import MAX_PIECES, Drawn
from core.mnist import IMAGE_SHAPE, PIXELS, SIDE, Images
from core.models.model import open_session

Stroke = NDArray[np.float64]  # [points, 2] of x and y, with y down

BRUSH = 2.4  # pixels of the 28; about MNIST's mean stroke width
CANVAS, PEN = 320, 12  # the Draw page's, in its pixels; the canvas fits a 360 px phone
POINTS_DRAWN = 1_000  # the graph takes 784 distances for each, and more would not show at 28x28
MAX_POINTS = 20_000
MAX_DRAWING_BYTES = 1_000_000


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not empty. One past the limit is cut short, so that memory stays flat."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_DRAWING_BYTES + 1), ""), 1):
            if line.strip():
                yield number, line
            while line and not line.endswith("\n"):
                line = file.readline(MAX_DRAWING_BYTES)


def numbered_entries(path: Path) -> Iterator[tuple[int, str]]:
    """Each drawing's JSON, and its first line's number. It goes on while a bracket is open and no other begins."""
    first, entry, depth, opening = 0, "", 0, "{"
    for number, line in _lines(path):
        if depth <= 0 or line.startswith(opening):
            if entry:
                yield first, entry
            first, entry, depth = number, "", 0
            opening = line.removesuffix(line.lstrip()) + "{"
        if len(entry) <= MAX_DRAWING_BYTES:
            entry += line
        depth += line.count("{") + line.count("[") - line.count("}") - line.count("]")
    if entry:
        yield first, entry


def parse_json(content: bytes | str) -> dict[str, Any]:
    if len(content) > MAX_DRAWING_BYTES:
        raise LabError(f"A drawing can be at most {MAX_DRAWING_BYTES:,} bytes of JSON.")
    try:
        drawing = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise LabError(f"This is not valid JSON: {getattr(error, 'msg', error)}.") from None
    if not isinstance(drawing, dict):
        raise LabError('Expected an object such as {"strokes": [[[x, y], ...], ...]}.')
    return drawing


def _checked_stroke(points: object, number: int) -> Stroke:
    try:
        stroke = np.array(points)
    except ValueError:
        stroke = np.array(None)
    if stroke.ndim != 2 or stroke.shape[1] != 2 or stroke.dtype.kind not in "iuf":
        raise LabError(f"Stroke {number} is not a list of [x, y] points.")
    stroke = stroke.astype(np.float64)
    if not np.abs(stroke).max() < 1e100:  # NaN fails this too
        raise LabError(f"Stroke {number} has a coordinate that is not a finite number below 1e100.")
    return stroke


def _is_empty(points: object) -> bool:
    return isinstance(points, list | tuple | np.ndarray) and not len(points)


def checked(strokes: object) -> list[Stroke]:
    if not isinstance(strokes, list):
        raise LabError('It needs "strokes": a list of strokes, each a list of [x, y] points.')
    if len(strokes) > MAX_PIECES:
        raise LabError(f"A drawing can have at most {MAX_PIECES:,} strokes.")
    arrays = [_checked_stroke(points, number) for number, points in enumerate(strokes, 1) if not _is_empty(points)]
    if sum(map(len, arrays)) > MAX_POINTS:
        raise LabError(f"A drawing can have at most {MAX_POINTS:,} points.")
    return arrays


def checked_pixels(values: object) -> Images:
    """What a correction of a photo's digit has in place of strokes: the model's input itself."""
    if not (isinstance(values, list) and len(values) == PIXELS and all(value in range(256) for value in values)):
        raise LabError(f"pixels must be a list of {PIXELS} whole numbers from 0 to 255.")
    return np.array(values, np.float32).reshape(1, *IMAGE_SHAPE) / np.float32(255)


@cache
def _ink_graph() -> onnxruntime.InferenceSession:
    return open_session(paths.INK_GRAPH.read_bytes())


def _run_ink_graph(strokes: list[Stroke], places: Stroke, brush: float, fit: bool) -> Drawn:
    points = np.ones((len(places), 3), np.float32)
    points[:, :2] = places
    points[np.cumsum([0, *map(len, strokes[:-1])]), 2] = 0
    if len(points) > POINTS_DRAWN:  # every nth point, and both ends of each stroke
        starts = points[:, 2] == 0
        points = points[
            starts | np.roll(starts, -1) | (np.arange(len(points)) % (len(points) // POINTS_DRAWN + 1) == 0)
        ]
    feed = {"points": points, "brush": np.array([brush], np.float32), "fit": np.array([fit], np.float32)}
    return Drawn(*_ink_graph().run(["scaled", "image"], feed))


def draw(strokes: list[Stroke], brush: float = BRUSH) -> Drawn:
    """Draw one digit, scaled and centred as MNIST's are."""
    places = np.concatenate(strokes)
    places -= places.min(0)  # here, in 64 bits, so that any place and scale survive the graph's 32
    return _run_ink_graph(strokes, places / (places.max() or 1), brush, fit=True)


class Drawing:
    """Implements core.ink.pieces.Ink. A piece is a stroke."""

    is_picture = False

    def __init__(self, strokes: object) -> None:
        self.strokes = checked(strokes)
        self.boxes = np.array([[*stroke.min(0), *stroke.max(0)] for stroke in self.strokes]).reshape(-1, 4)

    def draw(self, pieces: Sequence[int], columns: tuple[float, float] | None = None) -> Drawn:
        return draw([self.strokes[piece] for piece in pieces])

    def plain(self) -> Images:
        places = (np.concatenate(self.strokes) * (SIDE / CANVAS)).clip(-1e4, 1e4)
        return _run_ink_graph(self.strokes, places, PEN * SIDE / CANVAS, fit=False).centred

    def on_the_edge(self, pieces: Sequence[int]) -> bool:
        return False
