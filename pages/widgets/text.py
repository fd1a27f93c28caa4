"""Text on a page."""

import re
from collections.abc import Iterable, Sequence

import streamlit as st

PROSE_WIDTH = 760


def plain(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text).replace("\n", " ")


def prose(markdown: str) -> None:
    """Sentences, at a width that is easy to read."""
    st.markdown(markdown, width=PROSE_WIDTH)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In Markdown, which is drawn much sooner than st.table, and scrolls sideways on a phone."""
    header, *body = (" | ".join(map(plain, row)) for row in (columns, *rows))
    st.markdown("\n".join(f"| {line} |" for line in (header, " | ".join(["---"] * len(columns)), *body)))
