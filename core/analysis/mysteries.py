"""Broken recipes under neutral names. A run is an attempt at the mystery whose name its recipe has."""

from core.analysis.symptoms import GOOD
from core.recipes.layers import Convolving, Linear
from core.recipes.recipe import Recipe, presets
from core.runs.run import LOG, Run

NAMES = [name for name in presets() if name.startswith("mystery-")]


def is_an_attempt(run: Run) -> bool:
    return not run.is_script and run.recipe.name in NAMES


def after(name: str) -> str | None:
    return next(iter(NAMES[NAMES.index(name) + 1 :]), None)


def _weights(recipe: Recipe) -> list[object]:
    """The shapes of its convs and linear layers. Whatever lies between them may change."""
    weighted = [stage for stage in recipe.stages if isinstance(stage.layer, Convolving | Linear)]
    return [stage.layer.parameter_shapes(stage.input_shape)[:1] for stage in weighted]


def conditions(run: Run) -> list[tuple[bool, str]]:
    """Whether a finished attempt meets each condition for being mended, in words that give no cause away."""
    original = presets()[run.recipe.name]
    is_sound, is_the_same = not run.record.findings, _weights(run.recipe) == _weights(original)
    if run.recipe.validation >= original.validation:
        accuracy = run.rows(LOG)[-1]["validation_accuracy"]
        score = (accuracy >= GOOD, f"{accuracy:.1%} on validation, where {GOOD:.0%} is needed")
    else:
        score = (False, f"hold out {original.validation:g} of the data again")
    return [
        (is_sound, "no fault is left" if is_sound else "a fault is still there"),
        score,
        (is_the_same, "still that network" if is_the_same else "keep its convs and linear layers"),
    ]
