"""A challenge: its limits and its closing time. Each has a folder, which also holds its entries."""

import secrets
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from core import paths
from core.errors import LabError
from core.files import write_atomically
from core.recipes.layers import Frozen
from core.recipes.recipe import Recipe

FILE = "challenge.json"
VALIDATION = 0.1  # held out from a recipe that holds out nothing


def _shelf() -> Path:
    return paths.home() / "challenges"


class Challenge(Frozen):
    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    title: str = Field("99.4% in under 10,000 parameters", min_length=1, max_length=80, title="title")
    parameters: int = Field(9_999, ge=1, title="most parameters")
    images: int = Field(900_000, ge=1, title="most images seen")
    hand_ins: int = Field(3, ge=1, le=100, title="hand-ins each")
    closes: float = Field(title="closing time")  # Unix time

    @property
    def folder(self) -> Path:
        return _shelf() / self.id

    @property
    def is_open(self) -> bool:
        return time.time() < self.closes

    def check(self, recipe: Recipe) -> None:
        """Raises LabError unless a run of this recipe could be handed in now."""
        if not self.is_open:
            raise LabError("The challenge has closed.")
        for amount, limit, what in (
            (recipe.parameters, self.parameters, "parameters"),
            (recipe.images_seen, self.images, "images seen"),
        ):
            if amount > limit:
                raise LabError(f"Over the challenge's limit on {what}: {amount:,} against {limit:,}.")
        if not recipe.validation:
            raise LabError("A run for a challenge is tuned on validation images. Set Share held out above 0.")


def save(fields: Mapping[str, Any]) -> Challenge:
    """A new challenge, or a change to the one with that id."""
    try:
        challenge = Challenge.model_validate(fields)
        challenge.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(challenge.folder / FILE, challenge.model_dump_json(indent=2).encode())
    except ValidationError as error:
        fault = error.errors()[0]
        title = Challenge.model_fields[str(fault["loc"][0])].title
        raise LabError(f"Nothing is saved. The {title}: {fault['msg'].lower()}.") from None
    except OSError as error:
        raise LabError(f"The challenge cannot be saved: {error.strerror}.") from None
    return challenge


def find(name: str) -> Challenge | None:
    """The challenge with this id. Safe for text from a URL."""
    try:
        return Challenge.model_validate_json((_shelf() / name / FILE).read_bytes()) if name.isalnum() else None
    except (OSError, ValidationError):
        return None


def every() -> list[Challenge]:
    """The latest to close first."""
    return sorted(filter(None, (find(folder.name) for folder in _shelf().glob("*"))), key=lambda one: -one.closes)


def delete(challenge: Challenge) -> None:
    (challenge.folder / FILE).unlink(missing_ok=True)  # first, so that nothing more is handed in
    shutil.rmtree(challenge.folder, ignore_errors=True)
