"""From a picture file to grey levels, whatever its format, depth, colours, rotation or transparency."""

from typing import IO, Any

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from core.errors import LabError
from core.mnist import PIXELS, SIDE

Grey = NDArray[np.uint8]  # [height, width]

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
SUFFIXES = ("png", "jpg", "jpeg", "jfif", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif", "avif")
MAX_PICTURE_BYTES = 200_000_000
MAX_PIXELS, MAX_SIDE = 120_000_000, 65_535
STRIP_PIXELS = 1_000_000
SHORTEST, LONGEST = 112, 1024  # pixels, at least on the shorter side and at most on the longer
FAINT_COLOUR = 60  # of 255; ruled lines and shadows differ from the paper by less


def _on_a_background(picture: Image.Image) -> Image.Image:
    """Ink on nothing gets a background that contrasts with it; a page with see-through margins gets its own."""
    grey, alpha = np.asarray(picture.convert("LA")).transpose(2, 0, 1)
    solid = grey[alpha >= max(alpha.max() // 2, 1)]
    if not solid.size:
        return picture.convert("RGB")
    usual = int(np.median(solid))
    is_a_page = solid.size > 0.4 * grey.size and np.ptp(solid) > 50
    level = usual if is_a_page else 255 if usual < 128 else 0
    return Image.alpha_composite(Image.new("RGBA", picture.size, (level, level, level)), picture).convert("RGB")


def _colour_as_contrast(colours: NDArray[np.uint8]) -> Grey:
    """Yellow on white is nearly as light as the paper. So what differs strongly in hue is moved away from it."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    thumbnail = cv2.resize(colours, (48, 48), interpolation=cv2.INTER_NEAREST)
    paper = cv2.resize(cv2.medianBlur(thumbnail, 31), grey.shape[::-1])
    red, green, blue = cv2.split(cv2.subtract(colours, paper, dtype=cv2.CV_16S))
    hue = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    extra = (hue - FAINT_COLOUR).clip(0)
    return (grey - extra if np.median(thumbnail.max(2)) > 110 else grey + extra).clip(0, 255).astype(np.uint8)


def _working_size(picture: Image.Image) -> tuple[int, int]:
    scale = min(max(SHORTEST / min(picture.size), 1), LONGEST / max(picture.size))
    return max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)


def _in_a_plain_mode(strip: Image.Image) -> Image.Image:
    if strip.mode.startswith(("I", "F")):  # more than 8 bits, which "L" would clip
        return Image.fromarray(np.nan_to_num(np.asarray(strip, np.float32)))
    return strip.convert("RGBA" if strip.has_transparency_data else "L" if strip.mode in ("1", "L") else "RGB")


def _reduced(picture: Image.Image) -> Image.Image:
    """Shrink by a whole factor, a strip at a time: each conversion of the whole picture would be another copy of it."""
    factor = max(max(picture.size) // (2 * LONGEST), 1)
    rows = max(STRIP_PIXELS // (picture.width * factor), 1) * factor
    boxes = ((0, top, picture.width, min(top + rows, picture.height)) for top in range(0, picture.height, rows))
    return Image.fromarray(np.vstack([np.asarray(_in_a_plain_mode(picture.crop(box)).reduce(factor)) for box in boxes]))


def _damaged(error: Exception) -> LabError:
    return LabError(f"The picture is truncated or damaged ({str(error).strip()}).")


def shrunk_to_grey(picture: Image.Image) -> Grey:
    """The picture upright and at the working size. It is itself left as it is."""
    try:
        picture.load()
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise _damaged(error) from None
    small = _reduced(picture)
    small.getexif()[ExifTags.Base.Orientation] = picture.getexif().get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(small, in_place=True)
    if small.mode == "F":
        levels = np.asarray(small)
        small = Image.fromarray((levels.clip(0) * (255 / max(levels.max(), 1e-9))).astype(np.uint8))
    small = small.resize(_working_size(small), Image.Resampling.BICUBIC)
    pixels = np.asarray(_on_a_background(small) if small.mode == "RGBA" else small)
    return _colour_as_contrast(pixels) if pixels.ndim == 3 else pixels


def from_array(values: NDArray[Any]) -> Grey:
    """The picture in an array of [height, width], with 1, 3 or 4 channels first or last or with none."""
    pixels = values.squeeze()
    if pixels.shape == (PIXELS,):
        pixels = pixels.reshape(SIDE, SIDE)
    if pixels.ndim == 3 and len(pixels) in (3, 4) and pixels.shape[2] > 4:
        pixels = pixels.transpose(1, 2, 0)
    if (
        pixels.dtype.kind not in "biuf"
        or not pixels.size
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,), (4,))
    ):
        raise LabError(f"Expected one picture's pixels, but the array is {list(values.shape)} of {values.dtype}.")
    if pixels.dtype != np.uint8:  # on any scale, such as 0 to 1 or normalised
        levels = np.nan_to_num(pixels.astype(np.float32))
        levels -= min(levels.min(), 0)
        pixels = (levels * (255 / max(levels.max(), 1e-9))).round().astype(np.uint8)
    return shrunk_to_grey(Image.fromarray(pixels))


def decode(file: IO[bytes]) -> Grey:
    size = file.seek(0, 2)
    file.seek(0)
    if size > MAX_PICTURE_BYTES:
        raise LabError(f"The file is over the limit of {MAX_PICTURE_BYTES // 10**6} MB.")
    try:
        pillow_heif.register_heif_opener()
        picture = Image.open(file, formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS or max(picture.size) > MAX_SIDE:
            raise Image.DecompressionBombError
        picture.draft(None, _working_size(picture))
        return shrunk_to_grey(picture)
    except Image.DecompressionBombError:
        limit = f"{MAX_PIXELS // 10**6} megapixels, or {MAX_SIDE:,} pixels a side"
        raise LabError(f"The picture is over the limit of {limit}.") from None
    except UnidentifiedImageError:
        cause = "not a picture, or its start is damaged" if size else "empty"
        raise LabError(f"The file is {cause}. Expected PNG, JPEG, WebP, GIF, BMP, TIFF, HEIC or AVIF.") from None
    except LabError:
        raise
    except Exception as error:
        raise _damaged(error) from None
