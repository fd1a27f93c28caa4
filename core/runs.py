"""A run is a folder. The trainer appends to it; everything else reads it."""

import csv
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from core import paths
from core.errors import LabError
from core.recipe import Recipe, presets

Status = Literal["waiting", "running", "finished", "stopped", "diverged", "killed", "failed"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Row = dict[str, float]

RECORD, LOG, STEPS, STOP = "run.json", "log.csv", "steps.csv", ".stop"
AUGMENTED = "augmented.npy"  # a few training images, before and after
COMMAND_LINE = "command-line"  # stands in for a visitor on runs made by `cli.py train`
MNIST, SYNTHESISED = "MNIST", "synthesised"  # the names in `data` that are not extra data
KILLED = "The training process was killed before the run ended."
STOPPED = "Stopped before the end, so there is no model. The curves so far are kept."


class DataUsed(BaseModel):
    name: str
    digits: int
    not_digits: int = 0
    blank: int = 0  # left out for having no ink
    held_out: list[str] = []  # writers kept for validation


class Calibration(BaseModel):
    """The threshold of "unsure", and the counts of validation images behind it."""

    unsure_below: float
    digits: int
    digits_right: int
    digits_unsure: int
    not_digits: int
    not_digits_unsure: int


class Record(BaseModel):
    """What run.json holds."""

    format: Literal[1] = 1
    recipe: Recipe
    seed: int
    status: Status = "waiting"
    message: str = ""
    parameters: int
    test_accuracy: float | None = None
    train_seconds: float | None = None
    data: list[DataUsed] = []
    calibration: Calibration | None = None
    device: str
    hardware: str = ""
    threads: int | None = None
    versions: dict[str, str] = {}
    commit: str = ""
    command: str = ""
    created: float  # Unix time, like the next two
    started: float | None = None
    ended: float | None = None


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def training_lock(folder: Path) -> FileLock:
    """Held by whoever trains the run. The system frees it when that process dies, however it dies."""
    return FileLock(folder / ".lock", timeout=2)


def _being_trained(folder: Path) -> bool:
    try:
        with training_lock(folder).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _read_record(folder: Path) -> Record:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except (OSError, ValidationError):
        raise LabError(f"The run {folder.name} has no readable {RECORD}.") from None


@dataclass
class Run:
    folder: Path
    record: Record

    @classmethod
    def open(cls, folder: Path) -> "Run":
        record = _read_record(folder)
        if record.status == "running" and not _being_trained(folder):
            record = _read_record(folder)  # it may have ended properly since the first look
            if record.status == "running":
                record = record.model_copy(update={"status": "killed", "message": KILLED})
        return cls(folder, record)

    @classmethod
    def create(cls, folder: Path, recipe: Recipe, device: Device) -> "Run":
        """A waiting run in `folder`, which may hold only an earlier attempt that did not finish."""
        if (folder / RECORD).exists():
            status = cls.open(folder).record.status
            if status in ("finished", "running"):
                raise LabError(f"{folder} holds a {status} run. Choose another folder.")
            for name in (LOG, STEPS, STOP, AUGMENTED, paths.ANSWERS_FILE, paths.MODEL_FILE):
                (folder / name).unlink(missing_ok=True)
        elif taken := [name for name in (LOG, STEPS, paths.MODEL_FILE) if (folder / name).exists()]:
            raise LabError(f"{folder} already holds {taken[0]}. Choose another folder.")
        record = Record(
            recipe=recipe, seed=recipe.seed, parameters=recipe.parameters, device=device, created=time.time()
        )
        run = cls(folder, record)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            run.update()
        except OSError as error:
            raise LabError(f"The run cannot be saved: {error.strerror}.") from None
        return run

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def recipe(self) -> Recipe:
        return self.record.recipe

    @property
    def shipped(self) -> bool:
        return self.folder.parent in (paths.SHIPPED, paths.OTHER_SEEDS)

    @property
    def label(self) -> str:
        return self.id if self.shipped else f"{self.recipe.name} · {self.id[:4]}"

    @property
    def active(self) -> bool:
        return self.record.status in ("waiting", "running")

    @property
    def finished(self) -> bool:
        return self.record.status == "finished"

    @property
    def model_path(self) -> Path:
        return self.folder / paths.MODEL_FILE

    @property
    def extra_data(self) -> list[DataUsed]:
        return [used for used in self.record.data if used.name not in (MNIST, SYNTHESISED)]

    @property
    def trained_on(self) -> str:
        parts = [f"{used.name} ({used.digits + used.not_digits:,})" for used in self.record.data] or [MNIST]
        lacking = len(parts) > 1 and not self.extra_data
        return ", ".join(parts) + "; no extra data, so no real pen strokes or scans" * lacking

    def belongs_to(self, visitor: str) -> bool:
        return self.folder.parent == paths.runs_folder() / visitor

    def update(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)
        write_atomically(self.folder / RECORD, self.record.model_dump_json(indent=2).encode() + b"\n")

    def end(self, status: Status, message: str = "", **fields: Any) -> None:
        self.update(status=status, message=message, ended=time.time(), **fields)

    def append(self, table: str, row: Mapping[str, float]) -> None:
        with (self.folder / table).open("a", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(row)
            writer.writerow(f"{value:.9g}" for value in row.values())

    def rows(self, table: str) -> list[Row]:
        try:
            lines = (self.folder / table).read_text().split("\n")[:-1]  # the last may be half written
            return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(lines)]
        except FileNotFoundError:
            return []
        except (OSError, ValueError, TypeError, csv.Error):
            raise LabError(f"The {table} of the run {self.id} is damaged.") from None

    def seconds_left(self, epochs_done: float) -> float | None:
        """At the pace so far, or None while it is too early to tell."""
        elapsed = time.time() - (self.record.started or time.time())
        if elapsed < 0.5 or not epochs_done:
            return None
        return elapsed * max(self.recipe.epochs / epochs_done - 1, 0)


def new_folder(visitor: str) -> Path:
    return paths.runs_folder() / visitor / secrets.token_hex(16)


def shipped() -> dict[str, Run]:
    return {name: Run.open(paths.SHIPPED / name) for name in presets() if (paths.SHIPPED / name).is_dir()}


def other_seeds() -> list[Run]:
    return [Run.open(folder) for folder in sorted(paths.OTHER_SEEDS.iterdir())]


def stored(visitor: str) -> list[Run]:
    """A visitor's readable runs, newest first. "*" gives everyone's."""
    found = []
    for record in paths.runs_folder().glob(f"{visitor}/*/{RECORD}"):
        try:
            found.append(Run.open(record.parent))
        except LabError:
            continue  # one damaged folder must not hide the others
    return sorted(found, key=lambda run: -run.record.created)
