"""Read ink with a model: one drawing or picture, or files of them."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import LabError
from core.ink import strokes
from core.ink.layout import Digit, Group, Layout
from core.ink.pieces import Boxes, Ink, Steps, union
from core.mnist import Images
from core.model import Model

STROKE_SUFFIXES = (".jsonl", ".ndjson", ".json")
THREADS, TASK, TASKS_AHEAD = 2, 16, 8  # onnxruntime and OpenCV run outside the interpreter's lock
Result = dict[str, Any]


@dataclass(frozen=True)
class Reading:
    lines: list[list[Digit]]
    unsure_below: float

    @property
    def digits(self) -> list[Digit]:
        return [digit for line in self.lines for digit in line]

    @classmethod
    def of_input(cls, image: Images, model: Model, pieces: Group, box: Boxes) -> "Reading":
        """For an image that goes to the model just as it is."""
        return cls([[Digit(pieces, box, Steps(image, image), model.probs(image)[0])]], model.unsure_below)

    @classmethod
    def of_image(cls, image: Images, model: Model) -> "Reading":
        """For one that is already scaled and centred."""
        return cls.of_input(image, model, (), np.array([0.0, 0, 28, 28])) if image.any() else cls([], 0)

    def summary(self) -> Result:
        """A number is only as certain as its least certain digit."""
        confidence = min((digit.confidence for digit in self.digits), default=0.0)
        return {
            "status": "blank" if not self.lines else "unsure" if confidence < self.unsure_below else "ok",
            "text": "\n".join("".join(str(digit.probs.argmax()) for digit in line) for line in self.lines),
            "confidence": confidence,
        }


def read(ink: Ink, model: Model, centre: bool = True) -> Reading:
    if centre or not len(ink.boxes):
        return Reading(Layout(ink, model.probs).lines(), model.unsure_below)
    pieces = tuple(range(len(ink.boxes)))
    return Reading.of_input(ink.plain(), model, pieces, union(ink.boxes, pieces))


def failure(message: object) -> Result:
    return {"status": "error", "text": "", "confidence": 0.0, "message": str(message)}


Job = tuple[Path, int, str | Exception]  # a file, a line's number (0 for the whole file), and that line or its fault


def _jobs(files: Iterable[Path]) -> Iterator[Job]:
    for path in files:
        if path.suffix.lower() not in STROKE_SUFFIXES:
            yield path, 0, ""
            continue
        try:
            number = 0
            for number, line in strokes.numbered_entries(path):
                yield path, number, line
            if not number:
                raise LabError("The file is empty.")
        except (OSError, LabError) as error:
            yield path, 0, error


def _reading_of(path: Path, number: int, line: str | Exception, model: Model) -> Reading:
    if isinstance(line, Exception):
        raise line
    if not number:
        from core.ink.pictures import Picture  # OpenCV is slow to import, and strokes do without it

        with path.open("rb") as file:
            return read(Picture(file), model)
    if "pixels" in (entry := strokes.parse_json(line)):
        return Reading.of_image(strokes.checked_pixels(entry["pixels"]), model)
    return read(strokes.Drawing(entry.get("strokes")), model)


def read_files(files: Iterable[Path], model: Model) -> Iterator[Result]:
    """A result for each picture and each drawing, in order. Memory does not grow with their number."""

    def result(path: Path, number: int, line: str | Exception) -> Result:
        try:
            outcome = _reading_of(path, number, line, model).summary()
        except OSError as error:
            outcome = failure(f"The file cannot be read: {error.strerror}.")
        except LabError as error:
            outcome = failure(f"Line {number}: {error}" if number else error)
        return {"source": f"{path}:{number}" if number else str(path)} | outcome

    jobs = _jobs(files)
    tasks = iter(lambda: list(islice(jobs, TASK)), [])
    with ThreadPoolExecutor(THREADS) as pool:
        while window := list(islice(tasks, TASKS_AHEAD)):
            for results in pool.map(lambda task: [result(*job) for job in task], window):
                yield from results
