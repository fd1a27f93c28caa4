"""Guess the scale of the pixels that someone's model was trained on, from how it does on training images."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import mnist
from core.mnist import Images, LabelledImages
from core.models.feeding import Pixels

# From 0 to 1; MNIST's mean and spread; -1 to 1; 0 to 255; -0.5 to 0.5; ImageNet's; and dark ink on light paper.
USUAL = [Pixels(), Pixels(0.1307, 0.3081), Pixels(0.5, 0.5), Pixels(0, 1 / 255), Pixels(0.5, 1), Pixels(0.449, 0.226)]
INVERTED = [Pixels(1, -1), Pixels(1, -1 / 255)]
GLANCE, SAMPLE = 100, 1000  # images: to rule out the hopeless, and to choose among the rest
HOPELESS = 0.15  # the share of further errors
CLEARLY = 0.7  # of the errors or the loss of 0 to 1
Probs = Callable[[Pixels, Images], NDArray[np.float32]]


class Trial(NamedTuple):
    pixels: Pixels
    errors: int
    loss: float
    accuracy: float


@cache
def sample() -> LabelledImages:
    """A copy of a few, so that the server need not hold all 47 MB."""
    return LabelledImages(*(part[:SAMPLE].copy() for part in mnist.load.__wrapped__("train")))  # type: ignore[arg-type]


def try_out(probs_with: Probs, pixels: Pixels, count: int = SAMPLE) -> Trial:
    digits = sample().part(slice(count))
    probs = np.nan_to_num(probs_with(pixels, digits.images()))
    errors = int((probs.argmax(1) != digits.labels).sum())
    loss = -np.log(probs[np.arange(count), digits.labels].clip(1e-12)).mean()
    return Trial(pixels, errors, float(loss), 1 - errors / count)


def _is_clearly_better(other: Trial, plain: Trial) -> bool:
    """Larger pixels make any network surer, so a lower loss counts only with no more errors."""
    fewer_errors = other.errors < CLEARLY * plain.errors - 2
    return fewer_errors or (other.loss < CLEARLY * plain.loss and other.errors <= plain.errors)


def guess(probs_with: Probs) -> Trial:
    glances = [try_out(probs_with, pixels, GLANCE) for pixels in (*USUAL, *INVERTED)]
    best = max(glance.accuracy for glance in glances)
    plain = try_out(probs_with, Pixels())
    others = [try_out(probs_with, one.pixels) for one in glances[1:] if one.accuracy > best - HOPELESS]
    better = [other for other in others if _is_clearly_better(other, plain)]
    # Of those with about the fewest errors, the one that is best calibrated.
    fewest = min((other.errors for other in better), default=0)
    close = [other for other in better if CLEARLY * other.errors - 2 <= fewest]
    return min(close, key=lambda other: other.loss, default=plain)
