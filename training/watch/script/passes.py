"""Each call of a model: was it for training or for evaluation, in which mode, and on which data?"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from core.runs.record import Finding
from training.watch.script.places import Place

MAX_TRAINED, MAX_EVALUATED = 300_000, 20_000  # examples that are remembered, so that memory does not grow
VALUES_HASHED = 256  # of each example
ENOUGH, ENOUGH_AT_THE_END = 64, 20  # examples, to be more than a look at one or two
ALL_BUT = 0.03  # of the examples, which a loader's last batch may have dropped
MONTE_CARLO = 3  # repeats of one input, from which dropout in an evaluation is meant
IMAGE_SIZED = 64  # values in an example
Found = tuple[Finding, Place | None]


@lru_cache(maxsize=8)
def _multipliers(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**62, size=count)


def _some_values(inputs: Tensor) -> np.ndarray:
    """Evenly spaced ones of each example. [N, up to VALUES_HASHED]"""
    rows = inputs.detach().reshape(len(inputs), -1)
    return np.array(rows[:, :: (rows.shape[1] // VALUES_HASHED + 1) | 1].float().cpu().numpy())


class Scale(NamedTuple):
    mean: float
    std: float
    low: float
    high: float

    @classmethod
    def of(cls, batches: list[np.ndarray]) -> "Scale":
        values = np.concatenate([batch.ravel() for batch in batches])
        return cls(*map(float, (values.mean(), values.std(), values.min(), values.max())))

    def differs_from(self, other: "Scale", leeway: float) -> bool:
        """Augmentation and chance move the mean and the spread a little, and seldom the range with them."""
        ratio, width = (self.std + 1e-12) / (other.std + 1e-12), min(self.high - self.low, other.high - other.low)
        is_moved = max(ratio, 1 / ratio) > 1.5 * leeway or abs(self.mean - other.mean) > 0.6 * leeway * other.std
        return is_moved and max(abs(self.low - other.low), abs(self.high - other.high)) > 0.25 * width

    def __str__(self) -> str:
        return f"from {self.low:.3g} to {self.high:.3g}, with mean {self.mean:.2f} and spread {self.std:.2f}"


@dataclass(eq=False)
class Pass:
    place: Place | None
    inputs: np.ndarray | None  # some values of each example; None where it was not called with a batch
    is_float: bool
    in_train_mode: bool
    active: set[str] = field(default_factory=set)  # of "dropout" and "batch norm": those that acted as in training
    resting: set[str] = field(default_factory=set)  # and those that did not
    has_gradients: bool = False
    was_trained_on: bool = False

    @classmethod
    def of(cls, model: nn.Module, inputs: Tensor | None, place: Place | None) -> "Pass":
        values = _some_values(inputs) if inputs is not None and inputs.ndim > 1 and inputs.numel() else None
        return cls(place, values, inputs is not None and inputs.is_floating_point(), model.training)

    def hashes(self) -> list[int]:
        if self.inputs is None:
            return []
        return (self.inputs.view(np.int32) @ _multipliers(self.inputs.shape[1])).tolist()


class Passes:
    """All that one model has been called with."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self.trainings = self._repeats = 0
        self.is_judged = False  # whether it is the classifier, and not a helper such as a GAN's generator
        self.shape: tuple[int, ...] = ()  # of a training batch
        self.training_inputs: list[np.ndarray] = []  # of the first batches
        self._undecided: deque[Pass] = deque()
        self._trained: set[int] = set()
        self._evaluated: set[int] = set()
        self._latest_batch: list[int] = []
        self._resting: list[Pass] = []  # trainings in eval mode
        self._noisy: dict[int, Pass] = {}  # examples evaluated in train mode since the last training
        self._last_noisy: Pass | None = None
        self._unscaled: list[Pass] = []  # evaluations that have not been compared yet
        self._scale: Scale | None = None  # of the training inputs
        self._last_evaluation: Pass | None = None
        self._has_used_eval_mode = self._samples_again = False

    @property
    def was_evaluated(self) -> bool:
        return len(self._evaluated) >= ENOUGH_AT_THE_END

    def add(self, one: Pass, is_over: bool) -> Iterator[Found]:
        """A pass with gradients is for training only if a backward pass comes through it, which it cannot know yet."""
        self._undecided.append(one)
        if is_over and not one.has_gradients and len(self._undecided) == 1:
            yield from self._evaluation(self._undecided.pop())
        elif len(self._undecided) > 4 * ENOUGH:
            yield from self._evaluation(self._undecided.popleft())

    def after_backward(self) -> Iterator[Found]:
        for one in [one for one in self._undecided if one.was_trained_on][:1]:
            while self._undecided[0] is not one:
                yield from self._evaluation(self._undecided.popleft())
        for one in [one for one in self._undecided if one.was_trained_on]:
            self._undecided.remove(one)
            self._training(one)

    def _training(self, one: Pass) -> None:
        self.trainings += 1
        self._latest_batch, self._noisy = one.hashes(), {}
        if len(self._trained) < MAX_TRAINED:
            self._trained.update(self._latest_batch)
        if one.inputs is not None and sum(map(len, self.training_inputs)) < 16 * ENOUGH:
            self.training_inputs.append(one.inputs[: 16 * ENOUGH])
            self._scale = None
        if one.resting and not one.in_train_mode and len(self._resting) < 3:
            self._resting.append(one)

    def after_update(self) -> Iterator[Found]:
        """A backward pass in eval mode is sound where no update follows, as for a saliency map."""
        if len(self._resting) == 3 and self.is_judged:
            what = " and ".join(sorted(self._resting[0].resting))
            text = (
                f"The model has trained in eval mode for 3 steps, so its {what} stayed off. Call model.train() first."
            )
            yield Finding(name="train-in-eval-mode", text=text), self._resting[0].place

    def _eval_in_train_mode(self, one: Pass, count: int) -> Found:
        what = " and ".join(sorted(one.active))
        mend = "Call model.eval() first." if one.in_train_mode else "Give F.dropout training=self.training."
        text = (
            f"{count} examples were evaluated with {what} still acting as in training, which lowers the score. {mend}"
        )
        return Finding(name="eval-in-train-mode", text=text), one.place

    def _evaluation(self, one: Pass) -> Iterator[Found]:
        hashes = one.hashes()
        if (
            not (hashes and self.trainings) or hashes == self._latest_batch
        ):  # a second look at the batch just trained on
            return
        again = self._last_evaluation is not None and hashes == self._last_evaluation.hashes() and bool(self._noisy)
        self._last_evaluation, self._repeats = one, self._repeats + 1 if again else 0
        self._samples_again |= self._repeats >= MONTE_CARLO
        if len(self._evaluated) < MAX_EVALUATED:
            self._evaluated.update(hashes)
        if self.is_judged and self._last_noisy and len(self._noisy) >= ENOUGH and not (again or self._samples_again):
            yield self._eval_in_train_mode(self._last_noisy, len(self._noisy))
        if not one.active:
            self._has_used_eval_mode = True
        elif not self._is_switched_on_by_hand(one) and len(self._noisy) < MAX_EVALUATED:
            self._noisy.update(dict.fromkeys((key for key in hashes if key not in self._trained), one))
            self._last_noisy = one
        if one.is_float:
            self._unscaled.append(one)
            if len(hashes) * len(self._unscaled) >= ENOUGH:
                yield from self._compare_scales(ENOUGH)

    def _is_switched_on_by_hand(self, one: Pass) -> bool:
        return not one.in_train_mode and any(module.training for module in self._model.modules())

    def _compare_scales(self, enough: int) -> Iterator[Found]:
        passes, self._unscaled = self._unscaled, []
        batches = [one.inputs for one in passes if one.inputs is not None]
        if not (batches and self.training_inputs and self.is_judged) or sum(map(len, batches)) < enough:
            return
        trained, tested = self._scale or Scale.of(self.training_inputs), Scale.of(batches)
        self._scale = trained
        if tested.differs_from(trained, leeway=1 if batches[0].shape[1] >= IMAGE_SIZED else 2.5):
            text = f"The model trained on inputs {trained}, but is evaluated on inputs {tested}."
            yield Finding(name="input-mismatch", text=f"{text} Scale both in the same way."), passes[0].place

    def at_the_end(self) -> Iterator[Found]:
        while self._undecided:
            yield from self._evaluation(self._undecided.popleft())
        yield from self._compare_scales(ENOUGH_AT_THE_END)
        if not (self.is_judged and self.was_evaluated and self._last_evaluation):
            return
        if self._last_noisy and not self._samples_again:
            count = len(self._noisy) if self._has_used_eval_mode else len(self._evaluated)
            if count >= ENOUGH_AT_THE_END:
                yield self._eval_in_train_mode(self._last_noisy, count)
        if len(self._evaluated - self._trained) <= ALL_BUT * len(self._evaluated):
            text = f"It was evaluated only on {len(self._evaluated):,} examples that it had trained on."
            yield (
                Finding(name="test-on-train", text=f"{text} That score says nothing of new ones: hold some out."),
                self._last_evaluation.place,
            )
