"""An ONNX graph as a list of steps, each of which can be tapped for its output."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from core.mnist import IMAGE_SHAPE, SIDE, Images
from core.models.model import Model, Values, open_session
from core.recipes import layers
from core.recipes.recipe import Recipe

WINDOWED = ("Conv", "MaxPool", "AveragePool")
DENSE = ("Gemm", "MatMul")
AVERAGING = ("GlobalAveragePool", "ReduceMean")
KINDS = {"Conv": "conv", "Gemm": "linear", "MatMul": "linear", "MaxPool": "max_pool", "AveragePool": "avg_pool"}
KINDS |= {"BatchNormalization": "batch_norm", "LogSoftmax": "log_softmax", "Reshape": "flatten"}
KINDS |= dict.fromkeys(AVERAGING, "global_avg_pool")


@dataclass(frozen=True)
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
        return self.weights[0].size if self.operator in DENSE and self.weights else 0


def _one_image(batch: Values) -> Values:
    """The batch's first item, as [channels, side, side] or else flat."""
    values = batch[0]
    if values.ndim == 3 and values.shape[0] == values.shape[1] != values.shape[2]:  # channels last
        return values.transpose(2, 0, 1)
    return values if values.ndim == 3 and values.shape[1] == values.shape[2] else values.reshape(-1)


def _reach(step: GraphStep, before: GraphStep) -> tuple[int, int]:
    if step.operator in WINDOWED:
        kernel = step.weights[0].shape[-1] if step.is_conv else step.attributes.get("kernel_shape", [1])[-1]
        span = (kernel - 1) * step.attributes.get("dilations", [1])[-1]
        return before.field + span * before.jump, before.jump * step.attributes.get("strides", [1])[-1]
    return (max(before.field, SIDE), 1) if step.operator in DENSE + AVERAGING else (before.field, before.jump)


class Network:
    def __init__(self, path: Path, model: Model, recipe: Recipe | None) -> None:
        self._model = model
        proto = onnx.load(path)
        graph = proto.graph
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        flowing = {model.input_name}  # what depends on the image
        nodes = []
        for node in graph.node:
            if node.op_type == "Cast" and node.input[0] in constants:  # the weights of a moment, kept in 16 bits
                constants[node.output[0]] = constants[node.input[0]].astype(np.float32)
            if flowing.intersection(node.input) and node.op_type != "Shape":
                flowing.update(node.output)
                nodes.append(node)
        already = {output.name for output in graph.output}
        graph.output.extend(onnx.ValueInfoProto(name=n.output[0]) for n in nodes if n.output[0] not in already)
        self._session = open_session(proto.SerializeToString())
        self.nodes = list(self._follow(nodes, constants))  # a step for every node
        self.steps = self._as_in(recipe) if recipe else self.nodes

    def activations(self, image: Images) -> dict[str, Values]:
        """The values of each tensor, for a batch of one."""
        feed = self._model.feed(image)
        names = [output.name for output in self._session.get_outputs()]
        tensors = feed | dict(zip(names, self._session.run(None, feed), strict=True))
        return {
            name: _one_image(values)
            for name, values in tensors.items()
            if isinstance(values, np.ndarray) and values.ndim > 1 and values.size and values.dtype.kind == "f"
        }

    def _follow(self, nodes: list[onnx.NodeProto], constants: dict[str, Any]) -> Iterator[GraphStep]:
        shapes = {
            name: values.shape for name, values in self.activations(np.zeros((1, *IMAGE_SHAPE), np.float32)).items()
        }
        name = self._model.input_name
        steps = {name: GraphStep("input", "input", name, "", shapes[name])}
        yield steps[name]
        counts: dict[str, int] = {}
        for node in nodes:
            sources = [steps[name] for name in node.input if name in steps]
            if node.output[0] not in shapes or not sources:
                continue
            before, kind = max(sources, key=lambda step: step.field), KINDS.get(node.op_type, node.op_type.lower())
            counts[kind] = counts.get(kind, 0) + 1
            weights = tuple(constants[n] for n in node.input if n in constants and constants[n].dtype.kind == "f")
            learned = weights[:2] if kind == "batch_norm" else weights  # not its running statistics
            step = GraphStep(
                f"{kind}{counts[kind]}",
                kind,
                node.output[0],
                before.tensor,
                shapes[node.output[0]],
                node.op_type,
                {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute},
                weights,
                tuple(weight.shape for weight in learned if weight.size > 1),
            )
            reach, jump = _reach(step, before)
            steps[step.tensor] = replace(step, field=reach, jump=jump)
            yield steps[step.tensor]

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
