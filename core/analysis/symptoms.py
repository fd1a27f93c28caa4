"""What a run's own numbers show. Each check gives a finding with its evidence, or None where it is unsure."""

import math
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from core.runs.moments import Moment, Opening
from core.runs.record import Finding

GOOD, FINE = 0.94, 0.97  # accuracies on MNIST, under which something may be holding a run back
BLOWN_UP = 4  # times the loss of an even guess
VANISHING, VANISHING_WHEN_DEEP, DEEP = 50, 8, 6  # times smaller than at a later layer, and layers
MANY_STUCK, NEARLY_ALL_STUCK = 0.6, 0.9
OVERFIT_GAP, STILL_FALLING = 0.03, 0.9
TINY_UPDATE, HUGE_UPDATE = 5e-4, 0.1
SYMPTOM = "That follows from the above."


def times(ratio: float) -> str:
    """Such as 30 million."""
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if size <= ratio < 1e15:
            return f"{float(f'{ratio / size:.2g}'):g} {word}"
    return f"{float(f'{ratio:.2g}'):,.0f}" if ratio < 1e6 else f"{ratio:.0e}"


@dataclass
class Numbers:
    losses: list[float]  # in training, in order
    opening: Opening
    moments: list[Moment]  # those with health
    classes: int
    accuracy: float  # held out, at the end
    train_accuracy: float
    is_poor: bool
    fine: float = FINE  # an accuracy that excuses dead units

    def _updates(self) -> list[float]:
        """The largest of any layer, at each moment."""
        return [max(layer.update for layer in moment.health) for moment in self.moments]

    def identical_units(self) -> Finding | None:
        """The last layer's units are told apart by the labels, so it may start from zeros."""
        for moment in self.moments[-1:] + (self.moments[:1] if self.is_poor else []):
            hidden = zip(self.opening.layers[:-1], moment.health, strict=False)
            if alike := [(name, layer) for name, layer in hidden if layer.identical]:
                name, layer = alike[0]
                fate = "they all get the same gradient" if layer.gradient else "their gradient is exactly 0"
                return Finding(
                    name="identical-units",
                    text=f"After {moment.step:,} steps every unit of {name} has the same weights, and {fate}, "
                    "so the layer is one unit at best. Start from random weights, not from zeros or a constant.",
                )
        return None

    def diverged(self) -> Finding | None:
        first, peak = self.losses[0], max(self.losses)
        if not (self.is_poor and peak > max(BLOWN_UP * math.log(self.classes), 2 * first)):
            return None
        return diverged(f"The loss started at {first:.3g} and shot up to {times(peak)}")

    def vanishing_gradients(self) -> Finding | None:
        names, early = self.opening.layers, self.moments[:3]
        if not (self.is_poor and early and len(names) > 2):
            return None
        first, *later = (median(moment.health[index].gradient for moment in early) for index in range(len(names)))
        if not max(later) > (VANISHING_WHEN_DEEP if len(names) >= DEEP else VANISHING) * first:
            return None
        gap = f"{times(max(later) / first)} times smaller than" if first else f"0, against {max(later):.2g}"
        return Finding(
            name="vanishing-gradients",
            text=f"The gradient at {names[0]} is {gap} at {names[1 + later.index(max(later))]}, so the early layers "
            "hardly learn. Use ReLUs with He's initial weights, add skips or batch norm, or use fewer layers.",
        )

    def dead_units(self) -> Finding | None:
        if not (self.moments and self.opening.layers):
            return None
        health = zip(self.opening.layers, self.moments[-1].health, strict=True)
        name, layer = max(health, key=lambda pair: pair[1].stuck or 0)
        enough = MANY_STUCK if self.is_poor else NEARLY_ALL_STUCK
        if not layer.stuck or layer.stuck < enough or self.accuracy >= self.fine:
            return None
        at_first = self.moments[0].health[self.opening.layers.index(name)]
        if (at_first.stuck or 0) >= MANY_STUCK and at_first.update < HUGE_UPDATE:
            mend = "They were from the start: check the scale of the inputs and of the initial weights."
        else:
            mend = "Long steps push them there, so lower the learning rate."
        text = f"{layer.stuck:.0%} of the units of {name} are dead or saturated, and pass no gradient back. {mend}"
        return Finding(name="dead-units", text=text)

    def lost_class(self) -> Finding | None:
        labels = np.array(self.opening.labels)
        if not (self.moments and self.moments[-1].answers):
            return None
        answers = self.moments[-1].probs(len(labels)).argmax(1)
        labelled, answered = (np.bincount(part, minlength=self.classes) for part in (labels, answers))
        return lost_class(labelled, answered, self.accuracy)

    def _advice(self) -> str:
        """For a poor run with no other finding."""
        if (updates := self._updates()) and (usual := median(updates)) < TINY_UPDATE:
            return (
                f"A step changes the weights by only 1 part in {times(1 / max(usual, 1e-30))}: raise the learning rate."
            )
        quarter = len(self.losses) // 4
        if quarter < 2 or fmean(self.losses[-quarter:]) < STILL_FALLING * fmean(self.losses[-2 * quarter : -quarter]):
            return "The loss is still falling, so train for longer."
        if updates and usual > HUGE_UPDATE:
            return f"A step changes a layer's weights by {usual:.0%}: try a lower learning rate."
        return "The loss has levelled off: try a larger network, less dropout or decay, or another learning rate."

    def at_chance(self, explained: bool) -> Finding | None:
        if self.accuracy >= min(2, 1 + (self.classes - 1) / 9) / self.classes:
            return None
        text = f"{self.accuracy:.1%} is about what guessing gets, 1 in {self.classes}."
        return Finding(name="at-chance", text=f"{text} {SYMPTOM if explained else self._advice()}")

    def overfitting(self) -> Finding | None:
        if self.train_accuracy - self.accuracy <= OVERFIT_GAP or self.train_accuracy < GOOD:
            return None
        return Finding(
            name="overfitting",
            text=f"It gets {self.train_accuracy:.1%} of its training images right, but only {self.accuracy:.1%} of "
            "new ones: it has learned them by heart. Give it more data, augmentation or dropout.",
        )

    def underfitting(self, explained: bool) -> Finding | None:
        if not self.is_poor or self.train_accuracy >= GOOD:
            return None
        text = (
            f"It gets only {self.train_accuracy:.1%} of its training images right, and {self.accuracy:.1%} of new ones."
        )
        return Finding(name="underfitting", text=f"{text} {SYMPTOM if explained else self._advice()}")

    def causes(self) -> list[Finding]:
        """Identical units also starve the gradient, and a vanished one leaves units dead, so those are left unsaid."""
        if identical := self.identical_units():
            return [identical]
        vanishing = self.vanishing_gradients()
        return list(filter(None, [vanishing, self.diverged(), None if vanishing else self.dead_units()]))


def diverged(evidence: str) -> Finding:
    return Finding(
        name="diverged", text=f"{evidence}: the steps are so long that they overshoot. Lower the learning rate."
    )


def lost_class(labels: np.ndarray, answers: np.ndarray, accuracy: float) -> Finding | None:
    """From how often each class was the label, and how often the answer."""
    lost = np.flatnonzero((labels >= max(20, 0.3 * labels.mean())) & (answers <= 0.02 * labels))
    # The other classes must have been learned, or the run has simply not got far.
    if (
        not len(lost)
        or accuracy < max(0.8 * (1 - labels[lost].sum() / labels.sum()), 0.3)
        or len(lost) == len(labels) - 1
    ):
        return None
    return Finding(
        name="lost-class",
        text=f"It all but never answers {' or '.join(map(str, lost[:10]))}, the label of {labels[lost].sum():,} of "
        f"{labels.sum():,} examples. Give the loss raw scores, and check that the class is in the training data.",
    )
