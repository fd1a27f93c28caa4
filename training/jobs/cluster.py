"""Spread a sweep over a Ray cluster. The code and MNIST go out with the job, and each run's files come back."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from core.analysis.sweep import Trial
from core.errors import LabError
from core.files import write_atomically
from core.publish import bundle
from core.recipes.recipe import validate
from core.runs.run import RESERVE, Device, Run


def train_elsewhere(fields: dict[str, Any], device: Device, title: str) -> dict[str, bytes]:
    from training.jobs import machine
    from training.jobs.execute import execute

    machine.prepare()
    with tempfile.TemporaryDirectory() as scratch:
        execute(run := Run.create(Path(scratch), validate(fields), device, title))
        return run.files()


def _require_listening(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.port:
            socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except (OSError, ValueError) as error:
        raise LabError(f"No Ray cluster answers at {address}: {error}.") from None


def train_on_ray(trials: Sequence[Trial], device: Device, address: str) -> Iterator[Run]:
    """Yields each run as it ends."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise LabError("--ray needs Ray, which is an optional extra: pip install ray") from None
    _require_listening(address)
    with tempfile.TemporaryDirectory() as code:
        bundle.copy(bundle.FOR_TRAINING, Path(code))
        try:
            ray.init(address, runtime_env={"working_dir": code}, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise LabError(f"Ray could not connect to {address}: {error}") from None
    try:
        on_gpus = device in ("auto", "cuda") and bool(ray.cluster_resources().get("GPU"))
        if device == "cuda" and not on_gpus:
            raise LabError("The Ray cluster has no GPU. Choose --device auto or cpu.")
        # The nodes get the code laid out as in a checkout, so they find the function by its name there.
        task = ray.remote(lambda *job: import_module("training.jobs.cluster").train_elsewhere(*job)).options(
            num_cpus=1, num_gpus=int(on_gpus)
        )
        pending = {task.remote(trial.recipe.model_dump(), device, trial.title): trial for trial in trials}
        while pending:
            (done,), _ = ray.wait(list(pending))
            trial = pending.pop(done)
            run = trial.create(device)
            try:
                files = ray.get(done)
            except ray.exceptions.RayError as error:
                run.end("failed", f"On the cluster: {str(error).strip().splitlines()[-1]}")
            else:
                (run.folder / RESERVE).unlink()
                for name, content in files.items():  # the record last
                    write_atomically(run.folder / Path(name).name, content)
                run.save_recipe()
            yield Run.open(trial.folder)
    finally:
        ray.shutdown()
