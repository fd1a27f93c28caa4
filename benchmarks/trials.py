"""One training of a recipe, measured. The other benchmarks run these in fresh processes."""

import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from core import mnist
from core.errors import LabError
from core.models.model import Model
from core.recipes.recipe import Recipe
from core.runs.run import Device, Run

VALIDATION_SIZE = 10_000
Result = TypeVar("Result")


def in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def spread(values: Sequence[float], scale: float = 1, digits: int = 2) -> str:
    """The mean and, given several values, the standard deviation."""
    mean = f"{statistics.mean(values) * scale:.{digits}f}"
    return f"{mean} ± {statistics.stdev(values) * scale:.{digits}f}" if len(values) > 1 else mean


def on_test_set(recipe: Recipe, device: Device) -> dict[str, float]:
    """A whole run, as the worker makes it."""
    from training.jobs import machine
    from training.jobs.execute import execute

    machine.prepare()
    with tempfile.TemporaryDirectory() as folder:
        run = Run.create(Path(folder), recipe, device)
        start = time.perf_counter()
        execute(run)
        whole = time.perf_counter() - start
    if run.record.train_seconds is None or run.record.test_accuracy is None:
        raise LabError(run.record.message)
    return {
        "seconds": run.record.train_seconds,
        "accuracy": run.record.test_accuracy,
        "around": whole - run.record.train_seconds,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
    }


def on_validation_set(recipe: Recipe) -> dict[str, float]:
    """For choosing settings: as many steps, on the first 50,000 training images, scored on the last 10,000."""
    import torch

    from training.data import Examples
    from training.export import export
    from training.loop import train
    from training.watch.meter import Meter

    pixels, labels = mnist.load("train")
    kept = mnist.LabelledImages(pixels[:-VALIDATION_SIZE], labels[:-VALIDATION_SIZE])
    held_out = mnist.LabelledImages(pixels[-VALIDATION_SIZE:], labels[-VALIDATION_SIZE:])
    recipe = recipe.changed({"epochs": recipe.epochs * len(labels) / len(kept.labels)})
    meter, cpu = Meter(lambda table, row: None), torch.device("cpu")
    network = train(recipe, Examples.on(cpu, kept), Examples.on(cpu, held_out), meter)
    return {"seconds": meter.seconds, "accuracy": Model(export(network, recipe), 2).accuracy(held_out)}
