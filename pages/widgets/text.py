"""Text on a page, tables, messages and downloads."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from core.errors import LabError

PROSE_WIDTH = 760


def escape_markdown(text: str) -> str:
    """Text that Markdown leaves as it is."""
    # Links, :emoji: and arrows are found even in escaped text, so an invisible space breaks those up.
    text = re.sub(r"(?i)(?<=www)(?=\.)|(?<=[:@])(?=\S)|(?<=[-<>~])(?=[->=])", "\N{ZERO WIDTH SPACE}", text)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.splitlines()))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def prose(markdown: str) -> None:
    """Sentences, at a width that is easy to read."""
    st.markdown(markdown, width=PROSE_WIDTH)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table in Markdown, which is drawn much sooner than st.table, and scrolls sideways on a phone."""
    header, *body = (" | ".join(map(escape_markdown, row)) for row in (columns, *rows))
    st.markdown("\n".join(f"| {line} |" for line in (header, " | ".join(["---"] * len(columns)), *body)))


@contextmanager
def showing_errors() -> Iterator[None]:
    """Shows a refusal where it arises, and lets the rest of the page go on."""
    try:
        yield
    except LabError as error:
        st.error(escape_markdown(str(error)))


def download(label: str, data: bytes | str | Callable[[], bytes], name: str) -> None:
    """A callable is run only on a click. If it refuses, no file is sent, and the page's rerun says what is gone."""
    st.download_button(label, data, name, icon=":material/download:", on_click="rerun" if callable(data) else "ignore")
