"""Write a script's run folder: its losses, and through the recorder its layers' health."""

import math
import time
from collections import deque
from collections.abc import Iterator
from statistics import fmean

import numpy as np
from torch import Tensor

from core.analysis import symptoms
from core.mnist import TRAIN_SIZE
from core.runs import moments
from core.runs.record import Finding
from core.runs.run import LOG, STEPS, Run
from training.watch.recorder import Recorder

ROW_GROWTH, MOMENT_GROWTH = 1.01, 1.3  # from one to the next, so that any length of run makes some hundreds, and dozens
RECENT_EXAMPLES, RECENT_BATCHES = 2_000, 200
FEWEST_STEPS = 100  # before a run can be said to have gone badly
FEWEST_FOR_UNITS = 16  # examples in a batch; with fewer, sound units would seem dead


class Progress:
    def __init__(self, run: Run, layers: dict[str, list[Tensor]], epoch_size: int | None) -> None:
        self._run, self._epoch_size, self._start = run, epoch_size or TRAIN_SIZE, time.perf_counter()
        self.recorder = Recorder(run.folder, layers)
        self.steps = self._batch = self._examples = self._epochs_logged = self.classes = 0
        self._next_row = self._next_moment = 1.0
        self._row, self._epoch = [0.0, 0], [0.0, 0]  # the sum of the losses, and their number
        self._losses: list[float] = []  # as in steps.csv
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=RECENT_BATCHES)  # labels and answers
        self._is_open = False

    @property
    def is_due(self) -> bool:
        """Whether the step under way is to be a moment."""
        return self.steps + 1 >= self._next_moment

    def note_answers(self, scores: Tensor, targets: Tensor, threshold: float) -> None:
        """`threshold` is for a single score, which stands for two classes."""
        if scores.ndim == 2 and scores.shape[1] > 1:
            self.classes, answers = scores.shape[1], scores.argmax(1)
            labels = targets.argmax(1) if targets.shape == scores.shape else targets
        elif scores.numel() == len(scores):
            self.classes, answers, labels = 2, (scores > threshold).long(), (targets > 0.5).long()
        else:
            return
        self._recent.append((labels.flatten().cpu().numpy().copy(), answers.flatten().cpu().numpy()))

    def _latest(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the answers of the last examples, of no more than the run's last quarter."""
        batches = list(self._recent)[-max(self.steps // 4, 1) :]
        labels, answers = (np.concatenate(part)[-RECENT_EXAMPLES:] for part in zip(*batches, strict=True))
        return labels[labels >= 0], answers[labels >= 0]

    @property
    def accuracy(self) -> float | None:
        return float(np.equal(*self._latest()).mean()) if self._recent else None

    def before_step(self) -> None:
        """The update of the step before is now done, whoever did it."""
        if self._is_open:
            self._is_open = False
            self.recorder.write(self.steps)

    def count_step(self) -> None:
        self.steps, self._examples = self.steps + 1, self._examples + self._batch

    @property
    def is_needed(self) -> bool:
        """Whether the step under way has a part in a moment."""
        return self.is_due or self._is_open

    def after_backward(self, loss: float, batch: int) -> None:
        if self.is_due:
            self.recorder.note_gradients()
            self.recorder.note_weights()
            self._is_open, self._next_moment = True, max(self._next_moment * MOMENT_GROWTH, self.steps + 2)
        self._batch = batch
        self.count_step()
        if not math.isfinite(loss):
            return
        for total in (self._row, self._epoch):
            total[:] = total[0] + loss, total[1] + 1
        if self.steps >= self._next_row:
            self._write_row()
        if self._examples / self._epoch_size >= max(self._epochs_logged + 1, self._epochs_logged * 1.05):
            self.write_epoch()

    def _clock(self) -> dict[str, float]:
        return {"epoch": self._examples / self._epoch_size, "seconds": time.perf_counter() - self._start}

    def _write_row(self) -> None:
        self._losses.append(self._row[0] / self._row[1])
        self._run.append(STEPS, {"step": self.steps, **self._clock(), "loss": self._losses[-1]})
        self._row, self._next_row = [0.0, 0], self.steps * ROW_GROWTH

    def write_epoch(self, test_accuracy: float | None = None) -> None:
        if not (self._epoch[1] or (test_accuracy and self._losses)):
            return
        loss = self._epoch[0] / self._epoch[1] if self._epoch[1] else self._losses[-1]
        scores = {"train_loss": loss, "train_accuracy": self.accuracy, "test_accuracy": test_accuracy}
        self._run.append(LOG, {**self._clock(), **scores})
        self._epoch, self._epochs_logged = [0.0, 0], self._examples // self._epoch_size

    def finish(self) -> float:
        """Returns the seconds from the first step."""
        self.before_step()
        if self._row[1]:
            self._write_row()
        return self._clock()["seconds"]

    def findings(self, explained: bool) -> Iterator[Finding]:
        """With unknown data, a run has gone badly only if it is near chance, or its loss has not come down."""
        if (accuracy := self.accuracy) is None or len(self._losses) < 3:
            return
        first, last = self._losses[0], fmean(self._losses[-max(len(self._losses) // 20, 1) :])
        is_stuck = last > 0.95 * first and accuracy < 0.5 + 0.5 / self.classes
        is_poor = is_stuck and (self.steps >= FEWEST_STEPS or max(self._losses) > 3 * first)
        opening, recorded = moments.read(self._run.folder)
        measured = [moment for moment in recorded if moment.health]
        numbers = symptoms.Numbers(self._losses, opening, measured, self.classes, accuracy, accuracy, is_poor, fine=0.9)
        yield from (causes := numbers.causes())
        labels, answers = (np.bincount(part, minlength=self.classes) for part in self._latest())
        if lost := symptoms.lost_class(labels, answers, accuracy):
            yield lost
        if (is_poor or (explained and self.steps >= FEWEST_STEPS)) and (
            chance := numbers.at_chance(explained or bool(causes))
        ):
            yield chance
