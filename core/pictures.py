"""From a picture file to a 28x28 digit, scaled and centred as MNIST's are."""

from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from core.errors import LabError
from core.mnist import Images


def digit_in(file: BinaryIO) -> Images | None:
    """None for a blank picture."""
    try:
        picture = ImageOps.exif_transpose(Image.open(file)).convert("LA")
    except UnidentifiedImageError:
        raise LabError("This is not a picture.") from None
    except (OSError, Image.DecompressionBombError) as error:
        raise LabError(f"The picture cannot be read: {error}.") from None
    grey, alpha = np.asarray(picture, np.float32).transpose(2, 0, 1) / 255
    ink = alpha if np.median(alpha) < 0.5 else np.abs(grey - np.median(grey))
    if ink.max() < 0.1:
        return None
    ink = np.where(ink > ink.max() / 3, ink / ink.max(), 0).astype(np.float32)
    x, y, width, height = cv2.boundingRect((ink > 0).astype(np.uint8))
    size = [max(1, round(side * 20 / max(width, height))) for side in (width, height)]
    small = cv2.resize(ink[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
    mass = cv2.moments(small)
    shift = np.array([[1, 0, 14 - mass["m10"] / mass["m00"]], [0, 1, 14 - mass["m01"] / mass["m00"]]]).round()
    return cv2.warpAffine(small / small.max(), shift, (28, 28)).astype(np.float32)[None, None]
