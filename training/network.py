"""From a recipe's layers to PyTorch modules."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.mnist import NOT_A_DIGIT
from core.recipes import layers
from core.recipes.recipe import Recipe

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}
INITIALISERS: dict[str, Callable[[Tensor], Tensor]] = {
    "he": partial(nn.init.kaiming_normal_, nonlinearity="relu"),
    "zeros": nn.init.zeros_,
}


class Normalise(nn.Module):
    def __init__(self, mean: float, std: float) -> None:
        super().__init__()
        self.mean, self.std = mean, std

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


class GlobalAvgPool(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))  # [N, C, H, W] -> [N, C]


class Skip(nn.Module):
    def __init__(self, over: int) -> None:
        super().__init__()
        self.over = over

    def forward(self, values: Tensor, earlier: Tensor) -> Tensor:
        return values + earlier


class SequentialWithSkips(nn.Sequential):
    def forward(self, values: Tensor) -> Tensor:
        inputs = []  # of each layer so far
        for layer in self:
            inputs.append(values)
            values = layer(values, inputs[-1 - layer.over]) if isinstance(layer, Skip) else layer(values)
        return values


def edge_filters(size: int) -> Tensor:
    """Derivatives of a Gaussian, which is roughly what a first conv learns anyway. [16, 1, size, size]"""
    offsets = torch.arange(size) - (size - 1) / 2
    y, x = torch.meshgrid(offsets, offsets, indexing="ij")
    bell = torch.exp(-(x * x + y * y) / 2)
    angles = torch.arange(8).view(8, 1, 1) * torch.pi / 4
    across = x * angles.cos() + y * angles.sin()  # [8, size, size]
    edges = across * bell  # dark to light, in eight directions
    lines = (1 - across[:4] ** 2) * bell  # a light line, in four
    lines -= bell * lines.sum((1, 2), keepdim=True) / bell.sum()  # so that an even area gives nothing
    filters = torch.cat([edges, lines, -lines])
    return (filters / filters.norm(dim=(1, 2), keepdim=True)).unsqueeze(1)


def build_layer(stage: layers.Stage) -> nn.Module:
    inputs = stage.input_shape[0]  # channels, or features once flat
    match layer := stage.layer:
        case layers.Normalise():
            return Normalise(layer.mean, layer.std)
        case layers.Conv():
            return nn.Conv2d(
                inputs, layer.channels, layer.kernel, layer.stride, layer.padding, 1, layer.groups, layer.bias
            )
        case layers.Edges():
            edges = nn.Conv2d(1, layer.channels, layer.kernel, padding=layer.padding, bias=False)
            edges.weight = nn.Parameter(edge_filters(layer.kernel), requires_grad=False)
            return edges
        case layers.Linear():
            return nn.Linear(inputs, layer.features, layer.bias)
        case layers.BatchNorm():
            norm = nn.BatchNorm2d if len(stage.input_shape) == 3 else nn.BatchNorm1d
            return norm(inputs, momentum=layer.momentum)
        case layers.Pool():
            return nn.MaxPool2d(layer.kernel) if layer.type == "max_pool" else nn.AvgPool2d(layer.kernel)
        case layers.GlobalAvgPool():
            return GlobalAvgPool()
        case layers.Flatten():
            return nn.Flatten()
        case layers.Dropout():
            return nn.Dropout(layer.rate) if layer.type == "dropout" else nn.Dropout2d(layer.rate)
        case layers.Activation():
            return ACTIVATIONS[layer.type]()
        case layers.Skip():
            return Skip(layer.over)
        case layers.Softmax():
            return nn.Softmax(dim=1) if layer.type == "softmax" else nn.LogSoftmax(dim=1)


def build_network(recipe: Recipe) -> nn.Sequential:
    container = SequentialWithSkips if layers.skipped_from(recipe.layers) else nn.Sequential
    network = container(OrderedDict((stage.name, build_layer(stage)) for stage in recipe.stages))
    if initialise := INITIALISERS.get(recipe.init):
        for module in network:
            if isinstance(module, nn.Conv2d | nn.Linear) and module.weight.requires_grad:
                initialise(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
    return network


def build_loss(recipe: Recipe, scribbles: bool = False) -> Callable[[Tensor, Tensor], Tensor]:
    smoothing = recipe.loss.label_smoothing
    if not scribbles:
        # CrossEntropyLoss applies a softmax of its own, so a network that ends in one gets two: see Loss floor.
        return nn.NLLLoss() if recipe.loss.type == "nll" else nn.CrossEntropyLoss(label_smoothing=smoothing)

    def loss(outputs: Tensor, labels: Tensor) -> Tensor:
        log_probs = outputs.log_softmax(1) if recipe.loss.type == "cross_entropy" else outputs
        on_the_label = F.nll_loss(log_probs, labels, ignore_index=NOT_A_DIGIT, reduction="none")
        # The share of the target that is spread evenly over all ten: all of it, for what is not a digit.
        spread = torch.where(labels == NOT_A_DIGIT, 1, smoothing)
        return ((1 - smoothing) * on_the_label - spread * log_probs.mean(1)).mean()

    return loss
