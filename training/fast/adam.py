"""Adam without the checks that PyTorch repeats at every step, which take a fifth of a small network's time."""

from typing import Any

import torch
from torch import optim


class QuickAdam(optim.Adam):
    """PyTorch takes the first step, and so makes the state. The later ones go straight to its fused kernel."""

    def step(self, closure: Any = None) -> Any:
        if not self.state or not self.defaults["fused"]:
            return super().step()
        for group in self.param_groups:
            if weights := group["params"]:
                means, squares, steps = (
                    [self.state[weight][key] for weight in weights] for key in ("exp_avg", "exp_avg_sq", "step")
                )
                kernel = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
                settings = {key: group[key] for key in ("lr", "weight_decay", "eps", "amsgrad", "maximize")}
                settings["beta1"], settings["beta2"] = group["betas"]
                with torch.no_grad():
                    torch._foreach_add_(steps, 1)
                    kernel(weights, [weight.grad for weight in weights], means, squares, [], steps, **settings)
        return None

    step.hooked = True  # type: ignore[attr-defined]  # or PyTorch wraps it for its profiler

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                weight.grad = None
