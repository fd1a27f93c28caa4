"""Pen strokes: check them, and draw them at 28x28 through the ink graph."""

import json
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from core import paths
from core.errors import LabError
from core.mnist import Images
from core.model import open_session

Stroke = NDArray[np.float64]  # [points, 2] of x and y, with y down

BRUSH = 2.4  # pixels of the 28; about MNIST's mean stroke width
MAX_POINTS = 20_000
MAX_STROKES = 1_000
MAX_DRAWING_BYTES = 1_000_000


def parse_json(content: bytes | str) -> dict[str, Any]:
    """One drawing: a JSON object with `strokes`."""
    if len(content) > MAX_DRAWING_BYTES:
        raise LabError(f"A drawing can be at most {MAX_DRAWING_BYTES:,} bytes of JSON.")
    try:
        drawing = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise LabError(f"This is not valid JSON: {getattr(error, 'msg', error)}.") from None
    if not isinstance(drawing, dict) or "strokes" not in drawing:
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


def checked(strokes: object) -> list[Stroke]:
    if not isinstance(strokes, list):
        raise LabError("strokes must be a list of strokes, each a list of [x, y] points.")
    if len(strokes) > MAX_STROKES:
        raise LabError(f"A drawing can have at most {MAX_STROKES:,} strokes.")
    arrays = [_checked_stroke(points, number) for number, points in enumerate(strokes, 1) if points != []]
    if sum(map(len, arrays)) > MAX_POINTS:
        raise LabError(f"A drawing can have at most {MAX_POINTS:,} points.")
    return arrays


@cache
def _ink_graph() -> onnxruntime.InferenceSession:
    return open_session(paths.INK_GRAPH.read_bytes())


def draw(strokes: list[Stroke], brush: float = BRUSH) -> Images:
    """One digit, scaled and centred as MNIST's are."""
    places = np.concatenate(strokes)
    places -= places.min(0)  # here, in 64 bits, so that any place and scale survive the graph's 32
    points = np.ones((len(places), 3), np.float32)
    points[:, :2] = places / (places.max() or 1)
    points[np.cumsum([0, *map(len, strokes[:-1])]), 2] = 0
    feed = {"points": points, "brush": np.array([brush], np.float32), "fit": np.ones(1, np.float32)}
    return _ink_graph().run(["image"], feed)[0]
