"""Networks that are no preset, by our loop and by plain PyTorch with its data in memory, in turns."""

import statistics
import time
from typing import Annotated, Any
from unittest import mock

import torch
import torch.nn.functional as F
import typer

from core import mnist
from core.recipes.recipe import Recipe, validate
from core.server import estimate
from training.data import Examples
from training.jobs import machine
from training.loop import train
from training.network import build_network
from training.watch.meter import Meter

# The batch size and the layers. c32k5p2 is a conv of 32 filters, kernel 5 and padding 2; a number is a linear layer.
TUNED_ON = {
    "two convs": (64, "c32 relu c64 relu max_pool d25 flatten 128 relu d50"),
    "LeNet-5": (64, "c6k5p2 tanh avg_pool c16k5 tanh avg_pool flatten 120 tanh 84 tanh"),
    "batch norm": (128, "c16k5p2 batch_norm relu max_pool c32k5p2 batch_norm relu max_pool flatten"),
    "wide MLP": (128, "flatten 512 relu d20 512 relu d20"),
    "small MLP": (32, "flatten 128 relu 64 relu"),
    "skips": (256, "c16p1 relu max_pool c16p1 batch_norm relu c16p1 batch_norm s5 relu avg_pool flatten"),
}
HELD_BACK = {
    "VGG-like": (128, "c32p1 relu c32p1 relu max_pool c64p1 relu c64p1 relu max_pool flatten 256 relu"),
    "two 5 x 5 convs": (50, "c32k5p2 relu max_pool c64k5p2 relu max_pool flatten 1024 relu d40"),
    "narrow convs": (32, "c6k5 relu max_pool c12k5 relu max_pool flatten 120 relu 60 relu"),
    "global average": (512, "c24 batch_norm gelu avg_pool c48 batch_norm gelu c48 gelu global_avg_pool"),
    "deep MLP": (64, "flatten" + " 256 batch_norm relu" * 5),
    "sigmoid MLP": (512, "flatten 1000 sigmoid 300 sigmoid"),
}
SECONDS = 1.5  # roughly, for each of our turns


def _layer(word: str) -> dict[str, Any]:
    if word.isdigit():
        return {"type": "linear", "features": int(word)}
    if not word[1].isdigit():
        return {"type": word}
    if word[0] == "c":
        shape, _, padding = word[1:].partition("p")
        channels, _, kernel = shape.partition("k")
        return {"type": "conv", "channels": int(channels), "kernel": int(kernel or 3), "padding": int(padding or 0)}
    number = int(word[1:])
    return {"type": "dropout", "rate": number / 100} if word[0] == "d" else {"type": "skip", "over": number}


def recipe_of(batch_size: int, words: str, precision: str) -> Recipe:
    layers, optimiser = [*map(_layer, [*words.split(), "10"])], {"type": "adam", "lr": 0.001}
    whole = validate({"batch_size": batch_size, "layers": layers, "optimiser": optimiser, "precision": precision})
    return whole.changed({"epochs": min(SECONDS / estimate.training_seconds(whole), 1)})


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
        recipe = recipe_of(batch_size, words, precision)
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
