"""Read what people hand over: files of pictures and strokes, or the same things in memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import LabError
from core.ink import strokes
from core.ink.reading import Reading, Summary, failure, read
from core.models.model import Model

STROKE_SUFFIXES = (".jsonl", ".ndjson", ".json")
THREADS, TASK, TASKS_AHEAD = 2, 16, 8  # onnxruntime and OpenCV run outside the interpreter's lock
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


def _read_entry(entry: Mapping[str, Any], model: Model) -> Reading:
    if "pixels" in entry:
        return Reading.of_image(strokes.checked_pixels(entry["pixels"]), model)
    return read(strokes.Drawing(entry.get("strokes")), model)


def _read_job(job: Job, model: Model) -> Reading:
    path, number, line = job
    try:
        if isinstance(line, Exception):
            raise line
        if number:
            return _read_entry(strokes.parse_json(line), model)
        from core.ink.pictures import Picture  # OpenCV is slow to import, and strokes do without it

        with path.open("rb") as file:
            return read(Picture.open(file), model)
    except OSError as error:
        raise LabError(f"The file cannot be read: {error.strerror}.") from None
    except LabError as error:
        raise LabError(f"Line {number}: {error}" if number else str(error)) from None


def read_anything(given: Any, model: Model) -> Reading:
    """Read one path, Pillow image, array, list of strokes, or line of a strokes file as a dict."""
    if isinstance(given, str | os.PathLike):
        job, *more = islice(_jobs([Path(given)]), 2)
        if more:
            raise LabError(f"{given} holds several drawings. Read each one's strokes by themselves.")
        return _read_job(job, model)
    if isinstance(given, Mapping):
        return _read_entry(given, model)
    if isinstance(given, list | tuple) or getattr(given, "shape", ())[2:] == (2,):
        return read(strokes.Drawing(list(given)), model)

    from PIL import Image

    from core.ink import decode
    from core.ink.pictures import Picture

    if isinstance(given, Image.Image):
        return read(Picture(decode.shrunk_to_grey(given)), model)
    if hasattr(given, "__array__"):
        return read(Picture(decode.from_array(np.asarray(given))), model)
    raise LabError(f"Expected a path, a Pillow image, an array or strokes, not {type(given).__name__}.")


def read_files(files: Iterable[Path], model: Model) -> Iterator[Summary]:
    """A result for each picture and each drawing, in order. Memory does not grow with their number."""

    def result(job: Job) -> Summary:
        try:
            outcome = _read_job(job, model).summary()
        except LabError as error:
            outcome = failure(error)
        path, number, _ = job
        return {"source": f"{path}:{number}" if number else str(path)} | outcome

    jobs = _jobs(files)
    tasks = iter(lambda: list(islice(jobs, TASK)), [])
    with ThreadPoolExecutor(THREADS) as pool:
        while window := list(islice(tasks, TASKS_AHEAD)):
            for results in pool.map(lambda task: list(map(result, task)), window):
                yield from results
