"""The command that makes a run again."""

import json
import shlex
from collections.abc import Sequence

from core import paths
from core.recipes.recipe import Recipe, presets

RECIPE_FILE = "recipe.toml"
OWN_OPTION = {"seed", "epochs"}


def command(recipe: Recipe, device: str, extra_data: Sequence[str] = ()) -> str:
    preset = presets().get(recipe.name)
    words = [*paths.COMMAND.split(), "train"]
    if preset and preset.layers == recipe.layers:
        words += [recipe.name, "--seed", str(recipe.seed), "--epochs", f"{recipe.epochs:.15g}"]
        for key, value in recipe.settings().items():
            if key not in OWN_OPTION | {"about"} and value != preset.settings()[key]:
                words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    else:
        words.append(RECIPE_FILE)
    words += [word for name in extra_data for word in ("--extra-data", name)]
    return shlex.join([*words, "--device", device])
