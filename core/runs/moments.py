"""moments.jsonl: what a run looked like at some dozens of its steps. Its first line says what was looked at."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from core.errors import LabError

MOMENTS = "moments.jsonl"
WEIGHTS = "step-{}.onnx"  # the network as it was after that step
MAX_BYTES = 5_000_000  # of both
LEVELS = 255  # a probability is kept in one byte


class Line(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    def append_to(self, folder: Path) -> None:
        with (folder / MOMENTS).open("ab") as file:
            file.write(self.model_dump_json(exclude_none=True).encode() + b"\n")


class Opening(Line):
    layers: list[str]  # those with weights, from the input on
    steps: int | None = None  # that the run means to take
    labels: list[int] = []  # of the held-out digits
    pictures: str = ""  # of them, one beneath the other, as a PNG in base64


class Health(Line):
    """How one layer fared in one step."""

    gradient: float  # its length
    update: float  # its length, over that of the weights
    stuck: float | None = None  # the share of its units that are dead or saturated
    identical: bool = False  # whether all its units have the same weights


class Moment(Line):
    step: int
    health: list[Health] = []  # by layer; empty before the first step
    accuracy: float | None = None
    answers: str | None = None  # [digits, 10] probabilities, as bytes in base64
    filters: dict[str, Any] | None = None  # the first layer's, as core.ink.view packs them

    def probs(self, digits: int) -> NDArray[np.float64]:
        return np.frombuffer(base64.b64decode(self.answers or ""), np.uint8).reshape(digits, -1) / LEVELS


def lines(folder: Path) -> list[bytes]:
    try:
        return (folder / MOMENTS).read_bytes().split(b"\n")[:-1]  # the last may be half written
    except FileNotFoundError:
        return []


def read(folder: Path) -> tuple[Opening, list[Moment]]:
    """A run that has none has no layers and no moments."""
    try:
        first, *rest = lines(folder) or [b'{"layers": []}']
        return Opening.model_validate_json(first), list(map(Moment.model_validate_json, rest))
    except (OSError, ValidationError):
        raise LabError(f"The {MOMENTS} of {folder.name} is damaged.") from None


def weights(folder: Path) -> dict[int, Path]:
    """The saved networks, by step."""
    numbers = ((file.stem.partition("-")[2], file) for file in folder.glob(WEIGHTS.format("*")))
    return dict(sorted((int(number), file) for number, file in numbers if number.isdecimal()))
