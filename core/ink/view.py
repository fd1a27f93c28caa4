"""A reading as the JSON that pages/widgets/panel.js draws."""

import base64
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.ink.layout import Digit
from core.ink.pieces import Ink
from core.ink.reading import Reading
from core.mnist import Images
from core.models.model import Model

MAX_CHANNELS_SHOWN = 32
MAX_LEVELS, MAX_LEVELS_IN_ALL = 100_000, 500_000  # of feature maps: for one digit, and for a whole reading


def packed(maps: NDArray[np.float32]) -> dict[str, Any]:
    """[channels, side, side] as signed bytes in base64, where 127 stands for `peak`."""
    shown = maps[:MAX_CHANNELS_SHOWN]
    if not math.isfinite(peak := float(np.abs(shown).max())):
        return packed(np.nan_to_num(maps))
    levels = np.rint(shown / (peak or 1) * 127).astype(np.int8)
    return {"shape": maps.shape, "peak": peak, "levels": base64.b64encode(levels.tobytes()).decode()}


def _maps(model: Model, image: Images) -> list[dict[str, Any]]:
    """The feature maps of the first layers, as far as they fit."""
    described, levels = [], 0
    for name, maps in model.feature_maps(image).items():
        if (levels := levels + maps[:MAX_CHANNELS_SHOWN].size) > MAX_LEVELS:
            break
        described.append({"name": name} | packed(maps))
    return described


def _describe_digit(digit: Digit, model: Model) -> dict[str, Any]:
    return {
        "text": str(digit.probs.argmax()),
        "unsure": digit.confidence < model.unsure_below,
        "probs": digit.probs.tolist(),
        "box": digit.box.tolist(),
        "pieces": digit.pieces,
        "scaled": packed(digit.drawn.scaled[0]),
        "image": packed(digit.drawn.centred[0]),
        "maps": [],
    }


def describe(reading: Reading, model: Model, ink: Ink | None = None) -> dict[str, Any]:
    digits, room = [_describe_digit(digit, model) for digit in reading.digits], MAX_LEVELS_IN_ALL
    view = reading.summary() | {"digits": digits}
    if not digits:
        return view
    for described, digit in zip(digits, reading.digits, strict=True):
        described["maps"] = _maps(model, digit.drawn.centred)
        room -= sum(len(maps["levels"]) for maps in described["maps"])
        if room <= 0 or not described["maps"]:
            break
    view["layersLeftOut"] = len(model.map_names) - len(digits[0]["maps"])
    return view | {"plain": packed(ink.plain()[0])} if ink else view


def describe_image(image: Images, model: Model) -> dict[str, Any]:
    return describe(Reading.of_image(image, model), model)
