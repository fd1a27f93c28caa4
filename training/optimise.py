"""From a recipe to its optimiser and learning-rate schedule."""

import math

from torch import nn, optim
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from core.recipes.recipe import Recipe
from training import fast
from training.fast.adam import QuickAdam
from training.fast.muon import Muon, decay_groups


def build_optimiser(network: nn.Module, recipe: Recipe) -> optim.Optimizer:
    settings = recipe.optimiser
    parameters = [p for p in network.parameters() if p.requires_grad]
    if settings.type == "muon":
        return Muon(parameters, settings)
    groups = decay_groups(parameters, settings)
    fused = fast.is_on()  # one pass over each tensor instead of one per arithmetic step
    if settings.type == "sgd":
        return optim.SGD(groups, settings.lr, settings.momentum, nesterov=settings.nesterov, fused=fused)
    is_adamw = settings.type == "adamw"  # which shrinks the weights themselves
    return QuickAdam(groups, settings.lr, (settings.momentum, 0.999), fused=fused, decoupled_weight_decay=is_adamw)


def build_schedule(optimiser: optim.Optimizer, recipe: Recipe, steps: int) -> LRScheduler:
    """The schedule, to be stepped after every batch."""
    match recipe.schedule.type:
        case "constant":
            return LambdaLR(optimiser, lambda step: 1)
        case "cosine":
            return LambdaLR(optimiser, lambda step: (1 + math.cos(math.pi * step / steps)) / 2)
        case "trapezoid":
            rising = max(recipe.schedule.warm_until * steps, 1)
            falling = (1 - recipe.schedule.hold_until) * steps
            return LambdaLR(optimiser, lambda step: min((step + 1) / rising, 1, (steps - step) / falling))
        case "one_cycle":  # this also cycles the momentum between 0.95 and 0.85
            peaks = [group["lr"] for group in optimiser.param_groups]
            return OneCycleLR(optimiser, peaks, total_steps=steps)
