"""Digit models as other people's tools write them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from core import mnist
from core.models import model


def rewrapped(path, shape, last=None, scores=10):
    """`classic-fixed` behind another input shape, with logits out, or `last` applied to them."""
    proto = onnx.load(model.locate("classic-fixed"))
    graph, proto.producer_name = proto.graph, "elsewhere"
    graph.initializer.append(numpy_helper.from_array(np.array([-1, 1, 28, 28]), "as_image"))
    graph.node.insert(0, helper.make_node("Reshape", ["pixels", "as_image"], ["image"]))
    graph.node[-1].CopyFrom(helper.make_node(last or "Identity", ["linear2" if scores == 10 else "linear1"], ["out"]))
    del graph.input[:], graph.output[:]
    graph.input.append(helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, shape))
    graph.output.append(helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, [shape[0], scores]))
    onnx.save(proto, path)
    return path


def linear_model(path, shape=("N", 784), pixels=(0, 1), element=TensorProto.FLOAT, ending=(), opset=17, batch=-1):
    """A least-squares classifier of pixels on that scale, whose matrix is stored behind a Reshape."""
    train, (mean, std) = mnist.load("train").part(slice(5000)), pixels
    inputs = np.hstack([train.images().reshape(-1, 784), np.ones((5000, 1))])
    fitted = 10 * np.linalg.solve(inputs.T @ inputs + 10 * np.eye(785), inputs.T @ np.eye(10)[train.labels])
    channels = 3 if 3 in shape else 1
    matrix, bias = np.tile(fitted[:-1] * std / channels, (channels, 1)), fitted[-1] + mean * fitted[:-1].sum(0)
    dtype = helper.tensor_dtype_to_np_dtype(element)
    stored = {
        "w": matrix.ravel().astype(dtype),
        "b": bias.astype(dtype),
        "wide": [-1, 10],
        "flat": [batch, len(matrix)],
    }
    nodes = [
        helper.make_node("Reshape", ["x", "flat"], ["row"]),
        helper.make_node("Reshape", ["w", "wide"], ["matrix"]),
        helper.make_node("MatMul", ["row", "matrix"], ["product"]),
        helper.make_node("Add", ["product", "b"], ["0"], **({"broadcast": 1} if opset < 7 else {})),
        *(helper.make_node(operator, [str(n)], [str(n + 1)]) for n, operator in enumerate(ending)),
    ]
    graph = helper.make_graph(
        nodes[::-1],  # out of order
        "theirs",
        [helper.make_tensor_value_info("x", element, shape)],
        [helper.make_tensor_value_info(str(len(ending)), element, [shape[0], 10])],
        [onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in stored.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path)
    return path
