"""The tabs of the Inside page. Each has a `show(subject)`."""

from dataclasses import dataclass
from functools import cached_property

from core.inside import summary
from core.inside.network import Network
from core.mnist import Images
from core.models.catalogue import Entry
from core.models.model import Values


@dataclass
class Subject:
    """A model, and the image that it is looking at."""

    entry: Entry
    image: Images

    @cached_property
    def network(self) -> Network:
        return summary.opened(self.entry)

    @cached_property
    def activations(self) -> dict[str, Values]:
        return self.network.activations(self.image)

    @cached_property
    def probs(self) -> Values:
        return self.entry.network.probs(self.image)[0]

    @property
    def answer(self) -> int:
        return int(self.probs.argmax())
