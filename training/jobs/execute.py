"""Take a waiting run to its end: train, export, score the export, and record how it went."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from core.analysis import findings
from core.errors import LabError
from core.files import write_atomically
from core.ink.extra_data import Source
from core.models.answers import Answers
from core.models.model import Model
from core.recipes import reproduce
from core.runs.run import AUGMENTED, STOP, STOPPED, Row, Run, training_lock, why_stopped
from training.augment import NONE, augment
from training.data import Examples, load_or_repair
from training.export import export
from training.fast.precision import uses_bf16
from training.handwriting.mix import assemble, calibrate
from training.jobs import machine
from training.jobs.budget import OverBudget
from training.loop import train
from training.watch.meter import Diverged, Meter
from training.watch.observer import Observer

SAMPLES = 12
Pace = Callable[[float, float], None]
Watcher = Callable[[str, Row], None]


class Stopped(Exception):
    """Someone pressed Stop."""


def execute(
    run: Run,
    watch: Watcher = lambda table, row: None,
    extra: Sequence[Source] = (),
    after_step: Pace = lambda share_done, cpu_seconds: None,
) -> None:
    """However it ends, run.json says so. `watch` sees each row of log.csv and steps.csv as it is written."""
    with training_lock(run.folder):
        run.record = Run.open(run.folder).record
        if run.record.status != "waiting":  # stopped meanwhile, or taken by another server
            return
        try:
            run.update(status="running", started=time.time())
            _on_a_device(run, partial(_train_and_export, run, watch, extra, after_step))
        except OverBudget:
            run.clear()
            run.update(status="waiting")
        except (Stopped, KeyboardInterrupt):
            run.end("stopped", why_stopped(run.folder) or STOPPED, findings=findings.of_run(run, "stopped"))
        except Diverged as error:
            run.end("diverged", str(error), findings=findings.of_run(run, "diverged"))
        except OSError as error:
            run.end("failed", f"The run could not be saved: {error.strerror}.")
        except (LabError, RuntimeError, MemoryError) as error:  # PyTorch's, such as running out of memory
            run.end("failed", str(error).partition("\n")[0] or "The machine ran out of memory.")


def _on_a_device(run: Run, attempt: Callable[[torch.device, str], None]) -> None:
    """PyTorch can list a card that it has no kernels for, and MPS lacks some operators."""
    device = machine.pick_device(wanted := run.record.device)
    try:
        return attempt(device, "")
    except RuntimeError as error:
        if device.type == "cpu":
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
    if wanted != "auto":
        raise LabError(f"The device {wanted} could not train this: {cause}. Choose auto or cpu.")
    run.clear()
    return attempt(torch.device("cpu"), f"It trained on the CPU, since {device.type} failed: {cause}.")


def _train_and_export(
    run: Run, watch: Watcher, extra: Sequence[Source], after_step: Pace, device: torch.device, message: str
) -> None:
    test = load_or_repair("test")
    mnist = load_or_repair("train")
    start = time.perf_counter()
    mix = assemble(mnist, run.recipe, extra)
    synthesis_seconds = time.perf_counter() - start  # augmentation of a kind, so it is on the clock
    examples = Examples.on(device, mix.training)._replace(must_see=mix.must_see)
    run.update(
        data=mix.used,
        device=device.type,
        precision="bf16" if uses_bf16(run.recipe, device) else "float32",
        hardware=machine.hardware(device),
        threads=torch.get_num_threads(),
        versions=machine.versions(),
        commit=machine.commit(),
        command=reproduce.command(run.recipe, device.type, [source.name for source in extra]),
        started=time.time(),
    )
    run.save_recipe()
    stop_file = run.folder / STOP

    def may_go_on(share_done: float, cpu_seconds: float) -> None:
        if stop_file.exists():
            raise Stopped
        after_step(share_done, cpu_seconds)

    def report(table: str, row: Row) -> None:
        run.append(table, row)
        watch(table, row)

    validation = run.recipe.validation_images
    held_out = Examples.on(device, mnist.part(slice(-validation, None)) if validation else test)
    meter = Meter(report, may_go_on, Observer(run, held_out))
    meter.seconds = synthesis_seconds
    network = train(run.recipe, examples, held_out, meter).cpu()
    graph = export(network, run.recipe)
    if len(mix.calibration.labels):
        calibration = calibrate(Model(graph), mix.calibration)
        graph = export(network, run.recipe, calibration)
        run.update(calibration=calibration)
    accuracy = save_model(run, graph)
    found = findings.of_run(run, "finished")
    run.end("finished", message, test_accuracy=accuracy, train_seconds=meter.seconds, findings=found)


def save_model(run: Run, graph: bytes) -> float | None:
    """Save the model, and what the pages could not work out quickly. Returns the test accuracy, if it may have one."""
    if answers := None if run.is_sealed else Answers.by(Model(graph, torch.get_num_threads())):
        answers.save(run.folder)
    if run.recipe.augment != NONE:
        before = torch.tensor(load_or_repair("train").images(slice(SAMPLES)))
        pairs = torch.stack([before, augment(before, run.recipe.augment)])  # [2, SAMPLES, 1, 28, 28]
        np.save(run.folder / AUGMENTED, (pairs * 255).round().byte().numpy())
    write_atomically(run.model_path, graph)
    return answers.accuracy if answers else None
