"""Labelled handwriting to train on beside MNIST: strokes in JSON Lines, or pictures in a folder or zip."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from core.errors import LabError
from core.ink import strokes
from core.ink.decode import MAX_PICTURE_BYTES, SUFFIXES
from core.ink.layout import main_pieces
from core.ink.pictures import Picture
from core.mnist import NOT_A_DIGIT, Images

MAX_SAMPLES = 200_000
FEWEST_TO_SPLIT = 200  # a smaller source, such as someone's corrections, is all trained on


@dataclass(frozen=True)
class Sample:
    label: int
    writer: str
    ink: list[strokes.Stroke] | Images


@dataclass(frozen=True)
class Source:
    name: str
    samples: list[Sample]
    blank: int

    def held_out(self, share: float) -> set[str]:
        """Whole writers for validation, chosen by their names alone, so that every seed holds out the same."""
        writers = sorted({one.writer for one in self.samples}, key=lambda name: hashlib.sha256(name.encode()).digest())
        return set(writers[: round(share * len(writers))]) if len(self.samples) >= FEWEST_TO_SPLIT else set()


def _label(value: object) -> int:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if value is None or not text or not isinstance(value, str | int | float):
        raise LabError('It needs a "label": a digit, or a word for what is not a digit.')
    if any(letter.isdigit() for letter in text) and not any(letter.isalpha() for letter in text):
        if len(text) > 1 or not text.isdecimal():
            raise LabError(f"The label {text[:20]} is not one digit. Give each digit a line of its own.")
        return int(text)
    return NOT_A_DIGIT


def _pixels(values: Any) -> Images:
    if not (isinstance(values, list) and len(values) == 784 and all(v in range(256) for v in values)):
        raise LabError("pixels must be a list of 784 whole numbers from 0 to 255.")
    return np.array(values, np.float32).reshape(1, 1, 28, 28) / np.float32(255)


def _drawings(path: Path) -> Iterator[Sample | None]:
    for number, line in strokes.numbered_lines(path):
        try:
            entry = strokes.parse_json(line)
            label = _label(entry.get("label"))
            ink = _pixels(entry["pixels"]) if "pixels" in entry else strokes.checked(entry.get("strokes"))
        except LabError as error:
            raise LabError(f"Line {number}: {error}") from None
        # Doodles have no writers, so they are split by what they show.
        writer = entry.get("writer") or (entry["label"] if label == NOT_A_DIGIT else f"line {number}")
        yield Sample(label, str(writer), ink) if len(ink) else None


def picture_files(path: Path) -> Iterator[tuple[int, str, str, bytes]]:
    """Label, writer, name and content of each <digit>/<writer>-<anything> picture in a folder or zip."""

    def wanted(name: PurePosixPath) -> bool:
        hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
        return name.suffix[1:].lower() in SUFFIXES and not hidden

    def entry(name: PurePosixPath, file: Any) -> tuple[int, str, str, bytes]:
        digits = [part for part in name.parts[:-1] if len(part) == 1 and part in "0123456789"]
        if not digits:
            raise LabError(f"{name} is not in a folder named after its digit, such as 7/.")
        with file:
            writer = name.stem.partition("-")[0] if "-" in name.stem else str(name)
            return int(digits[-1]), writer, str(name), file.read(MAX_PICTURE_BYTES + 1)

    if path.is_dir():
        for name in filter(wanted, sorted(PurePosixPath(file.relative_to(path)) for file in path.rglob("*"))):
            yield entry(name, (path / name).open("rb"))
    else:
        with zipfile.ZipFile(path) as archive:
            for member in sorted(archive.namelist()):
                if wanted(PurePosixPath(member)):
                    yield entry(PurePosixPath(member), archive.open(member))


def _pictures(path: Path) -> Iterator[Sample | None]:
    for label, writer, name, content in picture_files(path):
        try:
            picture = Picture(io.BytesIO(content))
        except LabError as error:
            raise LabError(f"{name}: {error}") from None
        yield Sample(label, writer, picture.draw(main_pieces(picture)).centred) if len(picture.boxes) else None


def load(path: Path) -> Source:
    samples, blank = [], 0
    try:
        for sample in _pictures(path) if path.is_dir() or path.suffix.lower() == ".zip" else _drawings(path):
            blank += sample is None
            samples += [sample] if sample else []
            if len(samples) > MAX_SAMPLES:
                raise LabError(f"It has over {MAX_SAMPLES:,} samples.")
        if not samples:
            raise LabError("It holds no labelled handwriting.")
    except (LabError, OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise LabError(
            f"The extra data {path.name} cannot be used. {getattr(error, 'strerror', None) or error}"
        ) from None
    return Source(path.resolve().name, samples, blank)
