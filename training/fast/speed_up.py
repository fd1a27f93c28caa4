"""Rewrite a network for the CPU. It keeps its weights, their names and its maths."""

from collections import OrderedDict
from itertools import pairwise

import torch
from torch import nn

from training import fast
from training.fast import kernels, linear, pools
from training.network import GlobalAvgPool, Skip

Named = tuple[str, nn.Module]
FORGETFUL = nn.Conv2d | nn.BatchNorm2d  # their backward passes have no use for their outputs
VECTOR = 16  # channels that PyTorch's own kernels are quick at multiples of


def _swap_kernel(module: nn.Module, coarse: bool) -> None:
    """Each kernel is a subclass that adds no state, so a module can simply become one."""
    if isinstance(module, nn.Conv2d):
        # `.to` would leave a one-channel filter as it is, and with it all the maps that follow.
        weight = module.weight.detach()
        module.weight.data = torch.empty_like(weight, memory_format=torch.channels_last).copy_(weight)
        if module.bias is not None and module.out_channels < VECTOR:
            module.__class__ = kernels.WideBiasConv2d
    elif isinstance(module, nn.BatchNorm2d) and module.num_features % VECTOR:
        module.__class__ = kernels.WideBatchNorm2d
    elif isinstance(module, nn.Linear):
        module.__class__ = linear.QuickLinear
    elif isinstance(module, GlobalAvgPool):
        module.__class__ = pools.QuickGlobalAvgPool
    elif isinstance(module, nn.MaxPool2d):
        module.__class__ = pools.QuickMaxPool2d
    elif isinstance(module, nn.AvgPool2d):
        module.__class__ = pools.QuickAvgPool2d
    elif isinstance(module, nn.Dropout):
        module.__class__ = kernels.CoarseDropout if coarse else kernels.PlainOrderDropout
    elif isinstance(module, nn.Flatten):
        module.__class__ = kernels.ChannelsLastFlatten


def _shrink_sooner(first: Named, second: Named) -> list[Named]:
    """Where two layers give the same result in either order, put the one that shrinks the maps first."""
    match first[1], second[1]:
        case nn.ReLU() | nn.Tanh() | nn.Sigmoid() | nn.Dropout2d(), nn.MaxPool2d():
            return [second, first]
        case kernels.WideBatchNorm2d(pool=1) as norm, nn.MaxPool2d(kernel_size=int(size)):
            norm.pool = size
            return [first, (second[0], nn.Identity())]
        case nn.Conv2d(kernel_size=(1, 1), stride=(1, 1), padding=(0, 0), groups=1) as conv, GlobalAvgPool():
            conv.__class__ = kernels.AveragedPointwise
    return [first, second]


def speed_up(network: nn.Sequential, coarse: bool = False) -> nn.Sequential:
    """With `coarse`, dropout drops other values than PyTorch's would with the same seed."""
    if not fast.is_on():
        return network
    layers = list(network.named_children())
    for _, module in layers:
        _swap_kernel(module, coarse)
    # What a skip takes must stay as it is.
    needed = {index - module.over for index, module in enumerate(network) if isinstance(module, Skip)}
    for index in reversed(range(len(layers) - 1)):  # backwards, so that a pool can move up more than one place
        if index + 1 not in needed:
            layers[index : index + 2] = _shrink_sooner(*layers[index : index + 2])
    for index, ((_, module), (_, after)) in enumerate(pairwise(layers), 1):
        if isinstance(module, FORGETFUL) and isinstance(after, nn.ReLU) and index not in needed:
            after.inplace = not isinstance(module, kernels.WideBiasConv2d)
    return type(network)(OrderedDict(layers))
