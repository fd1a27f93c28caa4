"""What each trick buys: a preset with one of them taken away, on validation data, in fresh processes."""

from contextlib import ExitStack
from typing import Any
from unittest import mock

import typer

from benchmarks.trials import in_fresh_process, on_validation_set, spread
from core.recipes import recipe

PLAIN_KERNELS = "training.loop.speed_up"
PLAIN_MEMORY = "training.jobs.machine.keep_freed_memory"
Change = dict[str, Any] | str  # settings, or the name of a function to leave out


def tricks() -> list[tuple[str, str, Change]]:
    first, *rest = recipe.load("sprint").settings()["layers"]
    learned = {"type": "conv", "channels": 16, "kernel": 5, "padding": first["padding"]}
    pool_last = [first, *rest[:3], rest[4], rest[5], rest[3], *rest[6:]]
    return [
        ("sprint", "nothing", {}),
        ("sprint", "fixed edge filters (a learned conv instead)", {"layers": [learned, *rest]}),
        ("sprint", "Muon (Adam at 0.01 instead)", {"optimiser": {"type": "adam", "lr": 0.01}}),
        ("sprint", "label smoothing", {"loss": {}}),
        ("sprint", "the schedule (a constant rate instead)", {"schedule": {}}),
        ("sprint", "pooling before batch norm", {"layers": pool_last}),
        ("sprint", "channels-last and the CPU kernels", PLAIN_KERNELS),
        ("sprint", "keeping freed memory", PLAIN_MEMORY),
        ("quick", "nothing", {}),
        ("quick", "focus on hard images", {"focus": {}}),
    ]


def trial(preset: str, change: Change, seed: int) -> dict[str, float]:
    from training.jobs import machine

    with ExitStack() as stack:
        if isinstance(change, str):
            stack.enter_context(mock.patch(change, lambda same=None, **options: same))
        machine.prepare()
        settings = change if isinstance(change, dict) else {}
        return on_validation_set(recipe.load(preset).changed(settings | {"seed": seed}))


def main(seeds: int = 3) -> None:
    print("| preset | taken away | validation accuracy, % | seconds |\n|---|---|---|---|")
    for preset, name, change in tricks():
        results = [in_fresh_process(trial, preset, change, seed) for seed in range(seeds)]
        accuracy, seconds = ([result[key] for result in results] for key in ("accuracy", "seconds"))
        print(f"| `{preset}` | {name} | {spread(accuracy, 100)} | {spread(seconds)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
