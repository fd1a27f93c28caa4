"""Take a waiting run to its end: train, export, score the export, and record how it went."""

import time
from collections.abc import Callable

import torch

from core import reproduce
from core.errors import LabError
from core.model import Model
from core.runs import STOP, STOPPED, Row, Run, training_lock, write_atomically
from training import machine
from training.data import Examples, load_or_repair
from training.export import export
from training.loop import train
from training.meter import Diverged, Meter

Watcher = Callable[[str, Row], None]


class Stopped(Exception):
    """Someone pressed Stop."""


def execute(run: Run, watch: Watcher = lambda table, row: None) -> None:
    """However it ends, run.json says so. `watch` sees each row of log.csv and steps.csv as it is written."""
    with training_lock(run.folder):
        run.record = Run.open(run.folder).record
        if run.record.status != "waiting":  # stopped meanwhile, or taken by another server
            return
        try:
            run.update(status="running", started=time.time())
            _train_and_export(run, watch)
        except (Stopped, KeyboardInterrupt):
            run.end("stopped", STOPPED)
        except Diverged as error:
            run.end("diverged", str(error))
        except OSError as error:
            run.end("failed", f"The run could not be saved: {error.strerror}.")
        except (LabError, RuntimeError, MemoryError) as error:  # PyTorch's, such as running out of memory
            run.end("failed", str(error).partition("\n")[0] or "The machine ran out of memory.")


def _train_and_export(run: Run, watch: Watcher) -> None:
    device = machine.pick_device(run.record.device)
    test = load_or_repair("test")
    examples = Examples.on(device, load_or_repair("train"))
    run.update(
        device=device.type,
        hardware=machine.hardware(device),
        threads=torch.get_num_threads(),
        versions=machine.versions(),
        commit=machine.commit(),
        command=reproduce.command(run.recipe, device.type),
        started=time.time(),
    )
    stop_file = run.folder / STOP

    def check_stop() -> None:
        if stop_file.exists():
            raise Stopped

    def report(table: str, row: Row) -> None:
        run.append(table, row)
        watch(table, row)

    meter = Meter(report, check_stop)
    network = train(run.recipe, examples, Examples.on(device, test), meter)
    graph = export(network, run.recipe)
    accuracy = Model(graph, torch.get_num_threads()).accuracy(test)
    write_atomically(run.model_path, graph)
    run.end("finished", test_accuracy=accuracy, train_seconds=meter.seconds)
