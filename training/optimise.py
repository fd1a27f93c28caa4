"""From a recipe to its optimiser and learning-rate schedule."""

import math

from torch import nn, optim
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from core.recipe import Recipe


def build_optimiser(network: nn.Module, recipe: Recipe) -> optim.Optimizer:
    settings = recipe.optimiser
    decayed = [p for p in network.parameters() if settings.decay_biases or p.ndim > 1]
    spared = [p for p in network.parameters() if not settings.decay_biases and p.ndim == 1]
    groups = [
        {"params": parameters, "weight_decay": decay}
        for parameters, decay in ((decayed, settings.weight_decay), (spared, 0))
        if parameters
    ]
    if settings.type == "adam":
        return optim.Adam(groups, settings.lr, betas=(settings.momentum, 0.999))
    return optim.SGD(groups, settings.lr, settings.momentum, nesterov=settings.nesterov)


def build_schedule(optimiser: optim.Optimizer, recipe: Recipe, steps: int) -> LRScheduler:
    """Stepped after every batch."""
    match recipe.schedule.type:
        case "constant":
            return LambdaLR(optimiser, lambda step: 1)
        case "cosine":
            return LambdaLR(optimiser, lambda step: (1 + math.cos(math.pi * step / steps)) / 2)
        case "one_cycle":  # this also cycles the momentum between 0.95 and 0.85
            return OneCycleLR(optimiser, [group["lr"] for group in optimiser.param_groups], total_steps=steps)
