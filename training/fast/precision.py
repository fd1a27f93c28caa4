"""bf16: float32's range in half the bits. The weights, their updates and the loss stay in float32."""

import torch

from core.recipes.recipe import Recipe
from training import fast


def has_native_bf16() -> bool:
    """Other CPUs emulate it, more slowly than they do float32."""
    can = torch.cpu.get_capabilities()
    return bool(can.get("avx512_bf16") or can.get("amx_bf16"))


def uses_bf16(recipe: Recipe, device: torch.device) -> bool:
    return fast.is_on() and recipe.may_use_bf16 and device.type == "cpu" and has_native_bf16()
