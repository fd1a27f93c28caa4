"""Digit models as other people's tools write them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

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
