"""Pooling for the CPU. In bf16, PyTorch's own backward passes take twice as long as these."""

from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from training.network import GlobalAvgPool


class _MaxPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, window: int) -> Tensor:
        pooled, places = F.max_pool2d(maps, window, return_indices=True)
        ctx.save_for_backward(places)
        ctx.window, ctx.size = window, maps.shape[2:]
        return pooled

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return F.max_unpool2d(upstream, ctx.saved_tensors[0], ctx.window, output_size=ctx.size), None


class QuickMaxPool2d(nn.MaxPool2d):
    kernel_size: int

    def forward(self, maps: Tensor) -> Tensor:
        step = self.kernel_size
        if maps.requires_grad:
            return _MaxPool.apply(maps, step) if maps.dtype == torch.bfloat16 else super().forward(maps)
        # No gradient will come back, so there is no need to note where each maximum was.
        end = maps.shape[2] // step * step
        rows = reduce(torch.maximum, (maps[:, :, start:end:step] for start in range(step)))
        return reduce(torch.maximum, (rows[:, :, :, start:end:step] for start in range(step)))


class _AvgPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, window: int) -> Tensor:
        ctx.window = window
        return F.avg_pool2d(maps, window)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return F.interpolate(upstream / ctx.window**2, scale_factor=ctx.window), None


class QuickAvgPool2d(nn.AvgPool2d):
    kernel_size: int

    def forward(self, maps: Tensor) -> Tensor:
        if maps.dtype == torch.bfloat16 and maps.shape[2] % self.kernel_size == 0:
            return _AvgPool.apply(maps, self.kernel_size)
        return super().forward(maps)


class QuickGlobalAvgPool(GlobalAvgPool):
    def forward(self, maps: Tensor) -> Tensor:
        # In the memory's order, so that the gradient goes back channels-last, as the layers before it need.
        return maps.permute(0, 2, 3, 1).flatten(1, 2).mean(1)
