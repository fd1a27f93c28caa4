"""A digit's reading as the JSON that pages/widgets/panel.js draws."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.mnist import Images
from core.model import Model

MAX_CHANNELS_SHOWN = 64


def packed(maps: NDArray[np.float32]) -> dict[str, Any]:
    """[channels, side, side] as signed bytes in base64, where 127 stands for `peak`."""
    shown = np.nan_to_num(maps[:MAX_CHANNELS_SHOWN])
    peak = float(np.abs(shown).max())
    levels = np.round(shown / (peak or 1) * 127).astype(np.int8)
    return {"shape": maps.shape, "peak": peak, "levels": base64.b64encode(levels.tobytes()).decode()}


def describe(model: Model, image: Images) -> dict[str, Any]:
    probs = model.probs(image)[0]
    return {
        "status": "ok",
        "text": str(probs.argmax()),
        "confidence": float(probs.max()),
        "probs": probs.tolist(),
        "image": packed(image[0]),
        "maps": [{"name": name} | packed(maps) for name, maps in model.feature_maps(image).items()],
    }
