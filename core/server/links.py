"""A recipe or a drawing as text for an address. zlib's checksum shows when a link was cut or altered."""

import base64
import json
import zlib
from typing import Any

import numpy as np

from core.errors import LabError
from core.ink import strokes
from core.recipes import recipe
from core.recipes.recipe import Recipe

MAX_LENGTH = 7_000  # proxies commonly refuse an address past 8,000
MAX_UNPACKED = 200_000
TENTHS = 10  # a drawing keeps a tenth of a pixel
FAR_OFF_THE_CANVAS = 100_000
BROKEN = "It is cut short or altered."

Points = list[list[float]]


def _pack(value: object) -> str:
    packed = zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 9)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def _unpack(text: str) -> Any:
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), MAX_UNPACKED)
        if unpacker.eof:
            return json.loads(content)
    except (ValueError, zlib.error, RecursionError):
        pass
    raise LabError(BROKEN)


def of_recipe(chosen: Recipe) -> str:
    """A preset's name, where it is one."""
    if recipe.presets().get(chosen.name) == chosen:
        return chosen.name
    return _pack(chosen.model_dump(mode="json", exclude_defaults=True))


def to_recipe(text: str) -> Recipe:
    return recipe.presets().get(text) or recipe.validate(_unpack(text))


def of_drawing(drawing: list[Points]) -> str:
    """Each point is given from the one before, which packs much smaller."""
    whole = (np.rint(np.array(stroke) * TENTHS).astype(int) for stroke in drawing)
    return _pack([np.diff(stroke, axis=0, prepend=0).tolist() for stroke in whole]) if drawing else ""


def to_drawing(text: str) -> list[Points]:
    drawing = [stroke.cumsum(0) / TENTHS for stroke in strokes.checked(_unpack(text) if text else [])]
    if any(np.abs(stroke).max() > FAR_OFF_THE_CANVAS for stroke in drawing):
        raise LabError(BROKEN)
    return [stroke.tolist() for stroke in drawing]
