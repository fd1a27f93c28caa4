"""Other people's ONNX files: put them into a form that onnxruntime runs, and note what is odd about them."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper, version_converter

from core.errors import LabError
from core.mnist import IMAGE_SHAPE
from core.models.feeding import Feeding

OLDEST_OPSET, CONVERTED_TO = 7, 9  # onnxruntime runs none before the first
CHANGES_NO_VALUE = ("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "Dropout")


def reads(node: onnx.NodeProto) -> Iterator[str]:
    """The tensors that a node needs, also from within its branches or its loop."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from reads(inner)


def _sort(graph: onnx.GraphProto) -> None:
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output}
    needs = {index: [makers[name] for name in reads(node) if name in makers] for index, node in enumerate(graph.node)}
    if any(maker > index for index, before in needs.items() for maker in before):
        nodes = [graph.node[index] for index in TopologicalSorter(needs).static_order()]
        graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))


def _without_zip_maps(graph: onnx.GraphProto) -> None:
    """scikit-learn's exporter turns the probabilities into a list of dicts."""
    for node in [node for node in graph.node if node.op_type == "ZipMap"]:
        for output in [output for output in graph.output if output.name in node.output]:
            output.CopyFrom(helper.make_tensor_value_info(node.input[0], onnx.TensorProto.FLOAT, None))
        graph.node.remove(node)


def load(path: Path) -> onnx.ModelProto:
    try:
        proto = onnx.load(path, "protobuf", load_external_data=False)
    except DecodeError:
        proto = onnx.ModelProto()
    if not proto.graph.node:
        raise LabError(f"{path.name} is not a readable ONNX model.")
    try:
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError):
        raise LabError(
            f"The weights of {path.name} are in a file of their own, which is not whole beside it."
        ) from None
    try:
        _sort(proto.graph)
    except CycleError:
        raise LabError(f"The graph of {path.name} goes round in a circle.") from None
    _without_zip_maps(proto.graph)
    opset = next((one.version for one in proto.opset_import if one.domain in ("", "ai.onnx")), OLDEST_OPSET)
    if opset < OLDEST_OPSET and any(not node.domain for node in proto.graph.node):
        try:
            return version_converter.convert_version(proto, CONVERTED_TO)
        except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
            cause = str(error).rpartition("failed: ")[2].strip()
            raise LabError(f"{path.name} has opset {opset}, which is too old to run or convert: {cause}") from None
    return proto


def softmaxes_in_a_row(proto: onnx.ModelProto) -> int:
    behind: Counter[str] = Counter()  # for each tensor of probabilities, the softmaxes just behind it
    for node in proto.graph.node:
        if node.op_type == "Softmax" or (node.op_type == "LogSoftmax" and behind[node.input[0]]):
            behind[node.output[0]] = behind[node.input[0]] + 1
        elif node.op_type in CHANGES_NO_VALUE:
            behind[node.output[0]] = behind[node.input[0]]
    return max(behind.values(), default=0)


def for_plain_images(proto: onnx.ModelProto, feeding: Feeding, output: str) -> bytes:
    """The model behind an input `image` of floats from 0 to 1, as our own files have, and with floats out."""
    graph, batch = proto.graph, feeding.batch or 1
    pixels = np.arange(batch * np.prod(IMAGE_SHAPE)).reshape(batch, *IMAGE_SHAPE)
    constants = {
        "mean": np.array(feeding.pixels.mean, np.float32),
        "std": np.array(feeding.pixels.std, np.float32),
        "flat": np.array([-1]),
        "places": feeding.laid_out(pixels),
    }
    graph.initializer.extend(numpy_helper.from_array(value, f"lab.{name}") for name, value in constants.items())
    element = helper.np_dtype_to_tensor_dtype(np.dtype(feeding.dtype))
    nodes = [
        helper.make_node("Sub", ["lab.image", "lab.mean"], ["lab.centred"]),
        helper.make_node("Div", ["lab.centred", "lab.std"], ["lab.scaled"]),
        helper.make_node("Reshape", ["lab.scaled", "lab.flat"], ["lab.row"]),
        helper.make_node("Gather", ["lab.row", "lab.places"], ["lab.laid_out"]),
        helper.make_node("Cast", ["lab.laid_out"], [feeding.name], to=element),
        *graph.node,
        helper.make_node("Cast", [output], ["lab.scores"], to=onnx.TensorProto.FLOAT),
    ]
    image = helper.make_tensor_value_info("lab.image", onnx.TensorProto.FLOAT, [batch, *IMAGE_SHAPE])
    scores = helper.make_tensor_value_info("lab.scores", onnx.TensorProto.FLOAT, None)
    graph.CopyFrom(helper.make_graph(nodes, graph.name, [image], [scores], graph.initializer))
    proto.ir_version = max(proto.ir_version, 4)  # before which each weight had to be an input too
    return proto.SerializeToString()
