"""Upload a picture or use the camera. The picture is held in memory, for this visit only."""

import base64
import io
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import streamlit as st
from PIL import Image

from core import allocator
from core.errors import LabError
from core.ink.pictures import Picture
from pages.widgets import uploads
from pages.widgets.text import escape_markdown
from pages.widgets.uploads import Upload

PREVIEW = (720, 720)
_decoder = ThreadPoolExecutor(1)  # a large picture takes hundreds of megabytes, so visitors' pictures take turns


class Photo(NamedTuple):
    picture: Picture
    preview: dict[str, Any]


def _preview(picture: Picture) -> dict[str, Any]:
    image, jpeg = Image.fromarray(picture.grey), io.BytesIO()
    size = {"width": image.width, "height": image.height}
    image.thumbnail(PREVIEW)
    image.save(jpeg, "JPEG", quality=80)
    return {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}", **size}


def _decode(upload: Upload) -> Photo | LabError:
    try:
        with upload.file:
            picture = Picture.open(upload.file)
        return Photo(picture, _preview(picture))
    except LabError as error:
        return LabError(f"{upload.name}: {error}")  # a new one, since a traceback would hold on to the pixels
    finally:
        allocator.give_back()


def _take(upload: Upload) -> None:
    uploads.held().results["photo"] = (upload.name, _decoder.submit(_decode, upload))


def photo() -> Photo | None:
    """Shows the uploader or the camera, and returns the latest picture."""
    caption, chooser = st.empty(), st.container()
    if st.toggle("Use the camera"):
        chooser.camera_input("Take a photo", label_visibility="collapsed", **uploads.receiving("camera", _take))
    else:  # any type of file, since the decoder's refusal has words and the uploader's has none
        chooser.file_uploader("Upload a picture", label_visibility="collapsed", **uploads.receiving("picture", _take))
    if "photo" not in uploads.held().results:
        return None
    decoding: Future[Photo | LabError]
    name, decoding = uploads.held().results["photo"]
    if isinstance(result := decoding.result(), LabError):
        raise LabError(str(result))
    caption.caption(escape_markdown(name))
    return result
