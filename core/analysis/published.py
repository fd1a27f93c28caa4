"""Figures that others have published. Wherever one is shown, it is marked as published."""

import tomllib
from functools import cache

from core import paths
from core.recipes.layers import Frozen


class Published(Frozen):
    source: str
    accuracy: float
    parameters: int | None = None
    seconds: float | None = None
    hardware: str = ""
    accuracy_by_epoch: dict[int, float] = {}
    loss_by_epoch: dict[int, float] = {}
    printed_loss: float | None = None  # what its script prints as the average test loss after one epoch


@cache
def figures() -> dict[str, Published]:
    tables = tomllib.loads((paths.ASSETS / "published.toml").read_text("utf-8"))
    return {name: Published.model_validate(table) for name, table in tables.items()}
