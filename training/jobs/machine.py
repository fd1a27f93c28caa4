"""Choose the device, and describe the machine so that a run can be reproduced."""

import importlib
import os
import platform
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version

import joblib
import torch

from core import mnist, paths
from core.allocator import keep_freed_memory
from core.errors import LabError

MAX_THREADS = 8  # these networks are too small to keep more busy


def devices() -> list[str]:
    """The devices at hand, the best first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, found in present.items() if found]


def pick_device(wanted: str) -> torch.device:
    available = devices()
    if wanted == "auto":
        return torch.device(available[0])
    if wanted not in available:
        raise LabError(
            f"The device {wanted} is not available on this machine. Choose auto or {' or '.join(available)}."
        )
    return torch.device(wanted)


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{torch.cpu.get_capabilities()['cpu_name']} ({torch.backends.cpu.get_cpu_capability()})"


@cache
def versions() -> dict[str, str]:
    libraries = ("torch", "onnx", "onnxruntime", "numpy")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


@cache
def commit() -> str:
    """The checkout's commit, with -dirty if the code differs from it. Empty outside a checkout."""
    if not (paths.ROOT / ".git").exists():
        return ""

    def git(*arguments: str) -> str:
        command = ["git", *arguments]  # with no stdin, since the worker's is a pipe that git must not share
        return subprocess.run(
            command, cwd=paths.ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True
        ).stdout.strip()

    try:
        changed = git("--no-optional-locks", "status", "--porcelain", "--", "core", "training", "assets/presets")
        return git("rev-parse", "--short", "HEAD") + ("-dirty" if changed else "")
    except OSError:
        return ""


def prepare() -> None:
    """Load and tune what a process needs once, before any run is timed."""
    with ThreadPoolExecutor(1) as meanwhile:  # a damaged file is left for the run to repair
        meanwhile.submit(lambda: (mnist.load("train"), mnist.load("test"), versions(), commit()))
        importlib.import_module("torch._dynamo")  # the first optimiser would, taking over a second
    if "OMP_NUM_THREADS" not in os.environ:  # PyTorch counts the host's cores; joblib sees a container's limit
        torch.set_num_threads(min(joblib.cpu_count(only_physical_cores=True), MAX_THREADS))
    keep_freed_memory()


@contextmanager
def borrowed() -> Iterator[None]:
    """Prepare a process that may be someone else's, and give it back with its own threads and random numbers."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            prepare()
            yield
    finally:
        torch.set_num_threads(threads)
