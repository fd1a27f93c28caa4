"""Muon (Keller Jordan and others, 2024): momentum, with each weight matrix's update made nearly orthogonal.

A gradient is dominated by a few directions. Evening out its singular values lets the rarer ones move as far,
which here reaches a given accuracy in a fraction of Adam's steps. torch.optim.Muon takes no conv filters, and
works in bf16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

from core.recipes.recipe import Optimiser
from training import fast
from training.fast.adam import QuickAdam

NEWTON_SCHULZ_STEPS = 3
A, B, C = 3.4445, -4.775, 2.0315  # Jordan's coefficients, which raise small singular values fastest


def decay_groups(parameters: list[Any], settings: Optimiser) -> list[dict[str, Any]]:
    """The parameters that weight decay applies to, and those that it spares."""
    decayed = [p for p in parameters if settings.decay_biases or p.ndim > 1]
    spared = [p for p in parameters if not settings.decay_biases and p.ndim == 1]
    groups = ((decayed, settings.weight_decay), (spared, 0))
    return [{"params": members, "weight_decay": decay} for members, decay in groups if members]


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push the singular values towards 1, by repeating x -> Ax + Bx^3 + Cx^5 on them."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=B, alpha=C)  # B * gram + C * gram @ gram
        matrix = torch.addmm(matrix, polynomial, matrix, beta=A)  # A * matrix + polynomial @ matrix
    return matrix


def _as_matrix(weight: Tensor) -> Tensor:
    """A row per filter, as a view. The order of the columns makes no difference, so it follows the memory."""
    return (weight if weight.is_contiguous() else weight.permute(0, 2, 3, 1)).view(len(weight), -1)


class Muon(QuickAdam):
    """Muon for the hidden weight matrices; Adam for the last one, the biases and batch norm."""

    def __init__(self, parameters: list[Any], settings: Optimiser) -> None:
        hidden = [p for p in parameters if p.ndim > 1][:-1]
        rest = [p for p in parameters if not any(p is matrix for matrix in hidden)]
        # The first group is empty for Adam. It is there so that a schedule moves Muon's rate as well.
        groups = [{"params": [], "lr": settings.lr}, *decay_groups(rest, settings)]
        super().__init__(groups, settings.adam_lr, betas=(0.8, 0.99), fused=fast.is_on())
        self._settings = settings
        self._velocities = {weight: torch.zeros_like(_as_matrix(weight)) for weight in hidden}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        super().step()
        momentum = self._settings.momentum
        for weight, velocity in self._velocities.items():
            gradient, matrix = _as_matrix(weight.grad), _as_matrix(weight)
            torch.add(gradient, velocity, alpha=momentum, out=velocity)
            update = gradient.add(velocity, alpha=momentum) if self._settings.nesterov else velocity
            # Batch norm ignores the weights' scale, so fix it: the rate then means the same at every step.
            matrix.mul_(len(matrix) ** 0.5 / (matrix.norm() + 1e-12))
            matrix.sub_(orthogonalise(update), alpha=self.param_groups[0]["lr"])

    def zero_grad(self, set_to_none: bool = True) -> None:
        super().zero_grad()
        for weight in self._velocities:
            weight.grad = None
