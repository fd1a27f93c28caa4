"""Show an address, so that a room can scan it."""

import streamlit as st

from core.server import reach
from core.server.reach import Listener


def listener() -> Listener:
    base_path = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    return Listener(st.get_option("server.address") or "", st.get_option("server.port"), base_path)


def qr_code(address: str, width: int) -> None:
    st.image(reach.qr_picture(address), width=width, alt="The address as a QR code")


@st.dialog("Join Digit Lab", width="medium")
def project(address: str) -> None:
    with st.container(horizontal_alignment="center", key="invitation"):
        qr_code(address, 460)
        st.code(address, None, wrap_lines=True)
