"""run.json: what a run is, and how it went."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from core.errors import LabError
from core.files import patiently
from core.recipes.recipe import Recipe

RECORD = "run.json"
Status = Literal["waiting", "running", "finished", "stopped", "diverged", "killed", "failed"]


class DataUsed(BaseModel):
    name: str
    digits: int
    not_digits: int = 0
    blank: int = 0  # left out for having no ink
    held_out: list[str] = []  # writers kept for validation


class Calibration(BaseModel):
    """The threshold of "unsure", and the counts of validation images behind it."""

    sharpness: float = 1  # the factor on the network's scores, in the exported model
    unsure_below: float
    digits: int
    digits_right: int
    digits_unsure: int
    not_digits: int
    not_digits_unsure: int


class Finding(BaseModel):
    name: str
    text: str  # the evidence, and the mend
    file: str | None = Field(None, exclude_if=lambda file: file is None)  # in a script
    line: int | None = Field(None, exclude_if=lambda line: line is None)


class Record(BaseModel):
    """What run.json holds."""

    format: Literal[1, 2] = 2
    recipe: Recipe | None = None
    script: str = ""  # in place of a recipe, for a run that was watched
    seed: int
    title: str = ""  # what its owner renamed it to
    challenge: str = Field("", exclude_if=lambda name: not name)  # the id of the homework that it is for
    status: Status = "waiting"
    message: str = ""
    parameters: int
    test_accuracy: float | None = None
    train_seconds: float | None = None
    findings: list[Finding] = []  # format 1 has none stored
    data: list[DataUsed] = []
    calibration: Calibration | None = None
    device: str
    precision: Literal["float32", "bf16"] = "float32"  # what the recipe's came to
    hardware: str = ""
    threads: int | None = None
    versions: dict[str, str] = {}
    commit: str = ""
    command: str = ""
    created: float  # Unix time, like the next two
    started: float | None = None
    ended: float | None = None

    @model_validator(mode="after")
    def _a_finished_run_has_its_results(self) -> Self:
        if not (self.recipe or self.script):
            raise ValueError("a run needs a recipe or a script")
        lacks_a_score = self.recipe and self.test_accuracy is None and not self.challenge
        if self.status == "finished" and (self.train_seconds is None or lacks_a_score):
            raise ValueError("a finished run needs its results")
        return self


@lru_cache(maxsize=8_192)
def _parse_record(file: Path, version: tuple[int, ...]) -> Record:
    return Record.model_validate_json(patiently(file.read_bytes))


def read_record(folder: Path) -> Record:
    try:
        stat = (file := folder / RECORD).stat()
        record = _parse_record(file, (stat.st_ino, stat.st_mtime_ns, stat.st_size))
        # File times are coarse, so one that is still changing is read afresh.
        return _parse_record.__wrapped__(file, ()) if record.status in ("waiting", "running") else record
    except (OSError, ValidationError):
        raise LabError(f"The run {folder.name} has no readable {RECORD}.") from None
