"""The recorder: how each layer of any PyTorch network fares in a step. It only reads the tensors."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor, nn

from core.runs.moments import Health, Moment, Opening

RECTIFIERS, SQUASHERS = ("relu", "gelu", "silu"), {"sigmoid": (0, 1), "tanh": (-1, 1)}
SATURATED_WITHIN, SATURATED_FOR = 0.01, 0.95  # of the range from either end, and of the inputs
IDENTICAL_WITHIN = 1e-4


def weighted_layers(network: nn.Module) -> dict[str, list[Tensor]]:
    """The trainable matrices and filters of each module that has any."""
    found = {
        name or type(module).__name__: [p for p in module.parameters(recurse=False) if p.requires_grad and p.ndim > 1]
        for name, module in network.named_modules()
    }
    return {name: list(weights) for name, weights in found.items() if weights}


def _length(tensors: Iterable[Tensor]) -> Tensor:
    return torch.stack([torch.linalg.vector_norm(tensor, dtype=torch.float32) for tensor in tensors]).norm()


def _has_identical_units(weight: Tensor) -> bool:
    # The first and the last settle it for nearly every layer.
    def alike(others: Tensor) -> bool:
        return bool((others - weight[0]).abs().max() <= IDENTICAL_WITHIN * weight[0].abs().max())

    return len(weight) > 1 and alike(weight[-1]) and alike(weight)


class Recorder:
    """For a step that is to be a moment, call `note_weights` before the update, `note_gradients` after the backward
    pass, `note_units` for any activations, and then `write`."""

    def __init__(self, folder: Path, layers: Mapping[str, Sequence[Tensor]], **opening: Any) -> None:
        self._folder, self.layers = folder, layers
        self._before: dict[str, list[Tensor]] = {}
        self._gradients: dict[str, float] = {}
        self._working: dict[str, Tensor] = {}  # for each unit of a layer: has it shown that it is not stuck?
        Opening(layers=list(layers), **opening).append_to(folder)

    @torch.no_grad()
    def note_weights(self) -> None:
        self._before = {name: [weight.clone() for weight in weights] for name, weights in self.layers.items()}

    @torch.no_grad()
    def note_gradients(self) -> None:
        for name, weights in self.layers.items():
            gradients = [weight.grad.to_dense() for weight in weights if weight.grad is not None]
            self._gradients[name] = float(_length(gradients)) if gradients else 0

    @torch.no_grad()
    def note_units(self, layer: str, activation: str, outputs: Tensor) -> None:
        """`outputs` are [N, units, ...], from the activation that follows the layer."""
        others = [axis for axis in range(outputs.ndim) if axis != 1]
        if activation in RECTIFIERS:
            # In two stages, and in the memory's order, which is much quicker for few channels.
            working = outputs.movedim(1, -1).flatten(1).amax(0).view(-1, outputs.shape[1]).amax(0) > 0
        else:
            low, high = SQUASHERS[activation]
            at_an_end = (outputs - (low + high) / 2).abs() > (0.5 - SATURATED_WITHIN) * (high - low)
            working = at_an_end.float().mean(others) < SATURATED_FOR
        earlier = self._working.get(layer)
        self._working[layer] = working | earlier if earlier is not None and earlier.shape == working.shape else working

    def _health(self, name: str) -> Health:
        weights, before, working = self.layers[name], self._before[name], self._working.get(name)
        size, moved = float(_length(before)), float(_length(map(torch.sub, weights, before)))
        return Health(
            gradient=float(f"{self._gradients[name]:.4g}"),
            update=float(f"{moved / (size or moved or 1):.4g}"),
            stuck=None if working is None else round(1 - float(working.float().mean()), 3),
            identical=_has_identical_units(weights[0]),
        )

    @torch.no_grad()
    def write(self, step: int, **seen: Any) -> None:
        with suppress(ValidationError):  # a number is no longer finite, which the loss will show
            health = [self._health(name) for name in self.layers] if self._gradients else []
            Moment(step=step, health=health, **seen).append_to(self._folder)
        self._before, self._gradients, self._working = {}, {}, {}
