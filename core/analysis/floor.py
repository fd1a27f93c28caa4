"""The closed forms behind the loss floor: what a softmax before CrossEntropyLoss does, and its relatives."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.mnist import CLASSES
from core.models.model import softmax
from core.recipes.recipe import Recipe

Vector = NDArray[np.float64]
MAX_CLASSES = 10**9
# The most by which one output of these layers can exceed another.
WIDEST_GAP = {"softmax": 1.0, "sigmoid": 1.0, "tanh": 2.0}


def least_loss(classes: int, smoothing: float = 0, widest_gap: float = math.inf) -> float:
    """The least cross-entropy, when the true class's score can be at most `widest_gap` above the others."""
    on_each_other = smoothing / classes
    on_the_truth = 1 - smoothing + on_each_other
    gap = min(math.log(on_the_truth) - math.log(on_each_other) if on_each_other else math.inf, widest_gap)
    return 0 if gap == math.inf else math.log1p((classes - 1) * math.exp(-gap)) + (1 - on_the_truth) * gap


def floor(classes: int = CLASSES) -> float:
    """ln(e + K - 1) - 1, the loss of a perfect answer: the second softmax gets one 1 and otherwise zeros."""
    return least_loss(classes, widest_gap=WIDEST_GAP["softmax"])


def ceiling(classes: int = CLASSES) -> float:
    """The loss of a certain, wrong answer."""
    return floor(classes) + 1


def saturated_loss(accuracy: float, classes: int = CLASSES) -> float:
    """When every answer is certain, each costs the floor or the ceiling."""
    return floor(classes) + 1 - accuracy


def top_probability(classes: int = CLASSES) -> float:
    """The most that the second softmax can give any class."""
    return math.e / (math.e + classes - 1)


class Floor(NamedTuple):
    loss: float
    cause: str
    is_a_fault: bool


def of_recipe(recipe: Recipe) -> Floor | None:
    """The recipe's floor, or None where its loss can reach zero or fall without end."""
    last, smoothing = recipe.layers[-1].type, recipe.loss.label_smoothing
    if recipe.loss.type == "nll":
        return Floor(-1, f"{last} before NLL", True) if last in WIDEST_GAP else None
    if last in WIDEST_GAP:
        cause = "softmax twice" if last == "softmax" else f"{last} before cross-entropy"
        return Floor(least_loss(CLASSES, smoothing, WIDEST_GAP[last]), cause, True)
    return Floor(least_loss(CLASSES, smoothing), "label smoothing", False) if smoothing else None


def cross_entropy(scores: Vector, truth: NDArray[np.int64] | int) -> Vector:
    """The loss of each row of scores. [N, K] -> [N]"""
    on_the_truth = np.take_along_axis(scores, np.expand_dims(truth, -1), -1)[..., 0]
    return np.logaddexp.reduce(scores, axis=-1) - on_the_truth


def gradient_once(logits: Vector, truth: int) -> Vector:
    """The gradient of cross-entropy with respect to the logits: p - y."""
    return softmax(logits) - (np.arange(len(logits)) == truth)


def gradient_twice(logits: Vector, truth: int) -> Vector:
    """The same with a softmax in between: q - y, carried back through that softmax's Jacobian."""
    p = softmax(logits)
    upstream = gradient_once(p, truth)
    return p * (upstream - upstream @ p)
