"""Labelled handwriting to train on beside MNIST: strokes in JSON Lines, or pictures in a folder or zip."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from core.errors import LabError
from core.ink import strokes
from core.ink.decode import MAX_PICTURE_BYTES, SUFFIXES
from core.ink.layout import main_pieces
from core.ink.pictures import Picture
from core.mnist import NOT_A_DIGIT, Images

MAX_SAMPLES = 200_000
FEWEST_TO_SPLIT = 200  # a smaller source, such as someone's corrections, is all trained on
# Such a label is meant as a digit, and must not teach the network that its digit is none.
NUMBER_WORDS = "zero|one|two|three|four|five|six|seven|eight|nine"
NUMBER_WORD = re.compile(rf"(?i)(?<![a-z])(digit|num|number)?({NUMBER_WORDS})s?(?![a-z])")
# What other programs leave beside pictures. Any other file in a digit's folder is taken for a picture.
NOT_PICTURES = ("txt", "md", "csv", "json", "xml", "xmp", "aae", "db", "ini", "identifier")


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

    @property
    def is_small(self) -> bool:
        return len(self.samples) < FEWEST_TO_SPLIT

    def held_out(self, share: float) -> set[str]:
        """Whole writers for validation, chosen by their names alone, so that every seed holds out the same."""
        writers = sorted({one.writer for one in self.samples}, key=lambda name: hashlib.sha256(name.encode()).digest())
        return set() if self.is_small else set(writers[: round(share * len(writers))])


def _label(value: object) -> int:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if not text or isinstance(value, bool) or not isinstance(value, str | int | float):
        raise LabError('It needs a "label": a digit, or a word for what is not a digit.')
    if len(text) == 1 and text.isdecimal():
        return int(text)
    if any(letter.isnumeric() for letter in text) or NUMBER_WORD.search(text):
        raise LabError(
            f'The label {text[:20]} is not one digit. Write a digit as "7", and give each a line of its own.'
        )
    return NOT_A_DIGIT


def _drawings(path: Path) -> Iterator[Sample | None]:
    for number, line in strokes.numbered_entries(path):
        try:
            entry = strokes.parse_json(line)
            label = _label(entry.get("label"))
            ink = (
                strokes.checked_pixels(entry["pixels"]) if "pixels" in entry else strokes.checked(entry.get("strokes"))
            )
        except LabError as error:
            raise LabError(f"Line {number}: {error}") from None
        # Doodles have no writers, so they are split by what they show.
        writer = entry.get("writer") or (entry["label"] if label == NOT_A_DIGIT else f"line {number}")
        yield Sample(label, str(writer), ink) if len(ink) else None


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file beneath the folder. Links are followed, unless one leads back to where it is."""
    if folder.resolve() not in above:
        for path in sorted(folder.iterdir()):
            yield from _files_in(path, (*above, folder.resolve())) if path.is_dir() else [path]


def _members(path: Path) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    """The name of each file in a folder or zip, and a way to open it."""
    if path.is_dir():
        yield from ((file.relative_to(path).as_posix(), partial(io.FileIO, file)) for file in _files_in(path))
        return
    with zipfile.ZipFile(path) as archive:
        for member in sorted(archive.namelist()):
            name = member.replace("\\", "/")  # as Windows' own tools may write it
            if not name.endswith("/"):
                yield name, partial(archive.open, member)


def picture_files(path: Path) -> Iterator[tuple[int, str, str, bytes]]:
    """Label, writer, name and content of each <digit>/<writer>-<anything> picture in a folder or zip."""
    for text, open_file in _members(path):
        name = PurePosixPath(text)
        suffix = name.suffix[1:].lower()
        if suffix in NOT_PICTURES or any(part.startswith((".", "__MACOSX")) for part in name.parts):
            continue
        if digits := [part for part in name.parts[:-1] if len(part) == 1 and part in "0123456789"]:
            with open_file() as file:
                writer = name.stem.partition("-")[0] if "-" in name.stem else str(name)
                yield int(digits[-1]), writer, str(name), file.read(MAX_PICTURE_BYTES + 1)
        elif suffix in SUFFIXES:
            raise LabError(f"{name} is not in a folder named after its digit, such as 7/.")


def _pictures(path: Path) -> Iterator[Sample | None]:
    for label, writer, name, content in picture_files(path):
        try:
            picture = Picture.open(io.BytesIO(content))
        except LabError as error:
            raise LabError(f"{name}: {error}") from None
        yield Sample(label, writer, picture.draw(main_pieces(picture)).centred) if len(picture.boxes) else None


def load(path: Path) -> Source:
    samples, blank = [], 0
    try:
        for sample in _pictures(path) if path.is_dir() or path.suffix.lower() == ".zip" else _drawings(path):
            if sample:
                samples.append(sample)
            else:
                blank += 1
            if len(samples) > MAX_SAMPLES:
                raise LabError(f"It has over {MAX_SAMPLES:,} samples.")
        if not samples:
            raise LabError("It holds no labelled handwriting.")
    except (LabError, OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise LabError(
            f"The extra data {path.name} cannot be used. {getattr(error, 'strerror', None) or error}"
        ) from None
    return Source(path.resolve().name, samples, blank)
