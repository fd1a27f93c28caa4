"""Where in someone's own code a thing happened."""

import re
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

NOT_THEIRS = (str(Path(__file__).parent), sysconfig.get_path("stdlib"), *site.getsitepackages(), "<frozen")


class Place(NamedTuple):
    file: str
    line: int


@cache
def _is_theirs(file: str) -> bool:
    return not file.startswith(NOT_THEIRS) and "site-packages" not in file


def here() -> Place | None:
    """The innermost line of their code that is running now."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not _is_theirs(frame.f_code.co_filename):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno) if frame else None


def of_node(node: Any) -> Place | None:
    """The line that made a node of the autograd graph, which PyTorch notes in its anomaly mode."""
    entries = (
        re.match(r'\s*File "(.+)", line (\d+)', entry) for entry in reversed(node.metadata.get("traceback_", []))
    )
    return next((Place(entry[1], int(entry[2])) for entry in entries if entry and _is_theirs(entry[1])), None)
