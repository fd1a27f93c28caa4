"""Tune glibc's allocator, one way for a training process and the other for the server. Elsewhere these do nothing."""

import ctypes
import os
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8  # from malloc.h


def _call(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), function)(*arguments)


def _set(options: dict[int, int]) -> None:
    for option, value in options.items():
        _call("mallopt", option, value)


def keep_freed_memory() -> None:
    """glibc hands large freed blocks back to the system, so each training step would pay for its pages again."""
    _set({TRIM_THRESHOLD: 256 << 20, MMAP_THRESHOLD: 32 << 20})


def stay_small() -> None:
    """Each rerun has a new thread, and each thread's arena, like Arrow's own pool, would keep what it once needed."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    _set({ARENA_MAX: 2, TRIM_THRESHOLD: 8 << 20, MMAP_THRESHOLD: 2 << 20})


def give_back() -> None:
    """Return freed memory after a large job. By itself, glibc returns only the pages at the end of an arena."""
    _call("malloc_trim", 0)
