"""The loop's bookkeeping: the clock, running means, and the rows of steps.csv and log.csv."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from core.mnist import NOT_A_DIGIT
from core.runs.run import LOG, STEPS, Row
from training.watch.observer import Observer

STEP_ROWS = 400


class Diverged(Exception):
    """The loss is no longer a finite number."""


class Meter:
    """Keeps each step's numbers on the device and fetches them in groups, so a GPU never waits per step."""

    def __init__(
        self,
        report: Callable[[str, Row], None],
        after_step: Callable[[float, float], None] = lambda share_done, cpu_seconds: None,
        observer: Observer | None = None,
    ) -> None:
        self._report, self._after_step, self._observer = report, after_step, observer
        self._observers_cpu_seconds = 0.0
        self._pending: list[tuple[Tensor, Tensor, Tensor]] = []
        self._steps_done = self._images = self._digits = self._right = 0
        self._loss_sum = self._lr = 0.0
        self.seconds = 0.0  # of training alone

    def start(self) -> None:
        self._since = time.perf_counter()

    def watch(self, network: nn.Sequential, steps: int, steps_per_epoch: int) -> None:
        self._steps, self._steps_per_epoch = steps, steps_per_epoch
        self._device = next(network.parameters()).device
        # At least a few rows an epoch, so that a long run moves on screen and a GPU's queue stays short.
        self._steps_per_row = max(2, min(steps // STEP_ROWS, steps_per_epoch // 2))
        if self._observer:
            with self._off_the_clock():
                self._observer.start(network, steps)

    def step(self, loss: Tensor, outputs: Tensor, labels: Tensor, lr: float) -> None:
        self._pending.append((loss.detach(), outputs.detach(), labels))
        self._steps_done += 1
        self._lr = lr
        if self._steps_done == 1 or len(self._pending) == self._steps_per_row:
            self._flush()
        if self._observer and self._observer.wants(self._steps_done):
            with self._off_the_clock():
                self._observer.after(self._steps_done)
        self._after_step(self._steps_done / self._steps, time.thread_time() - self._observers_cpu_seconds)

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        if self._device.type != "cpu":  # what it still has to do is training
            torch.accelerator.synchronize(self._device)
        start, cpu_start = time.perf_counter(), time.thread_time()
        yield
        self._since += time.perf_counter() - start
        self._observers_cpu_seconds += time.thread_time() - cpu_start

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
