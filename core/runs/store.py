"""Where runs are kept: the shipped ones beside the code, and each visitor's in the data folder."""

import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from core import paths
from core.errors import LabError
from core.files import patiently
from core.recipes.recipe import presets
from core.runs.record import RECORD
from core.runs.run import STEPS, Run

COMMAND_LINE = "command-line"  # stands in for a visitor on runs made by a command or the library
EMPTY_SECONDS = 60


def new_folder(visitor: str) -> Path:
    return paths.runs_folder() / visitor / secrets.token_hex(16)


@cache
def shipped() -> dict[str, Run]:
    return {name: Run.open(paths.SHIPPED / name) for name in presets() if (paths.SHIPPED / name).is_dir()}


def other_seeds() -> list[Run]:
    return [Run.open(folder) for folder in sorted(paths.OTHER_SEEDS.iterdir())]


def find(name: str) -> Run | None:
    """The run with this shipped name or id. Whoever has a run's id may look at it."""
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
    """Delete this visitor's empty runs, and anyone's that has had time to be seen."""
    for folder in paths.runs_folder().glob("*/*"):
        run = None if (folder / STEPS).exists() else open_if_readable(folder)
        if run and run.is_empty and (run.visitor == visitor or time.time() - run.record.created > EMPTY_SECONDS):
            delete(folder)
