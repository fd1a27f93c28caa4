"""What a script calls its layers and where it made them, and the findings that are about whole layers."""

from collections.abc import Collection, Iterable, Iterator
from weakref import WeakKeyDictionary

from torch import Tensor, nn

from core.analysis import mistakes
from core.runs.record import Finding
from training.watch.script import graph, places
from training.watch.script.places import Place

Found = Iterator[tuple[Finding, Place | None]]


class Names:
    def __init__(self) -> None:
        self._defined_at: WeakKeyDictionary[nn.Module, Place | None] = WeakKeyDictionary()
        self._owners: dict[Tensor, tuple[str, nn.Module]] = {}

    def note_defined(self, module: nn.Module) -> None:
        if module not in self._defined_at:
            self._defined_at[module] = places.here()

    def meet(self, model: nn.Module) -> None:
        for name, module in model.named_modules():
            label = f"layer {name}" if name.isdecimal() else name or type(model).__name__
            for weight in module.parameters(recurse=False):
                self._owners.setdefault(weight, (label, module))

    def forget(self, model: nn.Module) -> None:
        for weight in model.parameters():
            self._owners.pop(weight, None)

    def of(self, weight: Tensor) -> str:
        return self._owners[weight][0] if weight in self._owners else f"the {list(weight.shape)} tensor"

    def by_layer(self, weights: Iterable[Tensor]) -> dict[str, list[Tensor]]:
        """The matrices and filters among them."""
        layers: dict[str, list[Tensor]] = {}
        for number, weight in enumerate((one for one in weights if one.ndim > 1), 1):
            name = self.of(weight) if weight in self._owners else f"weights {number}"
            layers.setdefault(name, []).append(weight)
        return layers

    def stacked_linear(self, read: graph.Graph) -> Found:
        for first, second, node in read.stacked_products():
            modules = {weight: self._owners[weight][1] for weight in (first, second) if weight in self._owners}
            if all(isinstance(module, nn.Linear) for module in modules.values()):
                place = self._defined_at.get(modules[second]) if second in modules else places.of_node(node)
                yield mistakes.stacked_linear(self.of(first), self.of(second)), place

    def unused_layers(self, model: nn.Module, in_a_graph: Collection[Tensor]) -> Found:
        unused = {}
        for name, module in model.named_modules():
            weights = [weight for weight in module.parameters(recurse=False) if weight.requires_grad]
            if weights and not any(weight in in_a_graph or weight.grad is not None for weight in weights):
                unused[name] = module
        if unused:
            count = sum(weight.numel() for module in unused.values() for weight in module.parameters(recurse=False))
            text = f"{', '.join(list(unused)[:5])} never got a gradient, so {count:,} weights do nothing."
            finding = Finding(name="unused-layer", text=f"{text} Call it in forward without detach(), or remove it.")
            yield finding, self._defined_at.get(next(iter(unused.values())))
