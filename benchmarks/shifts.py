"""What makes a network read a shifted digit: its convs, a global average, or shifts in training?"""

import itertools

import torch
import typer

from benchmarks.trials import spread
from core import mnist
from core.inside.moving import moved
from core.recipes import recipe
from training.data import Examples
from training.jobs import machine
from training.loop import train
from training.watch.meter import Meter

PIXELS = (0, 2, 5)
TRAINED_ON = 54_000  # the rest are scored


def main(seeds: int = 3, epochs: float = 2) -> None:
    machine.prepare()
    small, cpu = recipe.load("small"), torch.device("cpu")
    layers = small.settings()["layers"]
    networks = {
        "`mlp`": recipe.load("mlp").settings()["layers"],
        "`small`, with a linear layer for its global average": [
            *layers[:-1],
            {"type": "flatten"},
            {"type": "linear", "features": 10},
        ],
        "`small`": layers,
    }
    digits = mnist.load("train")
    examples, held_out = Examples.on(cpu, digits.part(slice(TRAINED_ON))), digits.part(slice(TRAINED_ON, None))
    print("| network | shifts in training |", " | ".join(f"{right} pixels" for right in PIXELS), "|")
    for (name, chosen), shift in itertools.product(networks.items(), (0, 3)):
        scores = torch.zeros(len(PIXELS), seeds)
        for seed in range(seeds):
            variant = small.changed({"layers": chosen, "epochs": epochs, "seed": seed, "augment": {"shift": shift}})
            network = train(variant, examples, Examples.on(cpu, held_out), Meter(lambda table, row: None)).eval()
            for row, right in enumerate(PIXELS):
                with torch.no_grad():
                    answers = network(torch.tensor(moved(held_out.images(), right))).argmax(1)
                scores[row, seed] = (answers.numpy() == held_out.labels).mean()
        print(f"| {name} | {shift} |", " | ".join(spread(row, 100) for row in scores.tolist()), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
