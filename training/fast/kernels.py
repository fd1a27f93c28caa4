"""Fast paths for the CPU. Each computes what the PyTorch module it extends does, and the tests hold it to that.

All expect channels-last maps, which sit in memory as [N, H, W, C].
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _wide(maps: Tensor) -> Tensor:
    """[N, C, H, W] -> [N * H, W * C], without a copy: a whole row of pixels at a time."""
    return maps.permute(0, 2, 3, 1).reshape(-1, maps.shape[1] * maps.shape[3])


def _tiled(per_channel: Tensor, side: int) -> Tensor:
    """[C] -> [W * C], to go with a wide row."""
    return per_channel.expand(side, -1).contiguous().view(-1)


def _scale_and_shift(maps: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    side = maps.shape[3]
    result = torch.empty_like(maps, memory_format=torch.channels_last)
    torch.addcmul(_tiled(shift, side), _wide(maps), _tiled(scale, side), out=_wide(result))
    return result


class _BatchNorm(torch.autograd.Function):
    """Training-mode batch norm, then max-pooling by `pool` if that is above 1."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, norm: Any, pool: int) -> Tensor:
        channels = maps.shape[1]
        count = maps.numel() // channels
        means, variances = (
            part.view(-1, channels) for part in torch.batch_norm_update_stats(_wide(maps), None, None, 0)
        )
        mean = means.mean(0)
        variance = (variances + (means - mean).square()).mean(0)
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * (count / (count - 1)), norm.momentum)
        norm.num_batches_tracked += 1

        # A positive scale keeps the order of the pixels, so only the largest of each window needs scaling.
        kept, places = F.max_pool2d(maps, pool, return_indices=True) if pool > 1 else (maps, None)
        inverse_std = (variance + norm.eps).rsqrt()
        scale = weight * inverse_std
        ctx.save_for_backward(maps, kept, places, mean, inverse_std, scale)
        return _scale_and_shift(kept, scale, bias - mean * scale)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        maps, kept, places, mean, inverse_std, scale = ctx.saved_tensors
        images, channels, _, side = upstream.shape
        count = maps.numel() // channels
        statistics = (_tiled(mean, side), _tiled(inverse_std, side))
        _, *sums = torch.ops.aten.native_batch_norm_backward(
            _wide(upstream).contiguous(),
            _wide(kept).contiguous(),
            statistics[1],
            None,
            None,
            *statistics,
            True,
            0,
            [False, True, True],
        )
        to_weight, to_bias = (part.view(side, channels).sum(0) for part in sums)

        # Every pixel moves the mean and the variance; only the kept ones also reach the output directly.
        slope = -scale * inverse_std * to_weight / count
        to_maps = _scale_and_shift(maps, slope, -scale * to_bias / count - slope * mean)
        if places is None:
            _wide(to_maps).addcmul_(_wide(upstream), _tiled(scale, side))
        else:
            direct = _wide(upstream) * _tiled(scale, side)
            targets = torch.add(_tiled(torch.arange(channels), side), _wide(places), alpha=channels)
            _wide(to_maps).view(images, -1).scatter_add_(1, targets.view(images, -1), direct.reshape(images, -1))
        return to_maps, to_weight, to_bias, None, None


class WideBatchNorm2d(nn.BatchNorm2d):
    """PyTorch's own is ten times slower at 8 or 12 channels than at 16. It can take over a max-pool after it."""

    pool = 1

    def forward(self, maps: Tensor) -> Tensor:
        pool_first = self.training and self.pool > 1 and bool(self.weight.min() > 0)
        if self.training:
            maps = maps.to(self.weight.dtype)  # bf16 is too coarse for the statistics
            maps = _BatchNorm.apply(maps, self.weight, self.bias, self, self.pool if pool_first else 1)
        else:
            maps = super().forward(maps)
        return F.max_pool2d(maps, self.pool) if self.pool > 1 and not pool_first else maps


class _BiasGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, bias: Tensor) -> Tensor:
        return maps

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        return upstream, _wide(upstream).sum(0).view(-1, upstream.shape[1]).sum(0)


class WideBiasConv2d(nn.Conv2d):
    """At few channels, PyTorch takes three times longer over the bias's gradient than over the filters'."""

    def forward(self, maps: Tensor) -> Tensor:
        assert self.bias is not None
        return _BiasGradient.apply(self._conv_forward(maps, self.weight, self.bias.detach()), self.bias)


class ChannelsLastFlatten(nn.Flatten):
    """nn.Flatten, except that the gradient goes back channels-last, as the layers before it need."""

    def forward(self, maps: Tensor) -> Tensor:
        if maps.requires_grad and maps.ndim == 4:
            maps = maps.view_as(maps)
            maps.register_hook(lambda upstream: upstream.contiguous(memory_format=torch.channels_last))
        return maps.flatten(1)


class PlainOrderDropout(nn.Dropout):
    """Draws its mask in PyTorch's usual memory order, so that a seed drops the same numbers as it does there."""

    def forward(self, maps: Tensor) -> Tensor:
        if maps.ndim != 4 or not self.training or not self.p:
            return super().forward(maps)
        kept = maps.new_empty(maps.shape, dtype=torch.uint8).bernoulli_(1 - self.p)
        return maps * kept.contiguous(memory_format=torch.channels_last).to(maps.dtype).div_(1 - self.p)


class CoarseDropout(nn.Dropout):
    """PyTorch spends a 64-bit random number on each value. Cut into 16 bits, one serves four."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        channels_last = values.movedim(1, -1)
        chance = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = chance[: values.numel()].view(channels_last.shape) >= int(self.p * 2**16) - 2**15
        return values * kept.view(torch.uint8).to(values.dtype).div_(1 - self.p).movedim(-1, 1)


class AveragedPointwise(nn.Conv2d):
    """A 1x1 conv before a global average. Averaging first leaves one small matrix product."""

    def forward(self, maps: Tensor) -> Tensor:
        means = maps.permute(0, 2, 3, 1).flatten(1, 2).mean(1)  # [N, C]
        return F.linear(means, self.weight.flatten(1), self.bias)[:, :, None, None]
