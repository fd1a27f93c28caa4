"""Our presets and their peers in turns, each in a fresh process, with the ratios of their training times."""

import statistics
import time
from collections import defaultdict
from typing import Annotated

import typer

from benchmarks import peers
from benchmarks.trials import in_fresh_process, on_test_set, spread
from core.mnist import TRAIN_SIZE
from core.recipes import recipe
from core.recipes.recipe import Recipe
from core.runs.run import Device

PEER_OF = {"sprint": "one-epoch", "quick": "small", "classic": "classic", "small": "small", "tiny": None}


def matrix_rate(device: str) -> float:
    """FLOP/s in float32, at best."""
    import torch

    square, times = torch.randn(1536, 1536, device=device), []
    for _ in range(12):
        start = time.perf_counter()
        (square @ square)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * 1536**3 / min(times)


def operations(chosen: Recipe) -> float:
    """In convs and linear layers: forwards, to the weights, and back to the input once anything there learns."""
    multiply_adds, learning_before = 0, False
    for stage in chosen.stages:
        multiply_adds += stage.multiply_adds * (1 + bool(stage.parameters) + learning_before)
        learning_before |= bool(stage.parameters)
    return 2 * multiply_adds * chosen.epochs * TRAIN_SIZE


def main(
    presets: Annotated[list[str] | None, typer.Argument()] = None,
    seeds: int = 5,
    peer_seeds: Annotated[int, typer.Option(help="The peers are slow, so they can run for fewer.")] = 5,
    epochs: Annotated[int | None, typer.Option(help="For both sides, instead of their own.")] = None,
    device: Device = "cpu",
) -> None:
    chosen = {name: recipe.load(name).changed({"epochs": epochs} if epochs else {}) for name in presets or PEER_OF}
    ours: dict[str, list[dict[str, float]]] = defaultdict(list)
    theirs: dict[str, list[dict[str, float]]] = defaultdict(list)
    for seed in range(seeds):
        for name, preset in chosen.items():
            ours[name].append(in_fresh_process(on_test_set, preset.changed({"seed": seed}), device))
            if (peer := PEER_OF.get(name)) and len(theirs[peer]) == seed < peer_seeds:
                theirs[peer].append(in_fresh_process(peers.measure, peer, seed, device, epochs))

    rate = matrix_rate(device)
    print(f"This {device} multiplies matrices at {rate / 1e9:.0f} GFLOP/s.\n")
    print("| run | seeds | test accuracy, % | seconds | faster by | of the matrix rate | scoring and export, s | MB |")
    print("|---|---|---|---|---|---|---|---|")
    for name, results in [*ours.items(), *((f"{peer} as written", done) for peer, done in theirs.items() if done)]:
        column = {key: [result[key] for result in results] for key in results[0]}
        cells = [name, str(len(results)), spread(column["accuracy"], 100), spread(column["seconds"])]
        if name in chosen:
            seconds = statistics.mean(column["seconds"])
            peer_seconds = [result["seconds"] for result in theirs.get(PEER_OF.get(name) or "", [])]
            cells.append(f"{statistics.mean(peer_seconds) / seconds:.1f}×" if peer_seconds else "")
            cells.append(f"{operations(chosen[name]) / seconds / rate:.0%}")
            cells += [f"{statistics.mean(column['around']):.2f}", f"{max(column['megabytes']):.0f}"]
        print("|", " | ".join(cells + [""] * (8 - len(cells))), "|")


if __name__ == "__main__":
    typer.run(main)
