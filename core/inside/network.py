"""An ONNX graph as a list of steps, each of which can be tapped for its output."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from core.inside.parameters import Parameters
from core.mnist import CLASSES, IMAGE_SHAPE, SIDE, Images
from core.models import foreign
from core.models.model import Model, Values, open_session
from core.recipes import layers
from core.recipes.recipe import Recipe

CONVS = ("Conv", "ConvInteger", "QLinearConv")
WINDOWED = (*CONVS, "MaxPool", "AveragePool")
DENSE = ("Gemm", "MatMul")
QUANTISED_DENSE = ("MatMulInteger", "QLinearMatMul", "QGemm", "LinearClassifier")
AVERAGING = ("GlobalAveragePool", "ReduceMean")
KINDS = {
    "MaxPool": "max_pool",
    "AveragePool": "avg_pool",
    "BatchNormalization": "batch_norm",
    "LogSoftmax": "log_softmax",
    "Reshape": "flatten",
    **dict.fromkeys(CONVS, "conv"),
    **dict.fromkeys(DENSE + QUANTISED_DENSE, "linear"),
    **dict.fromkeys(AVERAGING, "global_avg_pool"),
}


@dataclass(frozen=True, eq=False)
class GraphStep:
    name: str
    kind: str  # a recipe's layer type, or else the ONNX operator
    tensor: str
    source: str  # the tensor that it reads
    shape: layers.Shape
    operator: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    weights: tuple[Values, ...] = ()  # as the file has them: the filters or the matrix, then the bias
    parameter_shapes: tuple[layers.Shape, ...] = ()  # as they were trained
    field: int = 1  # the receptive field: the side of the square of pixels that one output depends on
    jump: int = 1  # pixels between neighbouring outputs

    @property
    def parameters(self) -> int:
        return sum(map(prod, self.parameter_shapes))

    @property
    def arithmetic(self) -> str:
        terms = " + ".join(map(layers.shape_text, self.parameter_shapes))
        return f"{terms} = {self.parameters:,}" if terms else "0"

    @property
    def is_conv(self) -> bool:
        return self.operator == "Conv" and bool(self.weights) and self.weights[0].ndim == 4

    @property
    def multiply_adds(self) -> int:
        if self.is_conv:
            return prod(self.shape) * self.weights[0][0].size
        if self.operator in CONVS and self.parameter_shapes:
            return prod(self.shape) * prod(self.parameter_shapes[0][1:])
        if self.kind == "linear" and self.parameter_shapes:
            return prod(self.parameter_shapes[0])
        return 0


def _one_image(batch: Values) -> Values:
    """The batch's first item, as [channels, side, side] or else flat."""
    values = (batch[0] if batch.ndim > 1 else batch).astype(np.float32)
    if values.ndim == 3 and values.shape[0] == values.shape[1] != values.shape[2]:  # channels last
        return values.transpose(2, 0, 1)
    return values if values.ndim == 3 and values.shape[1] == values.shape[2] else values.reshape(-1)


def _reach(step: GraphStep, before: GraphStep) -> tuple[int, int]:
    if step.operator in WINDOWED:
        kernel = step.weights[0].shape[-1] if step.is_conv else step.attributes.get("kernel_shape", [1])[-1]
        span = (kernel - 1) * step.attributes.get("dilations", [1])[-1]
        return before.field + span * before.jump, before.jump * step.attributes.get("strides", [1])[-1]
    return (max(before.field, SIDE), 1) if step.kind in ("linear", "global_avg_pool") else (before.field, before.jump)


def _main_output(node: onnx.NodeProto) -> str:
    """A classifier of scikit-learn's gives its label first, and a recurrent layer may leave its first out."""
    names = list(filter(None, node.output))
    return names[-1] if node.op_type.endswith("Classifier") else names[0]


class Network:
    def __init__(self, path: Path, model: Model, recipe: Recipe | None) -> None:
        self._model = model
        proto = foreign.load(path)
        graph = proto.graph
        flowing = {model.feeding.name}  # what depends on the image's pixels
        nodes = []
        for node in graph.node:
            if flowing.intersection(foreign.reads(node)) and node.op_type not in ("Shape", "Size"):
                flowing.update(node.output)
                nodes.append(node)
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._tapped = [_main_output(node) for node in nodes]
        # Weights that pass through a Reshape or a Cast on their way are tapped too, once.
        worked_out = {name for node in nodes for name in filter(None, node.input)} - flowing - stored.keys()
        untapped = {*self._tapped, *worked_out} - {output.name for output in graph.output}
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(untapped))
        self._session = open_session(proto.SerializeToString())
        blank = np.zeros((1, *IMAGE_SHAPE), np.float32)
        if names := sorted(worked_out):
            stored |= dict(zip(names, self._session.run(names, model.feeding.feed(blank)), strict=True))
        self.left_out: list[str] = []  # the operators of the nodes that have no step
        self.nodes = list(self._follow(nodes, stored, Parameters(graph, flowing), self.activations(blank)))
        self.steps = self._as_in(recipe) if recipe else self.nodes

    @property
    def parameters(self) -> int:
        return sum(step.parameters for step in self.steps)

    def gives_scores(self, step: GraphStep) -> bool:
        """Whether it has a number for each digit, and is not just a hidden layer that happens to be ten wide."""
        later = self.steps[self.steps.index(step) + 1 :]
        return step.shape == (CLASSES,) and not any(other.kind in ("linear", "conv") for other in later)

    def activations(self, image: Images) -> dict[str, Values]:
        """The values of each tensor, for a batch of one."""
        feeding = self._model.feeding
        feed = feeding.feed(image)
        tensors = feed | dict(zip(self._tapped, self._session.run(self._tapped, feed), strict=True))
        if not feeding.batch_axis:
            tensors[feeding.name] = tensors[feeding.name][None]
        return {
            name: _one_image(values)
            for name, values in tensors.items()
            if isinstance(values, np.ndarray) and values.ndim and values.size and values.dtype.kind in "fiub"
        }

    def _follow(
        self, nodes: list[onnx.NodeProto], constants: dict[str, Any], learned: Parameters, values: dict[str, Values]
    ) -> Iterator[GraphStep]:
        name = self._model.feeding.name
        first = GraphStep("input", "input", name, "", values[name].shape)
        steps, counts = {name: first}, Counter[str]()
        yield first
        for node in nodes:
            sources = [steps[name] for name in foreign.reads(node) if name in steps]
            before, tensor = max(sources, key=lambda step: step.field, default=first), _main_output(node)
            if any(attribute.g.node for attribute in node.attribute):
                self.left_out.append(f"the inside of {node.op_type}")
            if tensor not in values:
                self.left_out.append(node.op_type)
                continue
            kind = KINDS.get(node.op_type, node.op_type.lower())
            counts[kind] += 1
            given = [constants[name] for name in node.input if name in constants]
            step = GraphStep(
                f"{kind}{counts[kind]}",
                kind,
                tensor,
                before.tensor,
                values[tensor].shape,
                node.op_type,
                {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute},
                tuple(weight.astype(np.float32) for weight in given if weight.dtype.kind == "f"),
                learned.of(node),
            )
            reach, jump = _reach(step, before)
            steps[tensor] = replace(step, field=reach, jump=jump)
            yield steps[tensor]

    def _as_in(self, recipe: Recipe) -> list[GraphStep]:
        """A step for each of the recipe's layers. The file has a batch norm folded into the layer before it."""
        by_tensor, steps = {step.tensor: step for step in self.nodes}, self.nodes[:1]
        for stage, norm in layers.fold(recipe.stages):
            stages = [stage, norm] if norm else [stage]
            shapes = [shape for one in stages for shape in one.layer.parameter_shapes(one.input_shape)]
            name = " + ".join(one.name for one in stages)
            steps.append(replace(by_tensor[stage.name], name=name, kind=stage.layer.type, parameter_shapes=(*shapes,)))
        return steps


@lru_cache(maxsize=4)
def open_network(path: Path, model: Model, recipe: Recipe | None) -> Network:
    return Network(path, model, recipe)
