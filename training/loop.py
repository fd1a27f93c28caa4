"""The training loop. Every recipe goes through it, on any device."""

import math
from itertools import islice

import torch
import torch.nn.functional as F
from torch import nn

from core.recipe import Recipe
from training.augment import augment
from training.data import Examples
from training.meter import Meter
from training.network import build_loss, build_network
from training.optimise import build_optimiser, build_schedule


def train(recipe: Recipe, examples: Examples, test: Examples, meter: Meter) -> nn.Sequential:
    steps_per_epoch = examples.steps_per_epoch(recipe.batch_size)
    steps = math.ceil(recipe.epochs * steps_per_epoch)  # the last epoch may be a part of one
    meter.start(steps, steps_per_epoch)

    torch.manual_seed(recipe.seed)
    network = build_network(recipe).to(examples.labels.device)
    criterion = build_loss(recipe)
    optimiser = build_optimiser(network, recipe)
    schedule = build_schedule(optimiser, recipe, steps)

    for steps_done in range(0, steps, steps_per_epoch):
        network.train()
        for images, labels in islice(examples.shuffled(recipe.batch_size), steps - steps_done):
            outputs = network(augment(images, recipe.augment))  # [N, 1, 28, 28] -> [N, 10]
            loss = criterion(outputs, labels)

            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

            meter.step(loss, outputs, labels, lr=optimiser.param_groups[0]["lr"])
            schedule.step()

        with meter.paused():
            meter.epoch(score(network, recipe, test))
    return network


@torch.inference_mode()
def score(network: nn.Sequential, recipe: Recipe, test: Examples) -> dict[str, float]:
    network.eval()  # dropout off; batch norm uses its running statistics
    body = network[:-1] if recipe.ends_in_softmax else network
    logits = torch.cat([body(pixels / 255) for pixels in test.pixels.split(250)])  # [10000, 10]
    outputs = network[-1](logits) if recipe.ends_in_softmax else logits
    return {
        "test_loss": build_loss(recipe)(outputs, test.labels).item(),
        "test_cross_entropy": F.cross_entropy(logits, test.labels).item(),
        "test_accuracy": (logits.argmax(1) == test.labels).sum().item() / len(test.labels),
    }
