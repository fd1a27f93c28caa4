"""Which of the numbers in an ONNX graph were learned, and which node each belongs to."""

from collections.abc import Iterator

import onnx
from onnx import TensorProto

from core.recipes.layers import Shape

# By operator, the inputs that can hold learned numbers, where not all can. The rest are scales and statistics.
LEARNED_INPUTS = {
    "BatchNormalization": (1, 2),
    "ConvInteger": (1,),
    "MatMulInteger": (0, 1),
    "QLinearConv": (3, 8),
    "QLinearMatMul": (0, 3),
    "QLinearAdd": (0, 3),
    "QGemm": (3, 6),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear", "Resize", "Upsample", "Pad", "Reshape", "Slice"), (0,)),
    "Shape": (),
}
LEARNED_ATTRIBUTES = ("coefficients", "intercepts", "support_vectors")  # where scikit-learn's models keep theirs
CAN_LEARN_ONE_NUMBER = ("Conv", "Gemm", "BatchNormalization", "PRelu")  # elsewhere, a lone number is a constant
NEVER_LEARNED = (TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING)


class Parameters:
    def __init__(self, graph: onnx.GraphProto, flowing: set[str]) -> None:
        self._flowing = flowing
        self._makers = {name: node for node in graph.node for name in node.output}
        self._uncounted = {tensor.name: tensor for tensor in graph.initializer}
        self._uncounted |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}

    def _stored_behind(self, node: onnx.NodeProto) -> Iterator[TensorProto]:
        """The stored tensors that a node reads, also through a Reshape or the like. Each comes once only."""
        places = LEARNED_INPUTS.get(node.op_type, range(len(node.input)))
        for name in (node.input[place] for place in places if place < len(node.input)):
            if name in self._uncounted:
                yield self._uncounted.pop(name)
            elif name not in self._flowing and name in self._makers:
                yield from self._stored_behind(self._makers.pop(name))

    def of(self, node: onnx.NodeProto) -> tuple[Shape, ...]:
        """The shapes of what it has learned."""
        tensors = [
            tensor for tensor in self._stored_behind(node) if tensor.dims and tensor.data_type not in NEVER_LEARNED
        ]
        shapes = [
            tuple(tensor.dims) for tensor in tensors if max(tensor.dims) > 1 or node.op_type in CAN_LEARN_ONE_NUMBER
        ]
        return (*shapes, *((len(one.floats),) for one in node.attribute if one.name in LEARNED_ATTRIBUTES))
