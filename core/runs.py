"""A run is a folder. The trainer appends to it; everything else reads it."""

import csv
import io
import math
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from core import paths
from core.errors import LabError
from core.files import patiently, write_atomically
from core.recipe import Recipe, presets
from core.record import RECORD, DataUsed, Record, Status, read_record
from core.reproduce import RECIPE_FILE

Device = Literal["auto", "cpu", "cuda", "mps"]
Row = dict[str, float]

LOG, STEPS, STOP = "log.csv", "steps.csv", ".stop"
RESERVE, RESERVE_BYTES = ".reserve", 64_000  # freed at the end, so that even on a full disk a run can say how it ended
COLUMNS = {
    LOG: ("epoch", "train_loss", "train_accuracy", "test_loss", "test_cross_entropy", "test_accuracy", "lr", "seconds"),
    STEPS: ("step", "epoch", "loss", "seconds"),
}
MAX_TITLE = 60
EMPTY_SECONDS = 60
AUGMENTED = "augmented.npy"  # a few training images, before and after
# The record comes last, since it vouches for the rest.
FILES = (LOG, STEPS, AUGMENTED, paths.ANSWERS_FILE, paths.MODEL_FILE, RECORD)
COMMAND_LINE = "command-line"  # stands in for a visitor on runs made by `cli.py train`
MNIST, SYNTHESISED = "MNIST", "synthesised"  # the names in `data` that are not extra data
KILLED = "The training process was killed before the run ended."
STOPPED = "Stopped before the end, so there is no model. The curves so far are kept."
BY_OWNER = "The owner of this server stopped it, so there is no model."


def training_lock(folder: Path) -> FileLock:
    """Held by whoever trains the run. The system frees it when that process dies, however it dies."""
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
    """Empty unless the run has been asked to stop."""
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
    def create(cls, folder: Path, recipe: Recipe, device: Device, title: str = "") -> "Run":
        """A waiting run, in place of any earlier attempt that did not finish."""
        check_free(folder)
        if (folder / RECORD).exists():
            cls.open(folder).clear()
        record = Record(
            recipe=recipe, seed=recipe.seed, parameters=recipe.parameters, device=device, created=time.time()
        )
        run = cls(folder, record)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / RESERVE).write_bytes(secrets.token_bytes(RESERVE_BYTES))
            run.update(title=title)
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
        return self.record.recipe

    @property
    def shipped(self) -> bool:
        return self.folder.parent in (paths.SHIPPED, paths.OTHER_SEEDS)

    @property
    def name(self) -> str:
        return self.record.title or self.recipe.name

    @property
    def label(self) -> str:
        return self.id if self.shipped else f"{self.name} · {self.id[:6]}"

    @property
    def visitor(self) -> str:
        """Of a stored run."""
        return self.folder.parent.name

    @property
    def active(self) -> bool:
        return self.record.status in ("waiting", "running")

    @property
    def finished(self) -> bool:
        return self.record.status == "finished"

    @property
    def is_empty(self) -> bool:
        """Whether it was stopped before its first point, and so holds nothing but its recipe."""
        return self.record.status == "stopped" and not (self.folder / STEPS).exists()

    @property
    def wall_seconds(self) -> float:
        """Of a run that has ended: with scoring and export."""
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
        lacking = len(parts) > 1 and not self.extra_data
        return ", ".join(parts) + "; no extra data, so no real pen strokes or scans" * lacking

    def update(self, **fields: Any) -> None:
        self.record = self.record.model_copy(update=fields)
        write_atomically(self.folder / RECORD, self.record.model_dump_json(indent=2).encode() + b"\n")

    def clear(self) -> None:
        """Remove what this attempt has written, but for its record."""
        for name in (STOP, *FILES[:-1]):
            (self.folder / name).unlink(missing_ok=True)
        if (saved := self.folder / RECIPE_FILE).exists() and saved.read_bytes() == self.recipe.to_toml().encode():
            saved.unlink()

    def save_recipe(self) -> None:
        """For the command in its record. A file of that name may be the person's own, and then it stays."""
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
        """Only once it has ended, when nothing else writes its record."""
        self.record = Run.open(self.folder).record
        if self.active:
            raise LabError(f"{self.label} can be renamed once it has ended.")
        if not 0 < len(title := " ".join(title.split())) <= MAX_TITLE:
            raise LabError(f"A name must have from 1 to {MAX_TITLE} characters.")
        try:
            self.update(title=title)
        except OSError as error:
            raise LabError(f"The name cannot be saved: {error.strerror}.") from None

    def append(self, table: str, row: Mapping[str, float]) -> None:
        with (self.folder / table).open("a", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(row)
            writer.writerow(f"{value:.9g}" for value in row.values())

    def rows(self, table: str) -> list[Row]:
        damaged = LabError(f"The {table} of {self.label} is missing or damaged.")
        try:
            lines = (self.folder / table).read_text().split("\n")[:-1]  # the last may be half written
            rows = [{key: float(value) for key, value in row.items()} for row in csv.DictReader(lines)]
        except FileNotFoundError:
            rows = []
        except (OSError, ValueError, TypeError, csv.Error):
            raise damaged from None
        needed = set(COLUMNS.get(table, ()))
        whole = all(row.keys() >= needed and math.isfinite(sum(row.values())) for row in rows)
        if not whole or (self.finished and not rows):
            raise damaged
        return rows

    def check_whole(self) -> None:
        for table in COLUMNS:
            self.rows(table)

    def files(self) -> dict[str, bytes]:
        found = {name: (self.folder / name).read_bytes() for name in FILES if (self.folder / name).exists()}
        if RECORD not in found:
            raise LabError(f"{self.label} has been deleted.")
        return found

    @property
    def folder_name(self) -> str:
        """For a download: nothing that anyone typed is in it."""
        return self.id if self.shipped else f"run-{self.id[:6]}"

    def as_zip(self) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (self.files() | {RECIPE_FILE: self.recipe.to_toml().encode()}).items():
                archive.writestr(f"{self.folder_name}/{name}", content)
        return buffer.getvalue()

    def seconds_left(self, epochs_done: float) -> float | None:
        """At the pace so far, or None while it is too early to tell."""
        elapsed = time.time() - (self.record.started or time.time())
        if elapsed < 0.5 or not epochs_done:
            return None
        return elapsed * max(self.recipe.epochs / epochs_done - 1, 0)


def check_free(folder: Path) -> None:
    """Refuses a folder in which a new run would replace anything but an attempt that did not finish."""
    if (folder / RECORD).exists():
        if (status := Run.open(folder).record.status) in ("finished", "running"):
            raise LabError(f"{folder} holds a {status} run. Choose another folder.")
    elif taken := [name for name in FILES if (folder / name).exists()]:
        raise LabError(f"{folder} already holds {taken[0]}. Choose another folder.")


def new_folder(visitor: str) -> Path:
    return paths.runs_folder() / visitor / secrets.token_hex(16)


def shipped() -> dict[str, Run]:
    return {name: Run.open(paths.SHIPPED / name) for name in presets() if (paths.SHIPPED / name).is_dir()}


def other_seeds() -> list[Run]:
    return [Run.open(folder) for folder in sorted(paths.OTHER_SEEDS.iterdir())]


def find(name: str) -> Run | None:
    """By a shipped name or an id. Whoever has a run's id may look at it."""
    return open_if_readable(folder) if (folder := paths.find_run_folder(name)) else None


def enlist(folders: Iterable[Path]) -> list[str]:
    """Make run folders that are kept elsewhere known to the app, through links. Returns their ids."""
    shelf, ids = paths.runs_folder() / COMMAND_LINE, []
    known = {link.resolve(): link.name for link in shelf.glob("*")}
    with suppress(OSError):  # the runs are whole without it
        shelf.mkdir(parents=True, exist_ok=True)
        for folder in map(Path.resolve, folders):
            if folder not in known:
                (link := new_folder(COMMAND_LINE)).symlink_to(folder, target_is_directory=True)
                known[folder] = link.name
            ids.append(known[folder])
    return ids


def open_if_readable(folder: Path) -> Run | None:
    try:
        return Run.open(folder)
    except LabError:
        return None


def stored_by_folder(visitor: str) -> dict[Path, Run | None]:
    """A visitor's run folders, with None for a damaged one. "*" gives everyone's."""
    return {folder: open_if_readable(folder) for folder in paths.runs_folder().glob(f"{visitor}/*")}


def stored(visitor: str) -> list[Run]:
    """A visitor's readable runs, newest first."""
    return sorted(filter(None, stored_by_folder(visitor).values()), key=lambda run: -run.record.created)


def delete(folder: Path) -> None:
    if (run := open_if_readable(folder)) and run.active:
        raise LabError(f"Stop {run.label} before deleting it.")
    if not folder.is_dir() or folder.is_symlink():  # a link is to a folder made with --out, which stays
        folder.unlink(missing_ok=True)
    else:
        patiently(lambda: (folder / RECORD).unlink(missing_ok=True))  # first, so that nobody meets half a run
        shutil.rmtree(folder, ignore_errors=True)


def delete_empty(visitor: str) -> None:
    """This visitor's, and anyone's that has had time to be seen."""
    for folder in paths.runs_folder().glob("*/*"):
        run = None if (folder / STEPS).exists() else open_if_readable(folder)
        if run and run.is_empty and (run.visitor == visitor or time.time() - run.record.created > EMPTY_SECONDS):
            delete(folder)
