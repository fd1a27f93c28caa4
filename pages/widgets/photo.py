"""Upload a picture or use the camera. The picture is held in memory, for this visit only."""

import base64
import io
from typing import Any

import streamlit as st
from PIL import Image

from core import allocator
from core.ink.decode import SUFFIXES
from core.ink.pictures import Picture

PREVIEW = (720, 720)


def _preview(picture: Picture) -> dict[str, Any]:
    image, jpeg = Image.fromarray(picture.grey), io.BytesIO()
    size = {"width": image.width, "height": image.height}
    image.thumbnail(PREVIEW)
    image.save(jpeg, "JPEG", quality=80)
    return {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}", **size}


def photo() -> tuple[Picture, dict[str, Any]] | None:
    """The picture's ink, and a preview for the browser."""
    chooser = st.container()
    if st.toggle("Use the camera"):
        file = chooser.camera_input("Take a photo", label_visibility="collapsed")
    else:
        file = chooser.file_uploader("Upload a picture", SUFFIXES, label_visibility="collapsed")
    if file is None:
        st.session_state.pop("photo", None)
        return None
    if st.session_state.get("photo", [None])[0] != file.file_id:
        picture = Picture(file)
        st.session_state.photo = (file.file_id, picture, _preview(picture))
        allocator.give_back()
    return st.session_state.photo[1:]
