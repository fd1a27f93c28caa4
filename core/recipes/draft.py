"""A recipe while it is being edited: plain data, which need not be valid at every moment."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, get_args

from pydantic import TypeAdapter

from core.recipes import layers
from core.recipes.layers import BaseLayer, Layer, Stage
from core.recipes.recipe import Recipe, presets, validate

LAYER_CLASSES: dict[str, type[BaseLayer]] = {
    name: kind for kind in get_args(get_args(Layer)[0]) for name in get_args(kind.model_fields["type"].annotation)
}
STARTING_SIZES = {"conv": {"channels": 16}, "linear": {"features": 64}, "skip": {"over": 1}}
_ONE_LAYER: TypeAdapter[Layer] = TypeAdapter(Layer)
_versions = count()


@dataclass
class Draft:
    fields: dict[str, Any]
    chosen: int = 0  # the layer that is open
    # Changes whenever the fields change other than through their widgets, which then start afresh.
    version: int = field(default_factory=lambda: next(_versions))

    @classmethod
    def of(cls, recipe: Recipe) -> "Draft":
        return cls(recipe.model_dump(mode="json"))

    @property
    def layers(self) -> list[dict[str, Any]]:
        return self.fields["layers"]

    def stages(self) -> list[Stage]:
        """The stages, as far as the layers work."""
        stages: list[Stage] = []
        valid: list[Layer] = []
        with suppress(ValueError):
            valid.extend(map(_ONE_LAYER.validate_python, self.layers))
        with suppress(ValueError):
            stages.extend(layers.follow(valid))
        return stages

    def inapplicable(self) -> list[str]:
        """The settings that the editor hides, since the loss or the optimiser has no use for them."""
        hidden = {
            "loss.label_smoothing": self.fields["loss"]["type"] == "nll",
            "optimiser.nesterov": self.fields["optimiser"]["type"] not in ("sgd", "muon"),
        }
        return [key for key, is_hidden in hidden.items() if is_hidden]

    def recipe(self) -> Recipe:
        """Raises LabError while it is not valid. A preset that has been changed loses its description."""
        for key in self.inapplicable():  # nobody could mend it
            section, _, name = key.partition(".")
            self.fields[section][name] = type(self.fields[section][name])()
        chosen = validate(self.fields)
        preset = next((one for one in presets().values() if one.about == chosen.about), None)
        is_changed = preset and preset.changed({"seed": chosen.seed, "name": chosen.name}) != chosen
        return chosen.changed({"about": ""}) if is_changed else chosen

    def choose(self, index: int) -> None:
        self.chosen, self.version = min(max(index, 0), len(self.layers) - 1), next(_versions)

    def add(self, kind: str) -> None:
        self.layers.insert(self.chosen + 1, {"type": kind, **STARTING_SIZES.get(kind, {})})
        self.choose(self.chosen + 1)

    def remove(self) -> None:
        if len(self.layers) > 1:
            del self.layers[self.chosen]
        self.choose(self.chosen)

    def move(self, by: int) -> None:
        layer = self.layers[start := self.chosen]
        self.choose(start + by)
        del self.layers[start]
        self.layers.insert(self.chosen, layer)
