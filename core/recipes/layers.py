"""The layers that a recipe can name, with the shapes and parameter counts that follow from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from core.mnist import CLASSES, IMAGE_SHAPE, SIDE

Shape = tuple[int, ...]  # (channels, height, width), or (features,) once flat


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def shape_text(shape: Shape) -> str:
    return " × ".join(map(str, shape))


def _side_of(shape: Shape) -> int:
    if len(shape) != 3:
        raise ValueError(f"it needs feature maps, but its input is already a flat row of {shape[0]} numbers")
    return shape[1]


def _windows(side: int, kernel: int, stride: int) -> int:
    if kernel > side:
        raise ValueError(f"a {kernel} × {kernel} kernel does not fit a {side} × {side} input")
    return (side - kernel) // stride + 1


def _require_flat(shape: Shape) -> None:
    if len(shape) != 1:
        raise ValueError(f"its input is {shape_text(shape)}; put flatten or global_avg_pool before it")


class BaseLayer(Frozen):
    type: str
    show: bool = False  # export this layer's output as a feature map

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def parameter_shapes(self, shape: Shape) -> list[Shape]:
        return []


class Normalise(BaseLayer):
    type: Literal["normalise"]
    mean: float = 0.1307
    std: float = Field(0.3081, gt=0)


class Conv(BaseLayer):
    type: Literal["conv"]
    channels: int = Field(ge=1, le=4096)
    kernel: int = Field(3, ge=1, le=SIDE)
    stride: int = Field(1, ge=1, le=SIDE)
    padding: int = Field(0, ge=0, le=SIDE // 2)
    groups: int = Field(1, ge=1)
    bias: bool = True

    def output_shape(self, shape: Shape) -> Shape:
        side = _windows(_side_of(shape) + 2 * self.padding, self.kernel, self.stride)
        if shape[0] % self.groups or self.channels % self.groups:
            raise ValueError(f"groups = {self.groups} must divide {shape[0]} channels in and {self.channels} out")
        return (self.channels, side, side)

    def parameter_shapes(self, shape: Shape) -> list[Shape]:
        weight = (self.channels, shape[0] // self.groups, self.kernel, self.kernel)
        return [weight, (self.channels,)] if self.bias else [weight]


class Edges(BaseLayer):
    """A conv whose 16 filters are fixed by a formula, for edges and lines in all directions. It learns nothing."""

    type: Literal["edges"]
    padding: int = Field(0, ge=0, le=SIDE // 2)
    channels: ClassVar[int] = 16
    kernel: ClassVar[int] = 5
    stride: ClassVar[int] = 1
    groups: ClassVar[int] = 1

    def output_shape(self, shape: Shape) -> Shape:
        side = _windows(_side_of(shape) + 2 * self.padding, self.kernel, self.stride)
        if shape[0] != 1:
            raise ValueError(f"it takes one channel, but its input has {shape[0]}; put it first")
        return (self.channels, side, side)


Convolving = Conv | Edges


class Linear(BaseLayer):
    type: Literal["linear"]
    features: int = Field(ge=1, le=65_536)
    bias: bool = True

    def output_shape(self, shape: Shape) -> Shape:
        _require_flat(shape)
        return (self.features,)

    def parameter_shapes(self, shape: Shape) -> list[Shape]:
        weight = (self.features, shape[0])
        return [weight, (self.features,)] if self.bias else [weight]


class BatchNorm(BaseLayer):
    type: Literal["batch_norm"]
    momentum: float = Field(0.1, gt=0, le=1)

    def parameter_shapes(self, shape: Shape) -> list[Shape]:
        return [(shape[0],), (shape[0],)]  # a scale and a shift per channel


class Pool(BaseLayer):
    type: Literal["max_pool", "avg_pool"]
    kernel: int = Field(2, ge=1, le=SIDE)

    def output_shape(self, shape: Shape) -> Shape:
        side = _windows(_side_of(shape), self.kernel, self.kernel)
        return (shape[0], side, side)


class GlobalAvgPool(BaseLayer):
    type: Literal["global_avg_pool"]

    def output_shape(self, shape: Shape) -> Shape:
        _side_of(shape)
        return (shape[0],)


class Flatten(BaseLayer):
    type: Literal["flatten"]

    def output_shape(self, shape: Shape) -> Shape:
        return (prod(shape),)


class Dropout(BaseLayer):
    type: Literal["dropout", "dropout2d"]
    rate: float = Field(0.5, ge=0, lt=1)

    def output_shape(self, shape: Shape) -> Shape:
        if self.type == "dropout2d":
            _side_of(shape)
        return shape


class Activation(BaseLayer):
    type: Literal["relu", "gelu", "silu", "tanh", "sigmoid"]


class Skip(BaseLayer):
    """Adds to its input the input of the `over` layers before it, which gives the gradient a way round them."""

    type: Literal["skip"]
    over: int = Field(ge=1)


class Softmax(BaseLayer):
    type: Literal["softmax", "log_softmax"]

    def output_shape(self, shape: Shape) -> Shape:
        _require_flat(shape)
        return shape


Layer = Annotated[
    Normalise
    | Conv
    | Edges
    | Linear
    | BatchNorm
    | Pool
    | GlobalAvgPool
    | Flatten
    | Dropout
    | Activation
    | Skip
    | Softmax,
    Field(discriminator="type"),
]


@dataclass(frozen=True)
class Stage:
    """A layer in its place. Its name (conv1, relu2) is also its PyTorch module's and its ONNX tensor's."""

    name: str
    layer: Layer
    input_shape: Shape
    output_shape: Shape

    @property
    def parameters(self) -> int:
        return sum(map(prod, self.layer.parameter_shapes(self.input_shape)))

    @property
    def multiply_adds(self) -> int:
        """The work for one image. Only convs and linear layers have any to speak of."""
        layer, inputs = self.layer, self.input_shape[0]
        if isinstance(layer, Convolving):
            return prod(self.output_shape) * inputs // layer.groups * layer.kernel**2
        return inputs * layer.features if isinstance(layer, Linear) else 0


def _require_matching(skip: Skip, inputs: Sequence[Shape]) -> None:
    """`inputs` has the input's shape for each layer so far, the skip included."""
    if skip.over >= len(inputs):
        raise ValueError(f"over = {skip.over}, but the layers before it number {len(inputs) - 1}")
    if (earlier := inputs[-1 - skip.over]) != inputs[-1]:
        raise ValueError(
            f"it would add {shape_text(earlier)} to {shape_text(inputs[-1])}, but the shapes must be equal"
        )


def skipped_from(layers: Sequence[Layer]) -> set[int]:
    """The places of the layers whose input a later skip needs."""
    return {index - layer.over for index, layer in enumerate(layers) if isinstance(layer, Skip)}


def follow(layers: Sequence[Layer]) -> Iterator[Stage]:
    """Follow an image through the layers. Raises ValueError at the first layer that cannot work."""
    seen: Counter[str] = Counter()
    inputs: list[Shape] = [IMAGE_SHAPE]
    for position, layer in enumerate(layers, 1):
        shape, stem = inputs[-1], layer.type.removesuffix("2d")
        seen[stem] += 1
        name = f"{stem}{seen[stem]}"
        try:
            output_shape = layer.output_shape(shape)
            if layer.show and len(output_shape) != 3:
                raise ValueError("show is for feature maps, but its output is a flat row of numbers")
            if isinstance(layer, Skip):
                _require_matching(layer, inputs)
            if isinstance(layer, Softmax) and position < len(layers):
                raise ValueError("it can only be the last layer")
        except ValueError as error:
            raise ValueError(f"layer {position} ({name}) cannot work: {error}") from None
        yield Stage(name, layer, shape, output_shape)
        inputs.append(output_shape)


def place(layers: Sequence[Layer]) -> list[Stage]:
    """The stages of a whole network. Raises ValueError if it cannot be trained."""
    stages = list(follow(layers))
    if (shape := stages[-1].output_shape if stages else IMAGE_SHAPE) != (CLASSES,):
        raise ValueError(f"the last layer must give a flat row of {CLASSES} scores, but it gives {shape_text(shape)}")
    if not any(stage.parameters for stage in stages):
        raise ValueError("no layer has anything to learn; add a conv or a linear layer")
    return stages


def fold(stages: Sequence[Stage]) -> list[tuple[Stage, Stage | None]]:
    """The steps of the exported graph: each stage, with the batch norm that is folded into it, if any."""
    steps: list[tuple[Stage, Stage | None]] = []
    needed = skipped_from([stage.layer for stage in stages])
    for index, stage in enumerate(stages):
        open_to_folding = steps and isinstance(steps[-1][0].layer, Convolving | Linear) and steps[-1][1] is None
        if isinstance(stage.layer, BatchNorm) and open_to_folding and index not in needed:
            steps[-1] = (steps[-1][0], stage)
        else:
            steps.append((stage, None))
    return steps
