"""The training loop. Every recipe goes through it, on any device."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from core.mnist import NOT_A_DIGIT
from core.recipes.recipe import Recipe
from training.batches import Batches
from training.data import Examples
from training.fast.precision import uses_bf16
from training.fast.speed_up import speed_up
from training.network import build_loss, build_network
from training.optimise import build_optimiser, build_schedule
from training.watch.meter import Meter


def train(recipe: Recipe, examples: Examples, held_out: Examples, meter: Meter) -> nn.Sequential:
    meter.start()
    torch.manual_seed(recipe.seed)
    device = examples.labels.device
    batches = Batches(examples, recipe)
    network = build_network(recipe)
    network = speed_up(network, coarse=recipe.precision == "auto") if device.type == "cpu" else network.to(device)
    bf16 = uses_bf16(recipe, device)
    criterion = build_loss(recipe, scribbles=bool((examples.labels == NOT_A_DIGIT).any()))
    optimiser = build_optimiser(network, recipe)
    schedule = build_schedule(optimiser, recipe, batches.total)
    meter.watch(network, batches.total, batches.per_epoch)

    for _ in range(math.ceil(batches.total / batches.per_epoch)):
        network.train()
        for images, labels in batches.epoch():
            with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                outputs = network(images).to(images.dtype)  # [N, 1, 28, 28] -> [N, 10]
            loss = criterion(outputs, labels)

            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

            batches.record_errors(outputs, labels)
            meter.step(loss, outputs, labels, lr=optimiser.param_groups[0]["lr"])
            schedule.step()

        with meter.paused():
            meter.epoch(score(network, recipe, held_out))
    return network


@torch.inference_mode()
def score(network: nn.Sequential, recipe: Recipe, held_out: Examples) -> dict[str, float]:
    network.eval()  # dropout off; batch norm uses its running statistics
    body = network[:-1] if recipe.ends_in_softmax else network
    logits = torch.cat([body(pixels / 255) for pixels in held_out.pixels.split(250)])  # [N, 10]
    outputs = network[-1](logits) if recipe.ends_in_softmax else logits
    return {
        f"{recipe.held_out}_loss": build_loss(recipe)(outputs, held_out.labels).item(),
        f"{recipe.held_out}_cross_entropy": F.cross_entropy(logits, held_out.labels).item(),
        f"{recipe.held_out}_accuracy": (logits.argmax(1) == held_out.labels).sum().item() / len(held_out.labels),
    }
