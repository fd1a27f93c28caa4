"""Networks that are no preset, by our loop and by plain PyTorch with its data in memory, in turns."""

import statistics
import time
from typing import Annotated
from unittest import mock

import torch
import torch.nn.functional as F
import typer

from core import mnist
from core.recipes.recipe import Recipe
from core.server import estimate
from tests.networks import HELD_BACK, TUNED_ON, recipe_of
from training.data import Examples
from training.jobs import machine
from training.loop import train
from training.network import build_network
from training.watch.meter import Meter

SECONDS = 1.5  # roughly, for each of our turns


def plain_seconds(recipe: Recipe, images: torch.Tensor, labels: torch.Tensor) -> float:
    start = time.perf_counter()
    network = build_network(recipe)  # PyTorch's own modules, as they come
    optimiser = torch.optim.Adam(network.parameters(), recipe.optimiser.lr)
    for batch in torch.randperm(len(labels))[: int(recipe.epochs * len(labels))].split(recipe.batch_size):
        optimiser.zero_grad()
        F.cross_entropy(network(images[batch]), labels[batch]).backward()
        optimiser.step()
    return time.perf_counter() - start


def our_seconds(recipe: Recipe, examples: Examples) -> float:
    meter = Meter(lambda table, row: None)
    train(recipe, examples, examples._replace(pixels=examples.pixels[:2], labels=examples.labels[:2]), meter)
    return meter.seconds


def main(
    held_back: Annotated[bool, typer.Option(help="The half that nothing was tuned on.")] = False,
    precision: str = "auto",
    bf16: Annotated[bool, typer.Option(help="Without, it stands in for a CPU that has none.")] = True,
    turns: int = 3,
) -> None:
    machine.prepare()
    if not bf16:
        mock.patch("training.fast.precision.has_native_bf16", bool).start()
    examples, ratios = Examples.on(torch.device("cpu"), mnist.load("train")), []
    print("| network | batch | plain, s an epoch | ours | faster by | estimate over ours |\n|---|---|---|---|---|---|")
    for name, (batch_size, words) in (HELD_BACK if held_back else TUNED_ON).items():
        whole = recipe_of(batch_size, words, precision)
        recipe = whole.changed({"epochs": min(SECONDS / estimate.training_seconds(whole), 1)})
        pairs = [
            (plain_seconds(recipe, examples.pixels / 255, examples.labels), our_seconds(recipe, examples))
            for _ in range(turns)
        ]
        plain, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratios.append(plain / ours)
        times = f"{plain / recipe.epochs:.1f} | {ours / recipe.epochs:.1f} | {plain / ours:.2f}×"
        print(f"| {name} | {batch_size} | {times} | {estimate.training_seconds(recipe) / ours:.2f} |", flush=True)
    print(f"The geometric mean is {statistics.geometric_mean(ratios):.2f}×.")


if __name__ == "__main__":
    typer.run(main)
