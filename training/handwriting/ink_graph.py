"""The ink graph: pen strokes drawn straight at 28x28, scaled and centred as MNIST's digits are.

It is written here in PyTorch and exported to assets/ink.onnx, which is what everything else runs.
"""

import onnx
import torch
from torch import Tensor, nn

from core.mnist import BOX, IMAGE_SHAPE, PIXELS, SIDE

CENTRE = SIDE / 2 + 0.5  # MNIST puts a digit's centre of mass on the middle of pixel (14, 14)


class InkGraph(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        y, x = torch.meshgrid(torch.arange(SIDE) + 0.5, torch.arange(SIDE) + 0.5, indexing="ij")
        self.pixels = nn.Buffer(torch.stack([x.flatten(), y.flatten(), torch.ones(PIXELS)]))  # [3, 784]

    def draw(self, starts: Tensor, ends: Tensor, brush: Tensor) -> Tensor:
        """A pixel is as bright as it is close to the nearest line segment. [P, 2] twice -> [784]"""
        middle, step = (starts + ends) / 2, ends - starts + 1e-4  # so that a dot has a direction too
        length = step.square().sum(1, keepdim=True).sqrt().clamp(min=1e-9)

        def offset(direction: Tensor) -> Tensor:  # of each pixel from each segment's middle: [P, 784]
            return torch.cat([direction, -(direction * middle).sum(1, keepdim=True)], dim=1) @ self.pixels

        forward = step / length
        past_the_end = (offset(forward).abs() - length / 2).relu()
        beside = offset(torch.cat([-forward[:, 1:], forward[:, :1]], dim=1))
        distance = (past_the_end * past_the_end + beside * beside).amin(0).sqrt()
        return (brush / 2 + 0.5 - distance).clamp(0, 1)

    def forward(self, points: Tensor, brush: Tensor, fit: Tensor) -> tuple[Tensor, Tensor]:
        """
        points: [P, 3] of x, y, and 1 where the pen came from the point before or 0 where a stroke starts.
        brush: [1], the line's width in pixels. fit: [1], 1 to scale and centre, 0 to draw where the points are.
        Returns the image, and the step before centring, each [1, 1, 28, 28].
        """
        place, joined = points[:, :2], points[:, 2:]
        low, high = place.amin(0), place.amax(0)
        scale = (BOX - brush) / (high - low).amax(0).clamp(min=1e-6)
        ends = fit * ((place - (low + high) / 2) * scale + SIDE / 2) + (1 - fit) * place
        starts = ends + joined * (torch.cat([ends[:1], ends[:-1]]) - ends)

        scaled = self.draw(starts, ends, brush)
        centre_of_mass = (self.pixels[:2] * scaled).sum(1) / scaled.sum(0).clamp(min=1e-6)
        room = (brush / 2 - ends.amin(0), SIDE - brush / 2 - ends.amax(0))  # so that no ink leaves the image
        shift = fit * (CENTRE - centre_of_mass).clamp(*room)
        image = self.draw(starts + shift, ends + shift, brush)
        return image.view(1, *IMAGE_SHAPE), scaled.view(1, *IMAGE_SHAPE)


def export_ink() -> bytes:
    program = torch.onnx.export(
        InkGraph().eval(),
        (torch.rand(9, 3), torch.ones(1), torch.ones(1)),
        input_names=["points", "brush", "fit"],
        output_names=["image", "scaled"],
        dynamic_shapes=({0: "P"}, None, None),
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with local paths in them
    return model.SerializeToString()
