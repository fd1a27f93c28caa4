"""A reading as the JSON that pages/widgets/panel.js draws."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.ink.layout import Digit
from core.ink.pieces import Ink
from core.mnist import Images
from core.model import Model
from core.reading import Reading

MAX_CHANNELS_SHOWN = 32
MAX_DIGITS_WITH_MAPS = 50


def packed(maps: NDArray[np.float32]) -> dict[str, Any]:
    """[channels, side, side] as signed bytes in base64, where 127 stands for `peak`."""
    shown = np.nan_to_num(maps[:MAX_CHANNELS_SHOWN])
    peak = float(np.abs(shown).max())
    levels = np.round(shown / (peak or 1) * 127).astype(np.int8)
    return {"shape": maps.shape, "peak": peak, "levels": base64.b64encode(levels.tobytes()).decode()}


def _maps(model: Model, image: Images) -> list[dict[str, Any]]:
    return [{"name": name} | packed(maps) for name, maps in model.feature_maps(image).items()]


def _describe_digit(digit: Digit, model: Model, with_maps: bool) -> dict[str, Any]:
    return {
        "text": str(digit.probs.argmax()),
        "unsure": digit.confidence < model.unsure_below,
        "probs": digit.probs.tolist(),
        "box": digit.box.tolist(),
        "pieces": digit.pieces,
        "scaled": packed(digit.steps.scaled[0]),
        "image": packed(digit.steps.centred[0]),
        "maps": _maps(model, digit.steps.centred) if with_maps else [],
    }


def describe(reading: Reading, model: Model, ink: Ink | None = None) -> dict[str, Any]:
    digits = [_describe_digit(digit, model, index < MAX_DIGITS_WITH_MAPS) for index, digit in enumerate(reading.digits)]
    view = reading.summary() | {"digits": digits}
    if not digits:  # the maps of an empty image show what is to come
        return view | {"maps": _maps(model, np.zeros((1, 1, 28, 28), np.float32))}
    return view | {"plain": packed(ink.plain()[0])} if ink else view


def describe_image(image: Images, model: Model) -> dict[str, Any]:
    return describe(Reading.of_input(image, model, (), np.array([0.0, 0, 28, 28])), model)
