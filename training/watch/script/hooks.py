"""Listen in on PyTorch, by wrapping the few functions that every training loop goes through.

A TorchFunctionMode or a global module hook would also catch each step of each image's transforms, which is too slow.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

import torch
from torch import nn
from torch.jit import _builtins
from torch.nn.modules.module import register_module_module_registration_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.data import DataLoader

# torch.nn.functional looks these up at each call, so they are seen however a script has imported it.
LOSSES = {
    "CrossEntropyLoss": (torch._C._nn, "cross_entropy_loss"),
    "NLLLoss": (torch._C._nn, "nll_loss_nd"),
    "BCELoss": (torch._C._nn, "binary_cross_entropy"),
    "BCEWithLogitsLoss": (torch, "binary_cross_entropy_with_logits"),
}
DROPOUTS = ("dropout", "dropout_", "feature_dropout", "feature_dropout_", "alpha_dropout", "alpha_dropout_")


@contextmanager
def _replaced(owner: Any, name: str, make: Callable[[Any], Any]) -> Iterator[None]:
    original, was_its_own = getattr(owner, name), name in vars(owner)
    setattr(owner, name, wrapper := wraps(original)(make(original)))
    if operator := _builtins._find_builtin(original):  # so that TorchScript still knows it
        _builtins._register_builtin(wrapper, operator)
    try:
        yield
    finally:
        _builtins._get_builtin_table().pop(id(wrapper), None)
        if was_its_own:
            setattr(owner, name, original)
        else:
            delattr(owner, name)


def _telling(listen: Callable[..., None]) -> Callable[[Any], Any]:
    """`listen` gets the result, and then the arguments."""

    def make(original: Any) -> Any:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            if not torch.compiler.is_compiling():
                listen(result, *args, **kwargs)
            return result

        return wrapper

    return make


def _around(before: Callable[..., Any], after: Callable[[Any, Any], None]) -> Callable[[Any], Any]:
    """`after` gets what `before` returned, unless that was None, and the result."""

    def make(original: Any) -> Any:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling() or (noted := before(args, kwargs)) is None:
                return original(*args, **kwargs)
            result = None
            try:
                result = original(*args, **kwargs)
            finally:
                after(noted, result)
            return result

        return wrapper

    return make


@contextmanager
def installed(watch: Any) -> Iterator[None]:
    """Calls the methods of a session.Watch, and leaves nothing behind."""
    safely = watch.safely
    with ExitStack() as stack:
        for owner, name, make in (
            (nn.Module, "__call__", _around(watch.before_module, watch.after_module)),
            (torch.autograd, "backward", _around(watch.before_backward, safely(watch.after_backward))),
            (torch, "batch_norm", _telling(safely(watch.batch_norm))),
            (DataLoader, "__iter__", _telling(safely(watch.loader))),
            *((torch._VF, name, _telling(safely(watch.dropout))) for name in DROPOUTS),
            *((*where, _telling(safely(watch.loss, name))) for name, where in LOSSES.items()),
        ):
            stack.enter_context(_replaced(owner, name, make))
        stack.enter_context(register_optimizer_step_pre_hook(safely(watch.optimiser_step)))
        stack.enter_context(register_module_module_registration_hook(safely(watch.module_defined)))
        yield
