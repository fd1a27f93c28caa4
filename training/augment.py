"""Move each image a little, a batch at a time, on the training device."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from core.recipe import Augment


def augment(images: Tensor, limits: Augment) -> Tensor:
    """[N, 1, 28, 28] -> the same, each image with its own random rotation and shift."""
    if limits == Augment():
        return images
    chance = torch.rand(3, len(images), device=images.device) * 2 - 1  # -1 to 1
    angle = chance[0] * math.radians(limits.rotate)
    # The extra half makes every whole shift equally likely.
    pixels = (chance[1:] * (int(limits.shift) + 0.5)).round() if limits.whole_pixels else chance[1:] * limits.shift
    right, down = pixels / 14  # the sampling grid runs from -1 to 1
    cos, sin = angle.cos(), angle.sin()
    transform = torch.stack([cos, -sin, right, sin, cos, down], dim=1).view(-1, 2, 3)
    grid = F.affine_grid(transform, list(images.shape), align_corners=False)  # [N, 28, 28, 2]
    return F.grid_sample(images, grid, align_corners=False)
