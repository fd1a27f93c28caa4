"""Read autograd's graph, which says what a forward pass really did, however it was written."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from torch import Tensor

Node = Any
RESHAPES = {"View", "UnsafeView", "Reshape", "ReshapeAlias", "Squeeze", "Unsqueeze", "Clone", "ToCopy", "Alias"}
PRODUCTS, NORMS = {"Addmm", "Mm"}, {"NativeBatchNorm", "CudnnBatchNorm"}
ACTIVATIONS = {
    "Relu": "result",
    "Sigmoid": "result",
    "Tanh": "result",
    "Gelu": "self",
    "Silu": "self",
}  # and what is saved


def kind(node: Node) -> str:
    """Such as Relu, for a ReluBackward0."""
    return re.sub(r"Backward\d*$", "", type(node).__name__)


def inputs(node: Node) -> list[Node]:
    return [earlier for earlier, _ in node.next_functions if earlier is not None]


def _is_dropout(node: Node) -> bool:
    if kind(node) != "Mul":
        return kind(node) == "NativeDropout"
    mask = getattr(node, "_saved_other", None)  # on a CPU, dropout is a product with a mask
    return len(inputs(node)) == 1 and isinstance(mask, Tensor) and mask.ndim > 1 and len(mask.unique()) <= 2


def leaf(node: Node) -> Tensor | None:
    """The tensor that a node stands for, if it is a weight as it is, transposed or cast."""
    while kind(node) in ("T", "Transpose", "Permute", "ToCopy", "Expand"):
        node = inputs(node)[0]
    return getattr(node, "variable", None)


def data_input(node: Node) -> Node | None:
    return next((earlier for earlier in inputs(node) if leaf(earlier) is None), None)


def path(node: Node | None) -> Iterator[Node]:
    """From a node back towards the network's input, without the reshapes and the dropout."""
    while node is not None:
        if kind(node) not in RESHAPES and not _is_dropout(node):
            yield node
        node = data_input(node)


def _own_weight(node: Node) -> Tensor | None:
    leaves = (leaf(earlier) for earlier in inputs(node))
    return next((tensor for tensor in leaves if tensor is not None and tensor.ndim > 1), None)


def _layer_behind(node: Node) -> Node | None:
    """The step before this one, past any bias and batch norm."""

    def is_affine(one: Node) -> bool:
        others = [leaf(earlier) for earlier in inputs(one) if earlier is not data_input(one)]
        is_bias = kind(one) == "Add" and len(others) == 1 and others[0] is not None and others[0].squeeze().ndim <= 1
        return is_bias or kind(one) in NORMS

    return next((one for one in path(data_input(node)) if not is_affine(one)), None)


class Graph:
    def __init__(self, losses: list[Tensor]) -> None:
        self._readers: Counter[Node] = Counter(loss.grad_fn for loss in losses if loss.grad_fn)
        waiting = list(self._readers)
        first_use: dict[Node, int] = {}
        while waiting:
            node = waiting.pop()
            for earlier in inputs(node):
                if not self._readers[earlier]:
                    waiting.append(earlier)
                self._readers[earlier] += 1
                if hasattr(earlier, "variable"):
                    first_use[earlier] = min(node._sequence_nr(), first_use.get(earlier, node._sequence_nr()))
        self.leaves: list[Tensor] = [node.variable for node in sorted(first_use, key=first_use.__getitem__)]

    def activations(self) -> Iterator[tuple[Tensor, str, Tensor]]:
        """For each that follows a layer with weights: those, its name, and what it gave or, if alike, got."""
        for node in self._readers:
            if kind(node) in ACTIVATIONS and (layer := _layer_behind(node)) is not None:
                if "Pool" in kind(layer):
                    layer = _layer_behind(layer)
                values = getattr(node, f"_saved_{ACTIVATIONS[kind(node)]}")
                if layer is not None and (weight := _own_weight(layer)) is not None and values.ndim in (2, 4):
                    yield weight, kind(node).lower(), values.detach()

    def stacked_products(self) -> Iterator[tuple[Tensor, Tensor, Node]]:
        """The two weights and the later node, wherever one product with weights feeds another and nothing else."""
        for node in self._readers:
            first = _layer_behind(node) if kind(node) in PRODUCTS else None
            if first is None or kind(first) not in PRODUCTS:
                continue
            between, weights = data_input(node), (_own_weight(first), _own_weight(node))
            while between is not first and self._readers[between] == 1:
                between = data_input(between)
            if self._readers[between] == 1 and weights[0] is not None and weights[1] is not None:
                yield weights[0], weights[1], node
