"""What a loss that is stuck at some value is likely to mean. The page and `cli.py floor` both say this."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from core.analysis import floor
from core.errors import LabError
from core.mnist import CLASSES

ROUNDING = 0.012  # people type 1.46 or 1.45 for 1.4612
NEAR_CHANCE = 0.02  # as a share of ln K
USUAL_SMOOTHING, ABOVE_SMOOTHING = (0.05, 0.1, 0.2), 0.06
USUAL_BATCHES, ERRORS_WHEN_DIVIDED = (16, 32, 50, 64, 100, 128, 256, 512, 1000), 0.1
HEALTHY_BELOW, FAR_ABOVE_CHANCE, NEAR_A_CLIP = 0.15, 2.5, 0.015
CLIPS = (
    ("Keras's epsilon of 1e-7", -math.log(1e-7)),
    ("Keras's epsilon, which 1 - p rounds to 2^-23", -math.log(2**-23)),
    ("Keras's epsilon, added once more", -math.log(2e-7)),
    ("Keras's epsilon, added to 2^-23", -math.log(2**-23 + 1e-7)),
    ("an epsilon of 1e-15", -math.log(1e-15)),
    ("a clip at float32's smallest normal number", -math.log(2**-126)),
    ("the clamp of PyTorch's BCELoss", 100),
)
NONE_OF_THESE = (
    "None of these: it fits neither softmax twice, chance level, label smoothing, a clip nor a mean divided twice. "
    "If the accuracy is high, the loss may simply be healthy. If not, look at the learning rate, the labels "
    "and the network's size."
)


class Cause(NamedTuple):
    name: str
    text: str
    accuracy: float | None = None  # that this cause implies


def _negative(loss: float, classes: int) -> list[Cause]:
    if loss >= -1:
        text = f"NLLLoss on a softmax returns minus the true class's probability, so expect about {-loss:.1%} accuracy."
        with_nll = Cause("softmax before NLL", f"{text} Use log_softmax instead.", -loss)
    else:
        text = "If your loss is NLLLoss, it is getting raw scores, and falls without end. Use CrossEntropyLoss instead."
        with_nll = Cause("logits before NLL", text)
    binary = Cause(
        "labels outside 0 to 1",
        "If your loss is binary cross-entropy, it is getting labels above 1 or below 0, such as the digits themselves "
        "or pixels up to 255. Use cross-entropy over the classes, or scale the targets.",
    )
    return [binary, with_nll] if classes == 2 else [with_nll, binary]


def _clipped(loss: float, classes: int) -> Iterator[Cause]:
    """A certain mistake would cost infinity, so libraries clip it. A saturated network pays that on a share."""
    shares = {1: "every example", 1 / 2: "half of the examples", 1 - 1 / classes: "all classes but one"}
    fits = [
        (abs(loss / (share * cost) - 1), cost, clip, words) for clip, cost in CLIPS for share, words in shares.items()
    ]
    gap, cost, clip, words = min(fits)
    mend = "The outputs have saturated: lower the learning rate, scale the inputs, and check the last activation."
    if gap <= NEAR_A_CLIP:
        yield Cause(
            "a clipped loss", f"A certain mistake costs {cost:.4f} under {clip}, and this is that on {words}. {mend}"
        )
    elif loss > FAR_ABOVE_CHANCE * math.log(classes):
        text = (
            f"An even guess costs only {math.log(classes):.4f}. Unless this is a sum, many answers are sure and wrong."
        )
        yield Cause("a clipped loss", f"{text} {mend}")


def _causes(loss: float, classes: int) -> Iterator[Cause]:
    if loss < 0:
        yield from _negative(loss, classes)
        return
    if loss <= HEALTHY_BELOW * min(math.log(classes), math.log(CLASSES)):
        text = (
            f"An even guess would cost {math.log(classes):.4f}, so this is what a network that has learned well gets."
        )
        yield Cause("healthy", f"{text} If your accuracy is high too, nothing is wrong.")
    least, chance = floor.floor(classes), math.log(classes)
    if abs(loss - chance) <= NEAR_CHANCE * chance:
        yield Cause(
            "chance level",
            f"ln {classes} = {chance:.4f} is the loss of an even guess, so the network is learning nothing. "
            "Check the learning rate, the initial weights, and that the labels belong to the images.",
            1 / classes,
        )
    accuracy = min(floor.ceiling(classes) - loss, 1)
    if loss >= least - ROUNDING and accuracy > 1 / classes:
        yield Cause(
            "softmax twice",
            f"A softmax before CrossEntropyLoss settles at {least:.4f} plus the error rate. "
            f"If your accuracy is about {accuracy:.1%}, this is it: remove the softmax from the network.",
            accuracy,
        )
    for smoothing in USUAL_SMOOTHING:
        if -ROUNDING <= loss - (smoothed := floor.least_loss(classes, smoothing)) <= ABOVE_SMOOTHING and loss > 0:
            yield Cause(
                "label smoothing",
                f"With label_smoothing={smoothing} even a perfect network has a loss of {smoothed:.4f}. "
                "If you use it, nothing is wrong.",
            )
    yield from _clipped(loss, classes)
    for batch in USUAL_BATCHES:
        undivided = loss * batch
        on_the_floor = -ROUNDING <= undivided - least <= ERRORS_WHEN_DIVIDED
        if on_the_floor or abs(undivided - chance) <= NEAR_CHANCE * chance:
            yield Cause(
                "a mean divided twice",
                f"If your batches hold {batch} and you divide the sum of their mean losses by the number of examples, "
                f"the real loss is {undivided:.4g}, which points to "
                f"{'softmax twice' if on_the_floor else 'chance level'}. "
                "With another batch size, this is a coincidence.",
            )


def explain(classes: int, loss: float | None = None) -> dict[str, Any]:
    if not 2 <= classes <= floor.MAX_CLASSES:
        raise LabError(f"The number of classes must be from 2 to {floor.MAX_CLASSES:,}.")
    facts = {
        "classes": classes,
        "floor": floor.floor(classes),
        "ceiling": floor.ceiling(classes),
        "top_probability": floor.top_probability(classes),
        "chance": math.log(classes),
    }
    if loss is None:
        return facts
    if not math.isfinite(loss):
        raise LabError("A NaN or infinite loss is no plateau: the run has diverged. Try a lower learning rate.")
    return facts | {"loss": loss, "causes": [cause._asdict() for cause in _causes(loss, classes)]}
