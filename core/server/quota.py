"""The limits on what visitors can ask of the server. The command line has none."""

import shutil
from collections.abc import Mapping, Sequence

from pydantic import Field, ValidationError

from core import paths
from core.errors import LabError
from core.files import write_atomically
from core.recipes.layers import Frozen
from core.recipes.recipe import Recipe
from core.runs import moments, store
from core.runs.run import STEPS
from core.server import estimate
from core.server.fair_queue import Ticket

FILE = "limits.json"
SPARE_BYTES = 1_000_000  # for all of a run but its weights and its moments


class Limits(Frozen):
    parameters: int = Field(5_000_000, ge=1, title="parameters in a network")
    multiply_adds: int = Field(200_000_000, ge=1, title="multiply-adds for one image")
    megabytes: int = Field(4_000, ge=1, title="estimated megabytes of memory for a run")
    minutes: int = Field(30, ge=1, title="estimated minutes for a run")
    queued_minutes_each: int = Field(60, ge=1, title="estimated minutes in the queue, per visitor")
    queued_minutes: int = Field(360, ge=1, title="estimated minutes in the queue, in all")
    waiting_each: int = Field(10, ge=1, title="waiting runs, per visitor")
    waiting: int = Field(300, ge=1, title="waiting runs, in all")
    stored_each: int = Field(1_000, ge=1, title="stored runs, per visitor")
    stored: int = Field(5_000, ge=1, title="stored runs, in all")

    def require(self, name: str, amount: float, advice: str) -> None:
        if amount > (limit := getattr(self, name)):
            title = Limits.model_fields[name].title
            raise LabError(
                f"Over the limit on {title}: {amount:,.0f} against {limit:,}. {advice}, or ask the owner to lift it."
            )


def limits() -> Limits:
    try:
        return Limits.model_validate_json((paths.home() / FILE).read_bytes())
    except FileNotFoundError:
        return Limits()
    except (OSError, ValidationError):
        raise LabError(f"The server's {FILE} is damaged. The owner can set the limits again.") from None


def save(values: Mapping[str, object]) -> None:
    try:
        chosen = Limits.model_validate(values)
        paths.home().mkdir(parents=True, exist_ok=True)
        write_atomically(paths.home() / FILE, chosen.model_dump_json(indent=2, exclude_defaults=True).encode())
    except ValidationError as error:
        title = Limits.model_fields[str(error.errors()[0]["loc"][0])].title
        raise LabError(f"Nothing is saved: the limit on {title} must be a whole number, 1 or more.") from None
    except OSError as error:
        raise LabError(f"The limits cannot be saved: {error.strerror}.") from None


def has_room_for(recipe: Recipe) -> bool:
    existing = next(folder for folder in (paths.runs_folder(), *paths.runs_folder().parents) if folder.exists())
    return shutil.disk_usage(existing).free > 4 * recipe.parameters + moments.MAX_BYTES + SPARE_BYTES


def check_recipe(recipe: Recipe, seconds: float) -> None:
    allowed = limits()
    allowed.require("parameters", recipe.parameters, "Make the network smaller")
    allowed.require("multiply_adds", sum(stage.multiply_adds for stage in recipe.stages), "Use fewer channels")
    allowed.require("megabytes", estimate.megabytes(recipe), "Use smaller batches or fewer channels")
    allowed.require("minutes", -(-seconds // 60), "Use fewer epochs or less data")


def check_share(visitor: str, new: Mapping[Recipe, float], waiting: Sequence[Ticket]) -> None:
    """Refuse runs, given with their seconds, that would take the queue or the store past a limit."""
    allowed, own = limits(), [ticket for ticket in waiting if ticket.run.visitor == visitor]
    for suffix, tickets in (("_each", own), ("", waiting)):
        allowed.require(f"waiting{suffix}", len(tickets) + len(new), "Wait for a run to start")
        queued = sum(new.values()) + sum(ticket.seconds for ticket in tickets)
        allowed.require(f"queued_minutes{suffix}", -(-queued // 60), "Wait for a run to end")
    with_curves = [file.parts[-3] for file in paths.runs_folder().glob(f"*/*/{STEPS}")]
    whose = with_curves + [ticket.run.visitor for ticket in waiting]
    allowed.require("stored_each", whose.count(visitor) + len(new), "Delete some on the Compare page")
    advice = "Delete some of yours" if visitor in with_curves else "None of them is yours. Wait for some to be deleted"
    allowed.require("stored", len(whose) - whose.count(store.COMMAND_LINE) + len(new), advice)
    if not all(map(has_room_for, new)):
        raise LabError("The server's disk is full. Delete some runs on the Compare page, or tell the owner.")
