"""The twin runs: `classic`, with its softmax, and `classic-fixed`, without."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import mnist
from core.analysis import floor
from core.analysis.compare import Spread
from core.models import model
from core.recipes import recipe
from core.recipes.recipe import Recipe
from core.runs import store
from core.runs.run import Run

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


def shipped() -> list[Run]:
    return [store.shipped()[name] for name in NAMES]


def can_tell_the_story(pair: list[Run]) -> bool:
    """Whether both have finished. Raises LabError for a damaged one."""
    if not (pair and all(run.finished for run in pair)):
        return False
    for run in pair:
        run.check_whole()
    model.load(pair[0].model_path)
    return True


def gain(pair: list[Run]) -> float:
    """How much more accurate the twin without the bug is."""
    with_bug, without = (run.test_accuracy or 0 for run in pair)
    return without - with_bug


class PerImage(NamedTuple):
    """What the run with the bug makes of each test image."""

    probs: NDArray[np.float64]  # [10000, 10]
    losses: NDArray[np.float64]  # as trained
    on_the_truth: NDArray[np.float64]

    def stuck(self) -> list[int]:
        """Confidently wrong, the worst first."""
        return np.argsort(self.on_the_truth, kind="stable")[: (self.on_the_truth < STUCK_BELOW).sum()].tolist()

    def some_stuck(self, count: int) -> list[int]:
        """A sample that is spread evenly over the stuck images."""
        stuck = self.stuck()
        return stuck[:: max(len(stuck) // count, 1)][:count]

    def gradient(self, index: int) -> float:
        """The gradient on the true digit's score, for one test image."""
        with np.errstate(divide="ignore"):  # in float32, a probability can be exactly 0
            logits, truth = np.log(self.probs[index]), int(mnist.labels("test")[index])
        return floor.gradient_twice(logits, truth)[truth] + 0


@lru_cache(maxsize=4)
def per_image(network: model.Model) -> PerImage:
    probs, labels = network.probs_of(mnist.load("test")).astype(np.float64), mnist.labels("test")
    return PerImage(probs, floor.cross_entropy(probs, labels), probs[np.arange(len(labels)), labels])


def accuracies() -> list[list[float]]:
    """The test accuracies of each twin, in the order of their seeds."""
    shipped = sorted([*store.shipped().values(), *store.other_seeds()], key=lambda run: run.record.seed)
    return [[run.record.test_accuracy or 0 for run in shipped if run.recipe.name == name] for name in NAMES]


class OverSeeds(NamedTuple):
    seeds: int
    with_bug: Spread
    without: Spread
    gain: Spread


def over_seeds() -> OverSeeds:
    with_bug, without = accuracies()
    gains = [after - before for before, after in zip(with_bug, without, strict=True)]
    return OverSeeds(len(gains), Spread.of(with_bug), Spread.of(without), Spread.of(gains))
