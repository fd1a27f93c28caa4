"""Where one number, or one answer, came from."""

from typing import NamedTuple

import numpy as np

from core.inside.network import AVERAGING, DENSE, GraphStep, Network
from core.mnist import CLASSES, SIDE, Images
from core.models.model import Model, Values

PATCH, STRIDE = 6, 2  # of the square that hides the ink, in pixels
CHANGES_NO_SCORE = ("Flatten", "Reshape", "Squeeze", "Identity", "Dropout", "Softmax", "LogSoftmax")


class Cell(NamedTuple):
    """One output of a conv: patch and kernel are [channels read, height, width]."""

    patch: Values
    kernel: Values
    bias: float
    first_channel: int  # of the input; a grouped conv reads only some
    top: int  # of the patch in the input; negative in the padding
    left: int

    @property
    def products(self) -> Values:
        return self.patch * self.kernel

    @property
    def total(self) -> float:
        return float(self.products.sum(dtype=np.float64) + self.bias)


def conv_cell(step: GraphStep, source: Values, channel: int, row: int, column: int) -> Cell:
    filters, *bias = step.weights
    source = source if source.ndim == 3 else source.reshape(-1, 1, 1)
    reads = filters.shape[1]
    first = channel // (len(filters) // step.attributes.get("group", 1)) * reads
    places = []
    for axis, position in enumerate((row, column)):
        stride, dilation = (step.attributes.get(name, [1, 1])[axis] for name in ("strides", "dilations"))
        offsets = np.arange(filters.shape[2 + axis]) * dilation
        overhang = max((step.shape[1] - 1) * stride + offsets[-1] + 1 - source.shape[1], 0)
        automatic = {b"SAME_UPPER": overhang // 2, b"SAME_LOWER": (overhang + 1) // 2}
        padding = automatic.get(step.attributes.get("auto_pad", b""), step.attributes.get("pads", [0, 0])[axis])
        places.append(position * stride - padding + offsets)
    # A border of zeros stands for padding of any width.
    rows, columns = ((place + 1).clip(0, source.shape[1] + 1) for place in places)
    patch = np.pad(source[first : first + reads], ((0, 0), (1, 1), (1, 1)))[:, rows][:, :, columns]
    top, left = (int(place[0]) for place in places)
    return Cell(patch, filters[channel], float(bias[0][channel]) if bias else 0, first, top, left)


def log_odds(probs: Values, digit: int) -> Values:
    """Unlike the probability, these still move when a model is all but certain. [N, 10] -> [N]"""
    tiny = np.finfo(np.float32).smallest_subnormal
    return np.log(probs[:, digit] + tiny) - np.log(np.delete(probs, digit, 1).sum(1) + tiny)


def occlusion(model: Model, image: Images, digit: int) -> Values:
    """How far the digit's log-odds fall when the square around each place is blacked out. [14, 14]"""
    count, margin = SIDE // STRIDE, (PATCH - STRIDE) // 2
    hidden = np.tile(image, (count, count, 1, 1, 1))
    for row, column in np.ndindex(count, count):
        rows, columns = (slice(max(at * STRIDE - margin, 0), (at + 1) * STRIDE + margin) for at in (row, column))
        hidden[row, column, 0, rows, columns] = 0
    changed = (hidden != image[0]).any((2, 3, 4))  # most squares hold no ink
    odds = log_odds(model.probs(np.concatenate([image, hidden[changed]])), digit)
    falls = np.zeros((count, count), np.float32)
    falls[changed] = odds[0] - odds[1:]
    return falls


def class_maps(network: Network, activations: dict[str, Values]) -> Values | None:
    """A map for each digit whose mean is its score, if the network ends in a global average. [10, side, side]"""
    steps = [step for step in network.nodes if step.operator not in CHANGES_NO_SCORE]
    sharpness = steps.pop().weights[0] if steps[-1].tensor == "calibrated" else 1
    dense = steps.pop() if steps[-1].operator in DENSE else None
    if not steps or steps[-1].operator not in AVERAGING or (maps := activations[steps[-1].source]).ndim != 3:
        return None
    if dense and dense.weights:
        matrix, *bias = dense.weights
        maps = np.tensordot(matrix if dense.attributes.get("transB") else matrix.T, maps, 1)
        maps += bias[0].reshape(-1, 1, 1) if bias else 0
    return maps * sharpness if len(maps) == CLASSES else None
