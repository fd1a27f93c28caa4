"""Linear layers for the CPU, each by the kind of matrix product that is quickest at its size."""

from typing import Any

import torch
from torch import Tensor, nn

# The multiply-adds from which oneDNN saves more time than it takes to get going.
WORTH_IT_IN_BF16, WORTH_IT_IN_FLOAT32 = 2e6, 1e7
WIDE_VECTORS = torch.backends.cpu.get_cpu_capability() == "AVX512"


def _times_transposed(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    """In float32 PyTorch multiplies with MKL, which uses half of an AMD CPU's vectors. oneDNN uses all."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _times_transposed(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        inputs, weight = ctx.saved_tensors
        to_inputs = _times_transposed(upstream, weight.T) if ctx.needs_input_grad[0] else None
        to_bias = upstream.sum(0) if ctx.needs_input_grad[2] else None
        return to_inputs, _times_transposed(upstream.T, inputs.T), to_bias


class QuickLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        work = len(inputs) * self.weight.numel()
        if torch.is_autocast_enabled("cpu"):
            with torch.autocast("cpu", enabled=(in_bf16 := work > WORTH_IT_IN_BF16)):
                return super().forward(inputs if in_bf16 else inputs.to(self.weight.dtype))
        if WIDE_VECTORS and work > WORTH_IT_IN_FLOAT32 and inputs.dtype == torch.float32:
            return _Linear.apply(inputs, self.weight, self.bias)
        return super().forward(inputs)
