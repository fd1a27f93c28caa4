"""A watch over a training script. hooks.py calls its methods, and it hands what it hears to the checks."""

import math
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import Any, Self
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from core.analysis import symptoms
from core.runs.record import Finding
from core.runs.run import Run
from training.watch.script import graph, hooks, places, scores
from training.watch.script.names import Names
from training.watch.script.passes import Pass, Passes
from training.watch.script.places import Place
from training.watch.script.progress import FEWEST_FOR_UNITS, Progress
from training.watch.script.report import Report
from training.watch.script.updates import Updates

PASSED_OVER = object()
MAX_MODELS = 6  # that are remembered at once
TRACED_CALLS = 8  # of a model, for which autograd notes the line of each step
FIRST_LOOKS, THEN_EVERY = 3, 500  # calls of a loss from one line, whose inputs are checked
FREE_SECONDS, SHARE_OF_THE_TIME = 0.8, 0.02  # beyond both, some training steps are only counted


def _first_tensor(value: Any) -> Tensor | None:
    if isinstance(value, Tensor):
        return value
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return next((tensor for tensor in map(_first_tensor, parts) if tensor is not None), None)


def _caller(frame: FrameType | None) -> nn.Module | None:
    """The module whose `forward` a script has called directly, which no hook sees."""
    outermost = None
    while frame:
        if frame.f_code.co_name == "forward" and isinstance(owner := frame.f_locals.get("self"), nn.Module):
            outermost = owner
        frame = frame.f_back
    return outermost


class Watch:
    """A context manager. Afterwards, `findings` has what it found, and `run` the run, if anything was trained."""

    def __init__(self, name: str, out: Path | None = None) -> None:
        self._report = Report(name, out)
        self._owner = (os.getpid(), threading.get_ident())  # not a loader's worker, nor another thread
        self._start, self._spent, self._is_busy = time.perf_counter(), 0.0, False
        self._has_weights: WeakKeyDictionary[nn.Module, bool] = WeakKeyDictionary()
        self._models: dict[nn.Module, Passes] = {}
        self._entries: dict[nn.Module, nn.Module] = {}  # the first layer of each that is called through `forward`
        self._names = Names()
        self._updates = Updates(self._names.of)
        self._progress: Progress | None = None
        self._recorded: nn.Module | None = None
        self._depth = self._calls = self._backwards = self._not_finite = 0
        self._pass: Pass | None = None
        self._latest_model: nn.Module | None = None
        self._trained_at: dict[nn.Module, int] = {}  # the backward pass that last went through each
        self._loss_calls: Counter[tuple[Place | None, bool]] = Counter()
        self._class_loss: tuple[str, Tensor, Tensor, Tensor] | None = None  # since the last backward pass
        self._epoch_size: int | None = None
        self._shape: tuple[int, ...] = ()  # of the latest batch with gradients
        self._last_backward: Place | None = None
        self._is_tracing = self.is_passing_over = False

    @property
    def findings(self) -> list[Finding]:
        return self._report.findings

    @property
    def run(self) -> Run | None:
        return self._report.run

    def __enter__(self) -> Self:
        self._hooks = ExitStack()
        self._hooks.enter_context(hooks.installed(self))
        self._trace(not torch.is_anomaly_enabled())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._hooks.close()
        self.is_passing_over = False
        self._trace(False)
        is_whole = error is None or (isinstance(error, SystemExit) and not error.code)
        if is_whole:  # a script that was cut short may not have got to its test
            self.safely(self._conclude)()
        passes = None if self._recorded is None else self._models.get(self._recorded)
        self._report.close(None if is_whole else error, self._progress, self._recorded, passes)

    def safely(self, listen: Callable[..., Any], *first: Any) -> Callable[..., Any]:
        """A fault of ours ends the checks, and never the script."""

        def guarded(*args: Any, **kwargs: Any) -> Any:
            if (
                self.is_passing_over
                or self._is_busy
                or self._report.fault
                or self._owner != (os.getpid(), threading.get_ident())
            ):
                return None
            self._is_busy, start = True, time.perf_counter()
            try:
                return listen(*first, *args, **kwargs)
            except Exception as error:
                self._trace(False)
                self._report.fault = f"{type(error).__name__}: {error}"
                return None
            finally:
                self._is_busy, self._spent = False, self._spent + time.perf_counter() - start

        return guarded

    def _has_time(self) -> bool:
        return self._spent < max(FREE_SECONDS, SHARE_OF_THE_TIME * (time.perf_counter() - self._start))

    def _trace(self, wanted: bool) -> None:
        if wanted != self._is_tracing:
            self._is_tracing = wanted
            torch.set_anomaly_enabled(wanted, not wanted)

    def _tell(self, found: Iterable[tuple[Finding, Place | None]]) -> None:
        for finding, place in found:
            self._report.add(finding, place or places.here())

    def _is_alone(self) -> bool:
        """Whether no two models are trained by turns, as a GAN's are."""
        return sum(at > self._backwards - 20 for at in self._trained_at.values()) <= 1

    def _is_a_classifier(self) -> bool:
        """Whether the latest loss was on classes, and not a GAN's."""
        return bool(self._class_loss and (self._is_alone() or not self._class_loss[0].startswith("BCE")))

    # What hooks.py calls.

    def module_defined(self, parent: nn.Module, name: str, module: nn.Module | None) -> None:
        if module is not None:
            self._names.note_defined(module)

    def loader(self, _: object, loader: Any) -> None:
        if not self._progress:
            with suppress(TypeError):  # it has no length
                self._epoch_size = len(loader.sampler) if loader.batch_size else None

    def before_module(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """This hears every layer and every transform, so it is quick to pass over them."""
        module = args[0]
        if self._depth or not (module._modules or module._parameters):
            return None
        if self._may_pass_over():
            self._depth = 1
            return PASSED_OVER
        return self.safely(self._before_model)(module, _first_tensor([args[1:], kwargs]))

    def after_module(self, noted: Any, outputs: Any) -> None:
        self._depth = 0
        if noted is not PASSED_OVER:
            self.safely(self._after_model)(*noted, outputs)

    def _may_pass_over(self) -> bool:
        """Decide for the step that now begins, which is then left alone up to its backward pass."""
        is_routine = self._progress and not self._progress.is_needed and not self._updates.is_following
        self.is_passing_over = bool(is_routine and torch.is_grad_enabled() and not self._has_time())
        return self.is_passing_over

    def _before_model(self, module: nn.Module, inputs: Tensor | None) -> Any:
        if module not in self._has_weights:
            self._has_weights[module] = next(module.parameters(), None) is not None
        if not self._has_weights[module]:
            return None
        model = module if (caller := _caller(sys._getframe())) is None else caller
        if model not in self._models:
            self._meet(model)
        if model is not module and self._entries.setdefault(model, module) is not module:
            return None
        self._calls += 1
        if self._calls > TRACED_CALLS:
            self._trace(False)
        self._pass, self._latest_model = Pass.of(model, inputs, places.here()), model
        if inputs is not None and inputs.ndim and torch.is_grad_enabled():
            self._shape = tuple(inputs.shape)
        self._depth += 1
        return model, self._pass, model is module

    def _after_model(self, model: nn.Module, one: Pass, is_over: bool, outputs: Any) -> None:
        self._pass = None if is_over else one
        if (tensor := _first_tensor(outputs)) is not None and tensor.grad_fn:
            one.has_gradients = True
            tensor.grad_fn.register_prehook(lambda _: setattr(one, "was_trained_on", True))
        self._tell(self._models[model].add(one, is_over))

    def _meet(self, model: nn.Module) -> None:
        if len(self._models) == MAX_MODELS:
            self._forget(next(other for other in self._models if other is not self._recorded))
        self._models[model] = Passes(model)
        self._names.meet(model)

    def _forget(self, model: nn.Module) -> None:
        self._tell(self._models.pop(model).at_the_end())
        self._updates.forget(model.parameters())
        for known in (self._entries, self._trained_at):
            known.pop(model, None)
        self._names.forget(model)

    def _note_mode(self, what: str, is_active: bool, would_learn: bool) -> None:
        if self._pass and is_active:
            self._pass.active.add(what)
        elif self._pass and would_learn:
            self._pass.resting.add(what)

    def dropout(self, _: Tensor, values: Tensor, p: float, train: bool) -> None:
        if p > 0:
            self._note_mode("dropout", train, values.requires_grad)

    def batch_norm(
        self, _: Tensor, values: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *rest: Any
    ) -> None:
        if mean is not None:  # without running statistics, the mode makes no difference
            self._note_mode("batch norm", training, weight is not None and weight.requires_grad)

    def loss(self, name: str, loss: Tensor, given: Tensor, targets: Tensor, *rest: Any, **options: Any) -> None:
        is_binary = name.startswith("BCE")
        if given.requires_grad:
            self._class_loss = (name, loss, given, targets)
        if not is_binary and self._latest_model in self._models:
            self._models[self._latest_model].is_judged = True
        site = (places.here(), given.requires_grad)
        self._loss_calls[site] += 1
        if self._loss_calls[site] <= FIRST_LOOKS or not self._loss_calls[site] % THEN_EVERY:
            if name == "BCEWithLogitsLoss":
                self._tell(scores.in_binary_scores(given))
            elif not is_binary:
                self._report.checked_the_loss = True
                self._tell(scores.in_scores(name, given))

    def optimiser_step(self, optimiser: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._updates.optimiser_step(optimiser, any(map(callable, (*args[1:], *kwargs.values()))))
        for passes in self._models.values():
            self._tell(passes.after_update())

    def before_backward(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self.is_passing_over and self._progress:
            self._progress.count_step()
            self._may_pass_over()
            return None
        return self.safely(self._before_backward)(args, kwargs)

    def _before_backward(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._trace(False)
        given = args[0] if args else kwargs["tensors"]
        losses = [given] if isinstance(given, Tensor) else list(given)
        self._backwards += 1
        if self._progress:
            self._progress.before_step()
        is_new = self._latest_model is not None and self._trained_at.get(self._latest_model, 0) == 0
        if is_new or self._backwards <= 2 * FIRST_LOOKS or (self._progress and self._progress.is_due):
            self._read_the_graph(graph.Graph(losses))
        self._updates.before_backward()
        self._tell((finding, None) for finding in self._updates.certain(self._is_alone()))
        return losses

    def _read_the_graph(self, read: graph.Graph) -> None:
        # Without any module, every leaf is a weight. Beside one, a plain tensor is an input that is being studied.
        weights = [leaf for leaf in read.leaves if isinstance(leaf, nn.Parameter) or not self._models]
        studies_an_input = any(leaf.shape == self._shape for leaf in set(read.leaves) - set(weights))
        if not weights or (studies_an_input and not self._updates.optimiser_steps):
            return
        self._updates.follow(weights)
        model = self._latest_model
        is_another = model is not self._recorded and model not in self._trained_at and self._is_alone()
        has_ended = self._recorded not in self._models or self._models[self._recorded].trainings > 2 * FIRST_LOOKS
        if not self._progress or (is_another and has_ended and self._class_loss):
            run = self._report.start(sum(weight.numel() for weight in weights), weights[0].device.type)
            self._progress = Progress(run, self._names.by_layer(weights), self._epoch_size)
            self._recorded = model
        named = {weight: name for name, members in self._progress.recorder.layers.items() for weight in members}
        for weight, activation, values in read.activations():
            if weight in named and len(values) >= FEWEST_FOR_UNITS and self._progress.is_due:
                self._progress.recorder.note_units(named[weight], activation, values)
        if self._is_a_classifier() and self._backwards > 2:
            self._tell(self._names.stacked_linear(read))

    def after_backward(self, losses: list[Tensor], _: None) -> None:
        self._updates.after_backward()
        for model, passes in self._models.items():
            before = passes.trainings
            self._tell(passes.after_backward())
            if passes.trainings > before:
                self._trained_at[model] = self._backwards
                passes.shape = passes.shape or self._shape
                passes.is_judged |= passes.trainings > 2 * FIRST_LOOKS and self._is_alone()
        if self._progress and (self._recorded is None or self._trained_at.get(self._recorded) == self._backwards):
            self._record(self._progress, losses[0])
        self._class_loss = None
        self._may_pass_over()

    def _record(self, progress: Progress, total: Tensor) -> None:
        name, loss, given, targets = self._class_loss or ("", total, total, total)
        if self._is_a_classifier():
            progress.note_answers(given.detach(), targets.detach(), 0.5 if name == "BCELoss" else 0)
        value = float((loss if loss.ndim == 0 else total).detach().mean())
        progress.after_backward(value, len(given) if name and given.ndim else (*self._shape, 1)[0])
        self._not_finite = 0 if math.isfinite(value) else self._not_finite + 1
        if self._not_finite == FIRST_LOOKS:
            self._tell([(symptoms.diverged(f"The loss became {value} by step {progress.steps:,}"), None)])
        self._last_backward = self._last_backward or places.here()

    def _conclude(self) -> None:
        for model, passes in self._models.items():
            found = passes.at_the_end()
            self._tell(one for one in found if one[0].name != "test-on-train" or self._loss_calls)
            if passes.trainings > FIRST_LOOKS:
                self._tell(self._names.unused_layers(model, self._updates.tracks))
        if self._progress:
            self._progress.before_step()
            ending = [*self._updates.at_the_end()]
            ending += self._progress.findings(explained=bool(self.findings or ending))
            self._tell((finding, self._last_backward) for finding in ending)
