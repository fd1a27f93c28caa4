"""Write a trained network as one ONNX file.

The graph is built a layer at a time instead of traced by torch.onnx.export. That takes milliseconds instead
of seconds, cannot capture train mode or a local path, and names each tensor after its layer.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from core.mnist import CLASSES, IMAGE_SHAPE
from core.models.model import PRODUCER, UNSURE_KEY
from core.recipes import layers
from core.recipes.recipe import Recipe
from core.runs.record import Calibration

OPSET, IR_VERSION = 20, 9
ONE_NODE = {
    "relu": "Relu",
    "gelu": "Gelu",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "flatten": "Flatten",
    "softmax": "Softmax",
    "log_softmax": "LogSoftmax",
    "dropout": "Identity",
    "dropout2d": "Identity",
}


class Graph:
    def __init__(self, compact: bool) -> None:
        self._compact = compact
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def add(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, name: str, value: Any) -> str:
        values = np.asarray(value, np.float32)
        if self._compact and values.ndim > 1 and np.abs(values).max() < np.finfo(np.float16).max:
            self.weights.append(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            return self.add("Cast", [f"{name}.half"], name, to=onnx.TensorProto.FLOAT)
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def state(self, name: str, module: nn.Module, *keys: str) -> list[str]:
        state = module.state_dict()
        return [self.constant(f"{name}.{key}", state[key].cpu().numpy()) for key in keys if key in state]

    def add_layer(self, layer: layers.Layer, module: nn.Module, inputs: list[str], name: str) -> None:
        """`inputs` names the input of each layer so far, this one included."""
        source = inputs[-1]
        match layer:
            case layers.Normalise():
                centred = self.add("Sub", [source, self.constant(f"{name}.mean", layer.mean)], f"{name}.centred")
                self.add("Div", [centred, self.constant(f"{name}.std", layer.std)], name)
            case layers.Conv() | layers.Edges():
                operands = [source, *self.state(name, module, "weight", "bias")]
                self.add(
                    "Conv",
                    operands,
                    name,
                    strides=[layer.stride] * 2,
                    pads=[layer.padding] * 4,
                    group=layer.groups,
                )
            case layers.Linear():
                self.add("Gemm", [source, *self.state(name, module, "weight", "bias")], name, transB=1)
            case layers.BatchNorm():
                state = self.state(name, module, "weight", "bias", "running_mean", "running_var")
                self.add("BatchNormalization", [source, *state], name)
            case layers.Pool():
                operator = "MaxPool" if layer.type == "max_pool" else "AveragePool"
                self.add(operator, [source], name, kernel_shape=[layer.kernel] * 2, strides=[layer.kernel] * 2)
            case layers.GlobalAvgPool():
                self.add("Flatten", [self.add("GlobalAveragePool", [source], f"{name}.mean")], name)
            case layers.Skip():
                self.add("Add", [source, inputs[-1 - layer.over]], name)
            case layers.Activation(type="silu"):
                self.add("Mul", [source, self.add("Sigmoid", [source], f"{name}.gate")], name)
            case _:
                self.add(ONE_NODE[layer.type], [source], name)


def _fold(module: nn.Module, norm: Any) -> nn.Module:
    """In eval mode batch norm is a fixed scale and shift, which the weights before it can absorb."""
    return fuse_linear_bn_eval(module, norm) if isinstance(module, nn.Linear) else fuse_conv_bn_eval(module, norm)  # type: ignore[type-var]


def _described(name: str, shape: layers.Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *shape])


def export(
    network: nn.Sequential, recipe: Recipe, calibration: Calibration | None = None, compact: bool = False
) -> bytes:
    """A compact file keeps its weights in 16 bits."""
    modules = dict(network.eval().named_children())
    graph, maps, flowing = Graph(compact), [], ["image"]
    for stage, norm in layers.fold(recipe.stages):
        module = _fold(modules[stage.name], modules[norm.name]) if norm else modules[stage.name]
        graph.add_layer(stage.layer, module, flowing, stage.name)
        if stage.layer.show or (norm and norm.layer.show):
            maps.append(_described(stage.name, stage.output_shape))
        flowing += [stage.name] * (2 if norm else 1)
    scores = flowing[-2 if recipe.ends_in_softmax else -1]
    if calibration:
        scores = graph.add("Mul", [scores, graph.constant("sharpness", calibration.sharpness)], "calibrated")
    is_done = recipe.layers[-1].type == "softmax" and not calibration
    graph.add("Identity" if is_done else "Softmax", [scores if calibration else flowing[-1]], "probs")

    inputs, outputs = [_described("image", IMAGE_SHAPE)], [_described("probs", (CLASSES,)), *maps]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "digits", inputs, outputs, graph.weights),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name=PRODUCER,
    )
    if calibration:
        helper.set_model_props(model, {UNSURE_KEY: str(calibration.unsure_below)})
    return model.SerializeToString()
