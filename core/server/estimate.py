"""What a recipe will cost, before it runs. On the presets, the time is right to within a factor of 1.5."""

import math
from functools import cache

from core.mnist import PIXELS, TEST_SIZE
from core.recipes.layers import Stage
from core.recipes.recipe import Recipe
from core.runs import store

# Seconds on two CPU cores, fitted to the shipped runs. The first two are for a forward pass; backward takes twice that.
PER_MULTIPLY_ADD, PER_ACTIVATION = 1.5e-11, 9e-10
PER_LAYER_AND_STEP, PER_PARAMETER_AND_STEP = 1.2e-4, 2e-9
PER_AUGMENTED_IMAGE, PER_SYNTHESISED_IMAGE, PER_RUN = 3e-6, 6e-4, 0.1
SCORING_BATCH = 250
PYTORCH_MEGABYTES = 900


def _forward_seconds(stage: Stage) -> float:
    return PER_MULTIPLY_ADD * stage.multiply_adds + PER_ACTIVATION * math.prod(stage.output_shape)


def forward_seconds(recipe: Recipe) -> float:
    """The time of one image's forward pass."""
    return sum(map(_forward_seconds, recipe.stages))


def _muon_multiply_adds(stage: Stage) -> int:
    """The work of one step's three Newton-Schulz iterations."""
    shapes = [shape for shape in stage.layer.parameter_shapes(stage.input_shape) if len(shape) > 1]
    sides = [sorted((shape[0], math.prod(shape[1:]))) for shape in shapes]
    return sum(3 * short**2 * (2 * long + short) for short, long in sides)


def _by_formula(recipe: Recipe) -> float:
    stages, synthesised = recipe.stages, recipe.handwriting.digits + recipe.handwriting.scribbles
    first_learner = next(index for index, stage in enumerate(stages) if stage.parameters)
    forward = forward_seconds(recipe)
    per_image = forward + 2 * sum(map(_forward_seconds, stages[first_learner:]))
    per_image += PER_AUGMENTED_IMAGE * any(recipe.augment.model_dump().values())
    per_step = PER_LAYER_AND_STEP * len(stages) + PER_PARAMETER_AND_STEP * recipe.parameters
    if recipe.optimiser.type == "muon":
        per_step += PER_MULTIPLY_ADD * sum(map(_muon_multiply_adds, stages))
    images = recipe.mnist_images + synthesised
    batch = min(recipe.batch_size, images)
    steps = math.ceil(recipe.epochs * math.ceil(images / batch))
    scoring = (math.ceil(recipe.epochs) * (recipe.validation_images or TEST_SIZE) + TEST_SIZE) * forward
    return PER_RUN + PER_SYNTHESISED_IMAGE * synthesised + steps * (per_step + batch * per_image) + scoring


@cache
def _corrections() -> dict[object, float]:
    """Where a shipped run has the same layers, its real time says more than the formula."""
    measured = [run for run in store.shipped().values() if not run.extra_data]
    return {run.recipe.layers: run.wall_seconds / _by_formula(run.recipe) for run in measured}


def seconds(recipe: Recipe) -> float:
    """The time from its start to a usable model, on the two cores that trained the shipped runs."""
    return _by_formula(recipe) * _corrections().get(recipe.layers, 1)


def megabytes(recipe: Recipe) -> float:
    """The worker's peak. Training keeps every activation, with a gradient and some workspace for each."""
    activations = 3 * PIXELS + sum(math.prod(stage.output_shape) for stage in recipe.stages)
    images = recipe.mnist_images + recipe.handwriting.digits + recipe.handwriting.scribbles
    floats = activations * max(3 * min(recipe.batch_size, images), 2 * SCORING_BATCH) + 8 * recipe.parameters
    return PYTORCH_MEGABYTES + 4 * floats / 1e6
