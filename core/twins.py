"""The twin runs: `classic`, with its softmax, and `classic-fixed`, without."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import floor, mnist, model, recipe, runs
from core.recipe import Recipe
from core.runs import Run

NAMES = ("classic", "classic-fixed")
STUCK_BELOW = 0.001  # p(true)


def recipes(seed: int) -> list[Recipe]:
    return [recipe.load(name).changed({"seed": seed}) for name in NAMES]


def _newest(stored: list[Run], wanted: Recipe) -> Run | None:
    return next((run for run in stored if run.recipe == wanted and (run.active or run.finished)), None)


def among(stored: list[Run], seed: int) -> list[Run]:
    """The newest pair with this seed that is finished or under way, or an empty list."""
    pair = [run for wanted in recipes(seed) if (run := _newest(stored, wanted))]
    return pair if len(pair) == len(NAMES) else []


def still_to_train(stored: list[Run], seed: int) -> list[Recipe]:
    return [wanted for wanted in recipes(seed) if not _newest(stored, wanted)]


class PerImage(NamedTuple):
    """What the run with the bug makes of each test image."""

    probs: NDArray[np.float64]  # [10000, 10]
    losses: NDArray[np.float64]  # as trained
    on_the_truth: NDArray[np.float64]

    def stuck(self) -> list[int]:
        """Confidently wrong, the worst first."""
        return np.argsort(self.on_the_truth, kind="stable")[: (self.on_the_truth < STUCK_BELOW).sum()].tolist()

    def gradient(self, index: int) -> float:
        """On the true digit's score."""
        with np.errstate(divide="ignore"):  # in float32, a probability can be exactly 0
            logits, truth = np.log(self.probs[index]), int(mnist.labels("test")[index])
        return floor.gradient_twice(logits, truth)[truth] + 0


@lru_cache(maxsize=4)
def per_image(network: model.Model) -> PerImage:
    probs, labels = network.probs_of(mnist.load("test")).astype(np.float64), mnist.labels("test")
    return PerImage(probs, floor.cross_entropy(probs, labels), probs[np.arange(len(labels)), labels])


def accuracies() -> list[list[float]]:
    """Of each twin, by seed."""
    shipped = sorted([*runs.shipped().values(), *runs.other_seeds()], key=lambda run: run.record.seed)
    return [[run.record.test_accuracy or 0 for run in shipped if run.recipe.name == name] for name in NAMES]
