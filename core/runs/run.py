"""A run is a folder. The scheduler appends to it; everything else reads it."""

import csv
import io
import math
import secrets
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from core import paths
from core.errors import LabError
from core.files import write_atomically
from core.recipes.recipe import Recipe
from core.recipes.reproduce import RECIPE_FILE
from core.runs import moments
from core.runs.record import RECORD, DataUsed, Record, Status, read_record

Device = Literal["auto", "cpu", "cuda", "mps"]
Row = dict[str, float]

LOG, STEPS, STOP = "log.csv", "steps.csv", ".stop"
RESERVE, RESERVE_BYTES = ".reserve", 64_000  # freed at the end, so that even on a full disk a run can say how it ended
SCORES = ("loss", "cross_entropy", "accuracy")  # on the held-out images
STEP_COLUMNS = ("step", "epoch", "loss", "seconds")
SCRIPT_COLUMNS = ["epoch", "train_loss", "seconds"]  # all that a script is sure to show
MAX_TITLE = 60
AUGMENTED = "augmented.npy"  # a few training images, before and after
# The record comes last, since it vouches for the rest.
FILES = (LOG, STEPS, moments.MOMENTS, AUGMENTED, paths.ANSWERS_FILE, paths.MODEL_FILE, RECORD)
MNIST, SYNTHESISED = "MNIST", "synthesised"  # the names in `data` that are not extra data
KILLED = "The training process was killed before the run ended."
STOPPED = "Stopped before the end, so there is no model. The curves so far are kept."
BY_OWNER = "The owner of this server stopped it, so there is no model."


def log_columns(held_out: str) -> list[str]:
    return ["epoch", "train_loss", "train_accuracy", *(f"{held_out}_{score}" for score in SCORES), "lr", "seconds"]


def training_lock(folder: Path) -> FileLock:
    """The lock held by whoever trains the run. The system frees it when that process dies, however it dies."""
    return FileLock(folder / ".lock", timeout=2)


def _being_trained(folder: Path) -> bool:
    try:
        with training_lock(folder).acquire(blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a folder that cannot be written to
        return False


def why_stopped(folder: Path) -> str:
    """The reason why the run was asked to stop, or empty text if it was not."""
    try:
        return (folder / STOP).read_text(errors="replace") or STOPPED
    except OSError:
        return ""


@dataclass
class Run:
    folder: Path
    record: Record

    @classmethod
    def open(cls, folder: Path) -> "Run":
        record = read_record(folder)
        if record.status == "running" and not _being_trained(folder):
            record = read_record(folder)  # it may have ended properly since the first look
            if record.status == "running":
                why = why_stopped(folder)
                record = record.model_copy(update={"status": "stopped" if why else "killed", "message": why or KILLED})
        return cls(folder, record)

    @classmethod
    def create(cls, folder: Path, recipe: Recipe, device: Device, title: str = "", challenge: str = "") -> "Run":
        record = Record(
            recipe=recipe,
            title=title,
            challenge=challenge,
            seed=recipe.seed,
            parameters=recipe.parameters,
            device=device,
            created=time.time(),
        )
        return cls.create_with(folder, record)

    @classmethod
    def create_with(cls, folder: Path, record: Record) -> "Run":
        """A waiting run, in place of any earlier attempt that did not finish."""
        check_free(folder)
        if (folder / RECORD).exists():
            cls.open(folder).clear()
            (folder / STOP).unlink(missing_ok=True)
        run = cls(folder, record)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / RESERVE).write_bytes(secrets.token_bytes(RESERVE_BYTES))
            run.update()
        except OSError as error:
            with suppress(OSError):
                (folder / RESERVE).unlink(missing_ok=True)
                folder.rmdir()
            raise LabError(f"The run cannot be saved: {error.strerror}.") from None
        return run

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def recipe(self) -> Recipe:
        """The recipe of a run that is not a script's."""
        assert self.record.recipe
        return self.record.recipe

    @property
    def is_script(self) -> bool:
        return not self.record.recipe

    @property
    def held_out(self) -> str:
        return "test" if self.is_script else self.recipe.held_out

    @property
    def has_model(self) -> bool:
        return self.is_scored or (self.finished and self.is_sealed)

    @property
    def is_scored(self) -> bool:
        return self.finished and self.test_accuracy is not None

    @property
    def is_sealed(self) -> bool:
        """Whether it is homework that has not been handed in, and so is kept from the test set."""
        return bool(self.record.challenge) and self.test_accuracy is None

    @property
    def score(self) -> tuple[float, str]:
        """The accuracy that may be shown of a run that has a model, and the name of the images that it is on."""
        if self.test_accuracy is None:
            return self.rows(LOG)[-1]["validation_accuracy"], "validation"
        return self.test_accuracy, "test"

    @property
    def shipped(self) -> bool:
        return self.folder.parent in (paths.SHIPPED, paths.OTHER_SEEDS)

    @property
    def name(self) -> str:
        return self.record.title or self.record.script or self.recipe.name

    @property
    def label(self) -> str:
        return self.id if self.shipped else f"{self.name} · {self.id[:6]}"

    @property
    def visitor(self) -> str:
        """The name of whoever a stored run belongs to."""
        return self.folder.parent.name

    @property
    def active(self) -> bool:
        return self.record.status in ("waiting", "running")

    @property
    def finished(self) -> bool:
        return self.record.status == "finished"

    @property
    def test_accuracy(self) -> float | None:
        return self.record.test_accuracy

    @property
    def is_empty(self) -> bool:
        """Whether it was stopped before its first point, and so holds nothing but its recipe."""
        return self.record.status == "stopped" and not (self.folder / STEPS).exists()

    @property
    def wall_seconds(self) -> float:
        """The time from its start to its end, with scoring and export."""
        return (self.record.ended or 0) - (self.record.started or 0)

    @property
    def model_path(self) -> Path:
        return self.folder / paths.MODEL_FILE

    @property
    def extra_data(self) -> list[DataUsed]:
        return [used for used in self.record.data if used.name not in (MNIST, SYNTHESISED)]

    @property
    def trained_on(self) -> str:
        parts = [f"{used.name} ({used.digits + used.not_digits:,})" for used in self.record.data] or [MNIST]
        if len(parts) > 1 and not self.extra_data:
            return f"{', '.join(parts)}; no extra data, so no real pen strokes or scans"
        return ", ".join(parts)

    def update(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)
        write_atomically(self.folder / RECORD, self.record.model_dump_json(indent=2).encode() + b"\n")

    def _weights_files(self) -> list[str]:
        return [file.name for file in moments.weights(self.folder).values()]

    def clear(self) -> None:
        """Remove what this attempt has written, but for its record."""
        for name in (*self._weights_files(), *FILES[:-1]):
            (self.folder / name).unlink(missing_ok=True)
        saved = self.folder / RECIPE_FILE
        if not self.is_script and saved.exists() and saved.read_bytes() == self.recipe.to_toml().encode():
            saved.unlink()

    def save_recipe(self) -> None:
        """Write the file that its command names, unless the person has one of that name."""
        if not (self.folder / RECIPE_FILE).exists():
            write_atomically(self.folder / RECIPE_FILE, self.recipe.to_toml().encode())

    def end(self, status: Status, message: str = "", **fields: Any) -> None:
        (self.folder / RESERVE).unlink(missing_ok=True)
        self.update(status=status, message=message, ended=time.time(), **fields)

    def ask_to_stop(self, why: str = "") -> None:
        """The reason is on disk before any kill, so that no reader takes the stop for a crash."""
        with suppress(OSError):  # its folder is gone
            (self.folder / RESERVE).unlink(missing_ok=True)
            write_atomically(self.folder / STOP, why.encode())

    def rename(self, title: str) -> None:
        """Rename a run that has ended, when nothing else writes its record."""
        self.record = Run.open(self.folder).record
        if self.active:
            raise LabError(f"{self.label} can be renamed once it has ended.")
        if not 0 < len(title := " ".join(title.split())) <= MAX_TITLE:
            raise LabError(f"A name must have from 1 to {MAX_TITLE} characters.")
        try:
            self.update(title=title)
        except OSError as error:
            raise LabError(f"The name cannot be saved: {error.strerror}.") from None

    def append(self, table: str, row: Mapping[str, float | None]) -> None:
        with (self.folder / table).open("a", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(row)
            writer.writerow("" if value is None else f"{value:.9g}" for value in row.values())

    def rows(self, table: str) -> list[Row]:
        damaged = LabError(f"The {table} of {self.label} is missing or damaged.")
        try:
            lines = (self.folder / table).read_text().split("\n")[:-1]  # the last may be half written
            rows = [{key: float(value) for key, value in row.items() if value != ""} for row in csv.DictReader(lines)]
        except FileNotFoundError:
            rows = []
        except (OSError, ValueError, TypeError, csv.Error):
            raise damaged from None
        of_the_log = SCRIPT_COLUMNS if self.is_script else log_columns(self.held_out)
        needed = set({LOG: of_the_log, STEPS: STEP_COLUMNS}.get(table, ()))
        whole = all(row.keys() >= needed and math.isfinite(sum(row.values())) for row in rows)
        if not whole or (self.finished and not rows and not self.is_script):
            raise damaged
        return rows

    def check_whole(self) -> None:
        for table in (LOG, STEPS):
            self.rows(table)

    def files(self) -> dict[str, bytes]:
        names = (*self._weights_files(), *FILES)
        found = {name: (self.folder / name).read_bytes() for name in names if (self.folder / name).exists()}
        if RECORD not in found:
            raise LabError(f"{self.label} has been deleted.")
        return found

    @property
    def folder_name(self) -> str:
        """Its name in a download, which holds nothing that anyone typed."""
        return self.id if self.shipped else f"run-{self.id[:6]}"

    def as_zip(self) -> bytes:
        recipe = {} if self.is_script else {RECIPE_FILE: self.recipe.to_toml().encode()}
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (self.files() | recipe).items():
                archive.writestr(f"{self.folder_name}/{name}", content)
        return buffer.getvalue()

    def seconds_left(self, epochs_done: float) -> float | None:
        """The time left at the pace so far, or None while it is too early to tell."""
        elapsed = time.time() - (self.record.started or time.time())
        if not epochs_done or (elapsed < 3 and epochs_done < self.recipe.epochs / 5):  # the first steps are slow
            return None
        return elapsed * max(self.recipe.epochs / epochs_done - 1, 0)


def check_free(folder: Path) -> None:
    """Refuses a folder in which a new run would replace anything but an attempt that did not finish."""
    if (folder / RECORD).exists():
        if (status := Run.open(folder).record.status) in ("finished", "running"):
            raise LabError(f"{folder} holds a {status} run. Choose another folder.")
    elif taken := [*filter(Path.exists, map(folder.joinpath, FILES)), *moments.weights(folder).values()]:
        raise LabError(f"{folder} already holds {taken[0].name}. Choose another folder.")
