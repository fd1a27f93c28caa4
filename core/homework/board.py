"""Hand-ins. Each is one file with all that marking needs, so it does not depend on its run."""

import io
import threading
import time
import unicodedata
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from core.analysis.compare import as_csv
from core.errors import LabError
from core.files import write_atomically
from core.homework.challenge import Challenge
from core.models import model
from core.models.answers import Answers
from core.recipes.layers import Frozen
from core.recipes.recipe import Recipe
from core.runs.run import Run

MAX_NAME, MAX_ENTRIES = 40, 5_000
JOINERS = "\N{ZWJ}\N{ZWNJ}"  # invisible, but some scripts are spelt with them
_handing_in = threading.Lock()


class HandIn(Frozen):
    format: Literal[1] = 1
    run: str  # its id
    visitor: str
    name: str
    test_accuracy: float
    parameters: int
    images: int
    time: float
    recipe: Recipe

    @property
    def recipe_file(self) -> str:
        """Its name in the owner's download, which holds nothing that anyone typed."""
        return f"{self.run[:12]}.toml"


def _file(challenge: Challenge, run_id: str) -> Path:
    return challenge.folder / f"entry-{run_id}.json"


@lru_cache(maxsize=MAX_ENTRIES)
def _read(file: Path, modified: int) -> HandIn | None:
    with suppress(ValidationError):
        return HandIn.model_validate_json(file.read_bytes())
    return None


def by_file(challenge: Challenge) -> dict[Path, HandIn | None]:
    """None is a damaged entry."""
    found = {}
    for file in challenge.folder.glob(_file(challenge, "*").name):
        with suppress(FileNotFoundError):  # removed meanwhile
            found[file] = _read(file, file.stat().st_mtime_ns)
    return found


def entries(challenge: Challenge) -> list[HandIn]:
    """The best first. Of two with the same score, the smaller wins, and then the earlier."""
    whole = filter(None, by_file(challenge).values())
    return sorted(whole, key=lambda entry: (-entry.test_accuracy, entry.parameters, entry.time))


def _tidy(name: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", name).split())
    return "".join(
        one for one in words if one in JOINERS or unicodedata.category(one) not in ("Cc", "Cf", "Cs")
    ).strip()


def _key(name: str) -> str:
    """The same for names that differ only in case, spacing or the form of their letters."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in letters if not letter.isspace() and letter not in JOINERS)


def standings(challenge: Challenge) -> list[HandIn]:
    """Each name's best entry, the best first."""
    best: dict[str, HandIn] = {}
    for entry in entries(challenge):
        best.setdefault(_key(entry.name), entry)
    return list(best.values())


def _check(challenge: Challenge, run: Run, visitor: str, name: str) -> None:
    if not (run.finished and run.visitor == visitor and run.record.challenge == challenge.id):
        raise LabError("Only a finished run that you trained for this challenge can be handed in.")
    challenge.check(run.recipe)
    if not _key(name) or len(name) > MAX_NAME:
        raise LabError(f"Type your name, in at most {MAX_NAME} characters.")
    earlier = entries(challenge)
    if any(entry.run == run.id for entry in earlier):
        raise LabError(f"{run.label} has been handed in already.")
    # So a name's hand-ins are all of one browser, and the limit on a browser is one on a name too.
    if any(_key(entry.name) == _key(name) and entry.visitor != visitor for entry in earlier):
        raise LabError("That name is in use from another browser. Add an initial, or ask your teacher to free it.")
    if sum(entry.visitor == visitor for entry in earlier) >= challenge.hand_ins:
        raise LabError(f"You have used up your hand-ins: the limit is {challenge.hand_ins}.")
    if len(earlier) >= MAX_ENTRIES:
        raise LabError(f"The board has reached its limit of {MAX_ENTRIES:,} entries.")


def hand_in(challenge: Challenge, run: Run, visitor: str, name: str) -> HandIn:
    """Score the run's model on the test set, and enter it. A refusal gives no score away, and costs no hand-in."""
    _check(challenge, run, visitor, name := _tidy(name))
    answers = Answers.by(model.load(run.model_path))
    entry = HandIn(
        run=run.id,
        visitor=visitor,
        name=name,
        test_accuracy=answers.accuracy,
        parameters=run.recipe.parameters,
        images=run.recipe.images_seen,
        time=time.time(),
        recipe=run.recipe,
    )
    with _handing_in:
        _check(challenge, run, visitor, name)  # again, since another tab may have been quicker
        try:
            write_atomically(_file(challenge, run.id), entry.model_dump_json(indent=2).encode())
        except OSError as error:
            raise LabError(f"It could not be handed in: {error.strerror}.") from None
    with suppress(OSError, LabError):  # the run has just been deleted, and the entry stands
        answers.save(run.folder)
        Run.open(run.folder).update(test_accuracy=answers.accuracy)
    return entry


def remove(challenge: Challenge, entry: HandIn) -> None:
    """Its student gets that hand-in back."""
    _file(challenge, entry.run).unlink(missing_ok=True)


def as_table(challenge: Challenge) -> bytes:
    """A CSV file of every entry."""
    best = {entry.run for entry in standings(challenge)}
    rows: list[list[object]] = [
        ["name", "test_accuracy", "parameters", "images_seen", "handed_in", "is_their_best", "browser", "recipe"]
    ]
    for entry in entries(challenge):
        when = datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="seconds")
        results = [entry.test_accuracy, entry.parameters, entry.images, when, entry.run in best]
        rows.append([entry.name, *results, f"browser {entry.visitor[:6]}", entry.recipe_file])
    return as_csv(rows)


def recipes(challenge: Challenge) -> bytes:
    """A zip file of every entry's recipe."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for entry in entries(challenge):
            archive.writestr(entry.recipe_file, entry.recipe.to_toml())
    return buffer.getvalue()
