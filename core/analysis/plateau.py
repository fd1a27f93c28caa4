"""What a loss that is stuck at some value is likely to mean. The page and `cli.py floor` both say this."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from core.analysis import floor
from core.errors import LabError

ROUNDING = 0.012  # people type 1.46 or 1.45 for 1.4612
NEAR_CHANCE = 0.02  # as a share of ln K
USUAL_SMOOTHING, ABOVE_SMOOTHING = (0.05, 0.1, 0.2), 0.06
USUAL_BATCHES, ERRORS_WHEN_DIVIDED = (16, 32, 50, 64, 100, 128, 256, 512, 1000), 0.1
NONE_OF_THESE = (
    "None of these: it fits neither softmax twice, chance level, label smoothing nor a mean divided twice. "
    "If the accuracy is high, the loss may simply be healthy. If not, look at the learning rate, the labels "
    "and the network's size."
)


class Cause(NamedTuple):
    name: str
    text: str
    accuracy: float | None = None  # that this cause implies


def _wrong_with_nll(loss: float) -> Cause:
    if loss >= -1:
        text = f"NLLLoss on a softmax returns minus the true class's probability, so expect about {-loss:.1%} accuracy."
        return Cause("softmax before NLL", f"{text} Use log_softmax instead.", -loss)
    return Cause("logits before NLL", "NLLLoss on raw scores falls without end. Use CrossEntropyLoss instead.")


def _causes(loss: float, classes: int) -> Iterator[Cause]:
    if loss < 0:
        yield _wrong_with_nll(loss)
        return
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
