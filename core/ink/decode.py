"""From a picture file to grey levels, whatever its format, depth, colours, rotation or transparency."""

import warnings
from typing import BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from core.errors import LabError

Grey = NDArray[np.uint8]  # [height, width]

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF")
SUFFIXES = ("png", "jpg", "jpeg", "webp", "gif", "bmp", "tif", "tiff", "heic", "heif")
MAX_PICTURE_BYTES = 200_000_000
MAX_PIXELS = 120_000_000
SHORTEST, LONGEST = 112, 1024  # the longer side is brought into this range

pillow_heif.register_heif_opener()
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS stands in for it


def _on_a_background(picture: Image.Image) -> Image.Image:
    """Ink on nothing gets a background that contrasts with it; a page with see-through margins gets its own."""
    grey, alpha = np.asarray(picture).transpose(2, 0, 1)
    solid = grey[alpha >= max(alpha.max() // 2, 1)]
    if not solid.size:
        return picture.getchannel("L")
    usual = int(np.median(solid))
    is_a_page = solid.size > 0.4 * grey.size and np.ptp(solid) > 50
    background = Image.new("L", picture.size, usual if is_a_page else 255 * (usual < 128))
    background.paste(picture.getchannel("L"), mask=picture.getchannel("A"))
    return background


def _working_size(picture: Image.Image) -> tuple[int, int]:
    scale = min(max(SHORTEST, max(picture.size)), LONGEST) / max(picture.size)
    return max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)


def _shrunk_to_grey(picture: Image.Image) -> Image.Image:
    picture.draft("L", _working_size(picture))
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):  # more than 8 bits, which `convert` would clip
        levels = np.nan_to_num(np.asarray(picture, np.float32))
        picture = Image.fromarray((levels.clip(0) * (255 / max(levels.max(), 1e-9))).astype(np.uint8))
    picture = picture.convert("RGBA").convert("LA") if picture.has_transparency_data else picture.convert("L")
    picture = picture.resize(_working_size(picture), Image.Resampling.BICUBIC, reducing_gap=2)
    return _on_a_background(picture) if picture.mode == "LA" else picture


def decode(file: BinaryIO) -> Grey:
    size = file.seek(0, 2)
    file.seek(0)
    if size > MAX_PICTURE_BYTES:
        raise LabError(f"The file is over the limit of {MAX_PICTURE_BYTES // 10**6} MB.")
    try:
        picture = Image.open(file, formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        return np.asarray(_shrunk_to_grey(picture))
    except Image.DecompressionBombError:
        raise LabError(f"The picture is over the limit of {MAX_PIXELS // 10**6} megapixels.") from None
    except UnidentifiedImageError:
        cause = "not a picture, or its start is damaged" if size else "empty"
        raise LabError(f"The file is {cause}. Expected PNG, JPEG, WebP, GIF, BMP, TIFF or HEIC.") from None
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise LabError(f"The picture is truncated or damaged ({str(error).strip()}).") from None
