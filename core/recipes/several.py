"""One recipe with one of its settings at several values."""

import re
from typing import Any, get_args

from pydantic.fields import FieldInfo

from core.errors import LabError
from core.recipes.recipe import Recipe

MOST = 6
SUGGESTED = {
    "optimiser.lr": "0.0001, 0.001, 0.01, 0.1, 1",
    "batch_size": "32, 128, 512, 2048",
    "seed": "0, 1, 2",
    "epochs": "0.25, 0.5, 1, 2",
    "data_share": "0.01, 0.03, 0.1, 0.3, 1",
    "optimiser.momentum": "0.1, 0.5, 0.9, 0.99",
    "optimiser.weight_decay": "0, 0.0001, 0.001, 0.01",
    "loss.label_smoothing": "0, 0.1, 0.3",
    "augment.rotate": "0, 10, 30",
    "augment.shift": "0, 2, 4",
    "augment.stretch": "0, 0.1, 0.3",
    "augment.slant": "0, 10, 30",
}


def _field(key: str) -> FieldInfo:
    section, _, inner = key.partition(".")
    info = Recipe.model_fields[section]
    return type(info.default).model_fields[inner] if inner else info


def suggestion(key: str) -> str:
    return SUGGESTED.get(key) or ", ".join(get_args(_field(key).annotation))


def _value(word: str, is_a_number: bool) -> Any:
    try:
        return float(word) if is_a_number else word.lower()
    except ValueError:
        raise LabError(f"{word[:30]} is not a number.") from None


def variants(recipe: Recipe, key: str, text: str) -> list[Recipe]:
    """`text` lists the values, with commas, semicolons or spaces between them."""
    has_other_separators = re.search(r";|[\d,]\s+[\d.]", text)
    if re.search(r"\d,\d", text) and (re.search(r",0\d", text) or (has_other_separators and "." not in text)):
        raise LabError("A comma between digits could mean two things. Write values as in 0.5, 0.01, 1000.")
    is_a_number = _field(key).annotation in (int, float)
    values = dict.fromkeys(_value(word, is_a_number) for word in re.findall(r"[^\s,;\[\]]+", text))
    if not 2 <= len(values) <= MOST:
        raise LabError(f"Give from 2 to {MOST} different values, not {len(values)}.")
    # Adam has no Nesterov momentum, so optimisers are compared without it.
    shared: dict[str, Any] = {"about": ""} | ({"optimiser.nesterov": False} if key == "optimiser.type" else {})
    return [recipe.changed({key: value, **shared}) for value in values]
