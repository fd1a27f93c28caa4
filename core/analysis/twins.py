"""The twin runs: `classic`, with its softmax, and `classic-fixed`, without."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import mnist
from core.analysis import floor
from core.analysis.compare import Spread
from core.errors import LabError
from core.mnist import CLASSES
from core.models import model
from core.recipes import recipe
from core.recipes.recipe import Recipe
from core.runs import moments, store
from core.runs.run import Run

NAMES = ("classic", "classic-fixed")
STUCK_BELOW = 0.001  # p(true)


def recipes(seed: int) -> list[Recipe]:
    return [recipe.load(name).changed({"seed": seed}) for name in NAMES]


def _newest(stored: list[Run], wanted: Recipe) -> Run | None:
    return next((run for run in stored if run.record.recipe == wanted and (run.active or run.finished)), None)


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


class LostDigit(NamedTuple):
    digit: int
    with_bug: int  # the last moment at which none of its held-out images was read right
    without: int  # the first at which the other twin read some right, for good


def _last_without(run: Run) -> dict[int, tuple[int, int]]:
    """For each digit: the last moment at which no image of it was read right, and the moment after."""
    opening, recorded = moments.read(run.folder)
    labels, found = np.array(opening.labels), {}
    for moment, following in pairwise(recorded):
        answers = moment.probs(len(labels)).argmax(1)
        for digit in set(range(CLASSES)) - set(labels[answers == labels].tolist()):
            found[digit] = (moment.step, following.step)
    return found


def lost_digit(pair: list[Run]) -> LostDigit | None:
    """The digit that the bug keeps the network from for longest, if that is much longer than without."""
    try:
        with_bug, without = map(_last_without, pair)
    except LabError:
        return None
    digits = [LostDigit(digit, last, without.get(digit, (0, 1))[1]) for digit, (last, _) in with_bug.items()]
    lost = max(digits, key=lambda one: one.with_bug, default=None)
    return lost if lost and lost.with_bug >= 2 * lost.without else None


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
