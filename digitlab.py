"""Digit Lab as a library. Each function imports what it needs, so that importing this takes no time."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from core.errors import LabError

if TYPE_CHECKING:
    from core.charts.notebook import ShownRun
    from core.runs.run import Device, Run
    from training.watch.script.session import Watch

__all__ = ["LabError", "Result", "read", "train", "watch"]
Name = str | os.PathLike[str]


class Result(NamedTuple):
    status: Literal["ok", "unsure", "blank"]
    text: str
    confidence: float
    reason: str = ""  # why it is unsure, where that is not its confidence


def train(
    recipe: Name | Mapping[str, Any],
    out: Name | None = None,
    *,
    device: Device = "auto",
    extra_data: Name | Sequence[Name] = (),
    **settings: Any,
) -> ShownRun:
    """Train a preset, a TOML file or a dict of a recipe's keys, and return the run.

    `settings` change the recipe, as in `epochs=2, optimiser={"lr": 0.01}`. A run that diverges is returned too,
    with its curves and a `test_accuracy` of None. Raises LabError for bad input, and for a run that fails.
    """
    from core.charts.notebook import ShownRun
    from core.recipes.recipe import dotted, load, validate
    from core.runs import store
    from core.runs.run import check_free

    base = validate(recipe) if isinstance(recipe, Mapping) else load(_text(recipe, "recipe"))
    chosen = base.changed(dotted(settings))
    sources = [extra_data] if isinstance(extra_data, str | os.PathLike) else extra_data
    folder = Path(_text(out, "out")) if out else store.new_folder(store.COMMAND_LINE)
    check_free(folder)  # before the wait for PyTorch

    from training.jobs.terminal import train_in_terminal

    run = train_in_terminal(chosen, device, folder.absolute(), [Path(_text(path, "extra_data")) for path in sources])
    store.enlist([run.folder])
    if run.record.status == "stopped":
        raise KeyboardInterrupt  # so that Ctrl-C also ends a loop around this
    if run.record.status == "failed":
        raise LabError(run.record.message)
    return ShownRun(run.folder, run.record)


def read(picture_or_strokes: Any, model: Name | Run = "reader", pixels: tuple[float, float] | None = None) -> Result:
    """Read the digits in a file, a Pillow image, an array of pixels or a list of strokes.

    `model` is a shipped model's name, a run, a run folder or an ONNX file. `pixels` are the mean and the spread
    that someone else's model was trained with, which are otherwise guessed. Raises LabError for bad input.
    """
    from core.ink.inputs import read_anything
    from core.models.feeding import Pixels
    from core.models.model import load, locate

    name = _text(getattr(model, "folder", model), "model")
    network = load(locate(name), None if pixels is None else Pixels.parse(pixels))
    return Result(**read_anything(picture_or_strokes, network).summary())


def watch(out: Name | None = None, name: str = "notebook") -> Watch:
    """Watch the training inside a `with` block, and say what is silently wrong in it.

    What it yields has the `findings`, and the `run`, which is called `name` in the app.
    """
    from training.watch.script.session import Watch

    return Watch(name, Path(_text(out, "out")) if out else None)


def _text(name: object, what: str) -> str:
    if not isinstance(name, str | os.PathLike):
        raise LabError(f"{what} must be a name or a path, not {type(name).__name__}.")
    return os.fspath(name)
