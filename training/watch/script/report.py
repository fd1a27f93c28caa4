"""Tell a script's author what was found, at once and in a summary, and keep it in the run's record."""

import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import torch
from torch import nn

from core import paths
from core.analysis.findings import as_a_line
from core.errors import LabError
from core.files import write_atomically
from core.models.answers import Answers
from core.models.model import Model
from core.runs import store
from core.runs.record import Finding, Record, Status
from core.runs.run import Run, check_free, training_lock
from training.jobs import machine
from training.watch.script import to_onnx
from training.watch.script.passes import Passes
from training.watch.script.places import Place
from training.watch.script.progress import Progress


def _say(text: str) -> None:
    """On stderr, so that the script's own output stays as it is."""
    with suppress(OSError, ValueError):  # the script has closed it
        sys.stdout.flush()
        print(text, file=sys.stderr, flush=True)


class Report:
    def __init__(self, name: str, out: Path | None) -> None:
        self._name, self._home = name, Path.cwd()
        check_free(folder := (out or store.new_folder(store.COMMAND_LINE)).absolute())
        self._folder, self._lock = folder, ExitStack()
        self.findings: list[Finding] = []
        self.run: Run | None = None
        self.fault = ""  # of ours, which has ended the checks
        self.checked_the_loss = False

    def add(self, finding: Finding, place: Place | None) -> None:
        """Each kind is told once."""
        if any(known.name == finding.name for known in self.findings):
            return
        if place:
            file = Path(place.file)
            name = file.relative_to(self._home).as_posix() if file.is_relative_to(self._home) else file.name
            finding = finding.model_copy(update={"file": name, "line": place.line})
        self.findings.append(finding)
        _say(as_a_line(finding))
        if self.run:
            self.run.update(findings=self.findings)

    def start(self, parameters: int, device: str) -> Run:
        """Open the run, or begin it again for another model."""
        if self.run:
            self.run.clear()
            self.run.update(parameters=parameters)
            return self.run
        now = time.time()
        record = Record(script=self._name, seed=torch.initial_seed(), parameters=parameters, device=device, created=now)
        run = Run.create_with(self._folder, record)
        self._lock.enter_context(training_lock(self._folder))
        about = {"hardware": machine.hardware(torch.device(device)), "threads": torch.get_num_threads()}
        run.update(status="running", started=now, findings=self.findings, versions=machine.versions(), **about)
        self.run = run
        for name in store.enlist([self._folder]):
            _say(f"Digit Lab is watching. With its app running, see http://localhost:8501/train?run={name}")
        return run

    def _export(self, run: Run, progress: Progress, model: nn.Module | None, passes: Passes | None) -> float:
        """Returns the test accuracy."""
        if model is None or passes is None:
            raise LabError("its weights are not in an nn.Module")
        graph = to_onnx.export(model, passes.shape, passes.training_inputs, progress.accuracy)
        answers = Answers.by(Model(graph, torch.get_num_threads()))
        answers.save(run.folder)
        write_atomically(run.model_path, graph)
        return answers.accuracy

    def _end(
        self, run: Run, error: BaseException | None, progress: Progress, model: nn.Module | None, passes: Passes | None
    ) -> str:
        seconds, accuracy = progress.finish(), None
        status: Status = "finished" if not error else "stopped" if isinstance(error, KeyboardInterrupt) else "failed"
        message = f"The script ended with {type(error).__name__}, so there is no model." if error else ""
        if not error:
            try:
                accuracy = self._export(run, progress, model, passes)
            except LabError as reason:
                message = f"There is no model to draw for: {str(reason).rstrip('.')}."
        progress.write_epoch(accuracy)
        run.end(status, message, test_accuracy=accuracy, train_seconds=seconds)
        return (
            message or f"Its model scores {accuracy:.2%} on MNIST's test set: {paths.COMMAND} app --model {run.folder}"
        )

    def close(
        self, error: BaseException | None, progress: Progress | None, model: nn.Module | None, passes: Passes | None
    ) -> None:
        outcome = ""
        with self._lock:
            try:
                outcome = self._end(self.run, error, progress, model, passes) if self.run and progress else ""
            except Exception as fault:  # which must not replace the script's own ending
                self.fault = f"{type(fault).__name__}: {fault}"
        aspects = {
            "the updates and the layers": (progress, "it took no backward pass"),
            "what goes into the loss": (self.checked_the_loss, "it used neither cross-entropy nor NLL from PyTorch"),
            "the accuracy": (progress and progress.accuracy is not None, "no classification loss was seen"),
            "the modes and the test data": (
                passes and passes.was_evaluated,
                "no nn.Module was evaluated on other data",
            ),
            "what only the end can show": (not error, "it did not get there"),
        }
        count = len(self.findings)
        lines = [f"\nDigit Lab: {count or 'no'} finding{'' if count == 1 else 's'} in {self._name}."]
        lines += [f"  {as_a_line(finding)}" for finding in self.findings]
        lines.append(f"Checked: {'; '.join(what for what, (done, _) in aspects.items() if done) or 'nothing'}.")
        lines += [f"Not checked: {what}, since {why}." for what, (done, why) in aspects.items() if not done]
        if self.fault:
            lines.append(f"The checks ended early, at a fault of ours ({self.fault}).")
        _say("\n".join([*lines, outcome]).rstrip())
