"""Export a script's model, if it reads MNIST's digits, with the scaling of the pixels that was seen in training."""

import copy
import io
import math
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from core.errors import LabError
from core.mnist import CLASSES, IMAGE_SHAPE, PIXELS, SIDE
from core.models import scaling
from core.models.model import PIXELS_KEY, Model

WORSE_THAN_IN_TRAINING = 0.25  # of the accuracy, beyond which its data cannot have been MNIST


class FromPlainImages(nn.Module):
    def __init__(self, model: nn.Module, layout: tuple[int, ...], paper: float, ink: float) -> None:
        super().__init__()
        self.model, self.layout, self.paper, self.ink = model, layout, paper, ink

    def forward(self, images: Tensor) -> Tensor:
        scaled = images if (self.paper, self.ink) == (0, 1) else images * (self.ink - self.paper) + self.paper
        inputs = scaled.expand(-1, math.prod(self.layout) // PIXELS, -1, -1).reshape(-1, *self.layout)
        outputs: Any = self.model(inputs)
        parts = (
            outputs.values()
            if isinstance(outputs, dict)
            else outputs
            if isinstance(outputs, tuple | list)
            else [outputs]
        )
        return next(part for part in parts if part.shape[-1] == CLASSES).reshape(-1, CLASSES)


def _traced(wrapped: nn.Module, batch: int) -> bytes:
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
        warnings.simplefilter("ignore")  # the newer exporter takes seconds, and another library
        file: Any = io.BytesIO()
        example, free = (torch.zeros(batch, *IMAGE_SHAPE),), {"image": {0: "N"}} if batch == 1 else None
        torch.onnx.export(wrapped, example, file, input_names=["image"], dynamic_axes=free, dynamo=False)
    proto = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(proto, {PIXELS_KEY: "included"})
    return proto.SerializeToString()


def export(model: nn.Module, shape: tuple[int, ...], inputs: list[np.ndarray], accuracy: float | None) -> bytes:
    """`shape` is a training batch's, and `inputs` are values from some. Raises LabError with the reason why not."""
    if not (inputs and shape[1:] in ((3, SIDE, SIDE), (3 * PIXELS,))) and math.prod(shape[1:]) != PIXELS:
        raise LabError(f"its model takes inputs of shape {list(shape[1:])}, not 28 × 28 digits")
    values = np.concatenate([batch.ravel() for batch in inputs])
    paper = float(np.median(values))  # most of an image is paper
    ink = float(max(values.min(), values.max(), key=lambda level: abs(level - paper)))
    try:
        on_the_cpu = copy.deepcopy(getattr(model, "_orig_mod", model)).cpu().float().eval()
    except Exception as error:
        raise LabError(f"its model cannot be copied ({error})") from None
    faults = []
    # Its forward may have been called directly, and then only the first layer's input was seen.
    for layout, batch in ((shape[1:], 1), (shape[1:], shape[0]), (IMAGE_SHAPE, 1), ((PIXELS,), 1)):
        try:
            network = Model(graph := _traced(FromPlainImages(on_the_cpu, layout, paper, ink).eval(), batch))
        except Exception as error:  # whatever their forward, the exporter or onnxruntime makes of it
            faults.append(str(error).partition("\n")[0][:200] or "it gives no ten scores")
            continue
        if (on_mnist := network.accuracy(scaling.sample())) < (accuracy or 0) - WORSE_THAN_IN_TRAINING:
            raise LabError(f"it reads only {on_mnist:.0%} of MNIST, so its data are other images or scaled otherwise")
        return graph
    raise LabError(f"the export failed: {faults[0]}")
