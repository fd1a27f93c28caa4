"""Files that one process replaces while others read them."""

import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

TRIES, PAUSE_SECONDS = 50, 0.02
Result = TypeVar("Result")


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file that is open, and to open one that is being replaced. Neither lasts."""
    for _ in range(TRIES - 1):
        try:
            return action()
        except PermissionError:
            time.sleep(PAUSE_SECONDS)
    return action()


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)
