"""Move each image a little, a batch at a time, on the training device."""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from core.mnist import SIDE
from core.recipes.recipe import Augment

NONE = Augment()


@cache
def _pixel_places(device: torch.device) -> Tensor:
    """x, y and 1 for each pixel, on grid_sample's scale of -1 to 1. [3, 784]"""
    centres = (torch.arange(SIDE, device=device) + 0.5) / (SIDE / 2) - 1
    y, x = torch.meshgrid(centres, centres, indexing="ij")
    return torch.stack([x, y, torch.ones_like(x)]).view(3, -1)


def augment(images: Tensor, limits: Augment) -> Tensor:
    """[N, 1, 28, 28] -> the same, each image with its own random rotation, slant, stretch and shift."""
    if limits == NONE:
        return images
    chance = torch.empty(6, len(images), device=images.device).uniform_(-1, 1)
    angle = chance[0] * math.radians(limits.rotate)
    leaning = angle + chance[1] * math.radians(limits.slant)  # the vertical axis turns a little further
    width, height = 1 + chance[2:4] * limits.stretch
    # The extra half makes every whole shift equally likely.
    pixels = (chance[4:] * (int(limits.shift) + 0.5)).round() if limits.whole_pixels else chance[4:] * limits.shift
    right, down = pixels / (SIDE / 2)
    x_from = [angle.cos() * width, -leaning.sin() * width, right]
    y_from = [angle.sin() * height, leaning.cos() * height, down]
    # Where each pixel takes its value from: F.affine_grid's result, as one much faster matrix product.
    grid = torch.stack(x_from + y_from, dim=1).view(-1, 3) @ _pixel_places(images.device)  # [N * 2, 784]
    return F.grid_sample(images, grid.view(-1, 2, SIDE, SIDE).permute(0, 2, 3, 1), align_corners=False)
