"""The loop's bookkeeping: the clock, running means, and the rows of steps.csv and log.csv."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from core.mnist import NOT_A_DIGIT
from core.runs.run import LOG, STEPS, Row

STEP_ROWS = 400


class Diverged(Exception):
    """The loss is no longer a finite number."""


class Meter:
    """Keeps each step's numbers on the device and fetches them in groups, so a GPU never waits per step."""

    def __init__(
        self, report: Callable[[str, Row], None], after_step: Callable[[float], None] = lambda _: None
    ) -> None:
        """`after_step` gets the share of the run that is done."""
        self._report, self._after_step = report, after_step
        self._pending: list[tuple[Tensor, Tensor, Tensor]] = []
        self._steps_done = self._images = self._digits = self._right = 0
        self._loss_sum = self._lr = 0.0
        self.seconds = 0.0  # of training alone

    def start(self) -> None:
        self._since = time.perf_counter()

    def expect(self, steps: int, steps_per_epoch: int) -> None:
        self._steps, self._steps_per_epoch = steps, steps_per_epoch
        # At least a few rows an epoch, so that a long run moves on screen and a GPU's queue stays short.
        self._steps_per_row = max(2, min(steps // STEP_ROWS, steps_per_epoch // 2))

    def step(self, loss: Tensor, outputs: Tensor, labels: Tensor, lr: float) -> None:
        self._pending.append((loss.detach(), outputs.detach(), labels))
        self._steps_done += 1
        self._lr = lr
        if self._steps_done == 1 or len(self._pending) == self._steps_per_row:
            self._flush()
        self._after_step(self._steps_done / self._steps)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._flush()
        yield
        self._since = time.perf_counter()

    def epoch(self, scores: Row) -> None:
        training = {"train_loss": self._loss_sum / self._images, "train_accuracy": self._right / max(self._digits, 1)}
        self._emit(LOG, {"epoch": self._epochs, **training, **scores, "lr": self._lr, "seconds": self.seconds})
        self._loss_sum, self._images, self._digits, self._right = 0.0, 0, 0, 0

    @property
    def _epochs(self) -> float:
        return self._steps_done / self._steps_per_epoch

    def _flush(self) -> None:
        if not self._pending:
            return
        losses, outputs, labels = zip(*self._pending, strict=True)
        self._pending.clear()
        sizes = [len(batch) for batch in labels]
        loss_sum = sum(loss * size for loss, size in zip(torch.stack(losses).tolist(), sizes, strict=True))
        self._right += int((torch.cat(outputs).argmax(1) == torch.cat(labels)).sum())
        self._digits += int((torch.cat(labels) != NOT_A_DIGIT).sum())
        self._loss_sum += loss_sum
        self._images += sum(sizes)
        now = time.perf_counter()  # fetching those numbers waited for the device
        self.seconds += now - self._since
        self._since = now
        loss = loss_sum / sum(sizes)
        self._emit(STEPS, {"step": self._steps_done, "epoch": self._epochs, "loss": loss, "seconds": self.seconds})

    def _emit(self, table: str, row: Row) -> None:
        if not all(map(math.isfinite, row.values())):
            raise Diverged(f"The loss became NaN or infinite by step {self._steps_done:,}. Try a lower learning rate.")
        self._report(table, row)
