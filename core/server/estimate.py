"""What a recipe will cost, before it runs. docs/speed.md says how near the time comes."""

import math

from core.mnist import PIXELS, TEST_SIZE
from core.recipes.layers import Stage
from core.recipes.recipe import Recipe

# Seconds on two CPU cores with AVX-512, fitted to the presets and half of benchmarks/networks.py.
PER_MULTIPLY_ADD, PER_ACTIVATION = 7.4e-12, 2.9e-10  # in a forward pass; backward takes twice that
PER_LAYER_AND_STEP, PER_CONV_AND_STEP, PER_PARAMETER_AND_STEP = 6.4e-5, 7.9e-4, 1.7e-9
BF16_SHARE = 0.4  # of the time of a multiply-add
NEARLY_FREE = {"relu", "flatten", "skip", "normalise"}
PER_AUGMENTED_IMAGE, PER_SYNTHESISED_IMAGE, PER_RUN = 3e-6, 4e-4, 0.4
SCORING_BATCH = 250
PYTORCH_MEGABYTES = 900


def _forward_seconds(stage: Stage, bf16: bool = False) -> float:
    activations = 0 if stage.layer.type in NEARLY_FREE else math.prod(stage.output_shape)
    return PER_MULTIPLY_ADD * stage.multiply_adds * (BF16_SHARE if bf16 else 1) + PER_ACTIVATION * activations


def forward_seconds(recipe: Recipe) -> float:
    """The time of one image's forward pass, in float32."""
    return sum(map(_forward_seconds, recipe.stages))


def _muon_multiply_adds(stage: Stage) -> int:
    """The work of one step's three Newton-Schulz iterations."""
    shapes = [shape for shape in stage.layer.parameter_shapes(stage.input_shape) if len(shape) > 1]
    sides = [sorted((shape[0], math.prod(shape[1:]))) for shape in shapes]
    return sum(3 * short**2 * (2 * long + short) for short, long in sides)


def training_seconds(recipe: Recipe) -> float:
    stages, synthesised = recipe.stages, recipe.handwriting.digits + recipe.handwriting.scribbles
    first_learner = next(index for index, stage in enumerate(stages) if stage.parameters)
    bf16 = recipe.may_use_bf16
    forward = [_forward_seconds(stage, bf16) for stage in stages]
    per_image = sum(forward) + 2 * sum(forward[first_learner:])
    per_image += PER_AUGMENTED_IMAGE * any(recipe.augment.model_dump().values())
    per_step = PER_LAYER_AND_STEP * len(stages) + PER_PARAMETER_AND_STEP * recipe.parameters
    per_step += PER_CONV_AND_STEP * sum(stage.layer.type == "conv" for stage in stages)
    if recipe.optimiser.type == "muon":
        per_step += PER_MULTIPLY_ADD * sum(map(_muon_multiply_adds, stages))
    images = recipe.mnist_images + synthesised
    batch = min(recipe.batch_size, images)
    steps = math.ceil(recipe.epochs * math.ceil(images / batch))
    return PER_SYNTHESISED_IMAGE * synthesised + steps * (per_step + batch * per_image)


def seconds(recipe: Recipe) -> float:
    """The time from its start to a usable model. The scheduler scales it by this machine's pace."""
    scored = math.ceil(recipe.epochs) * (recipe.validation_images or TEST_SIZE) + TEST_SIZE
    return PER_RUN + training_seconds(recipe) + scored * forward_seconds(recipe)


def megabytes(recipe: Recipe) -> float:
    """The worker's peak. Training keeps every activation, with a gradient and some workspace for each."""
    activations = 3 * PIXELS + sum(math.prod(stage.output_shape) for stage in recipe.stages)
    images = recipe.mnist_images + recipe.handwriting.digits + recipe.handwriting.scribbles
    floats = activations * max(3 * min(recipe.batch_size, images), 2 * SCORING_BATCH) + 8 * recipe.parameters
    return PYTORCH_MEGABYTES + 4 * floats / 1e6
