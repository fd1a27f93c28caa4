"""Follow each weight from one backward pass to the next: does it move, and is its gradient wiped in between?

This goes by the numbers alone, so it holds for updates written by hand as well as for any optimiser.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from core.runs.record import Finding

FOLLOWED_FOR = 150  # backward passes, which is longer than anyone accumulates gradients
PILED_UP, WASTED, PASSED_OVER = 3, 20, 30  # times that each must be seen before it is certain
Namer = Callable[[Tensor], str]


def _has_gradient(weight: Tensor) -> bool:
    return weight.grad is not None and bool(weight.grad.to_dense().any())


@dataclass(eq=False)
class Track:
    weight: Tensor
    last_seen: Tensor | None  # until it is no longer needed
    sightings: int = 0  # in a graph; an update by hand may make a new tensor for each
    passes: int = 0
    gradients: int = 0  # passes that left it one
    has_moved: bool = False
    holds_a_gradient: bool = False
    is_stale: bool = False  # its gradient has been used for an update, and not wiped since
    piled_up: int = 0
    wasted: int = 0  # gradients that were wiped unused
    is_served: bool = False  # an optimiser has taken a step with its gradient
    has_an_optimiser: bool = False

    @property
    def is_idle(self) -> bool:
        return self.sightings > 2 and not (self.has_moved or self.is_served)

    def before_backward(self) -> None:
        assert self.last_seen is not None
        if moved := not torch.equal(self.weight, self.last_seen.to(self.weight.device)):
            self.has_moved, self.last_seen = True, self.weight.detach().clone()
        kept = _has_gradient(self.weight)
        if moved and self.is_stale and self.weight.isfinite().all():  # NaN equals nothing, so it always seems to move
            self.piled_up += 1
        if self.holds_a_gradient and not (kept or moved):
            self.wasted += 1
        self.is_stale = kept and (moved or self.is_stale)

    def after_backward(self) -> None:
        self.passes += 1
        self.holds_a_gradient = _has_gradient(self.weight)
        self.gradients += self.holds_a_gradient


class Updates:
    def __init__(self, name_of: Namer) -> None:
        self._name_of = name_of
        self.tracks: dict[Tensor, Track] = {}
        self._following: list[Track] = []
        self.optimiser_steps = 0

    @property
    def is_following(self) -> bool:
        return bool(self._following)

    def follow(self, weights: Iterable[Tensor]) -> None:
        for weight in weights:
            if weight not in self.tracks:
                self.tracks[weight] = Track(weight, weight.detach().clone())
                self._following.append(self.tracks[weight])
            self.tracks[weight].sightings += 1

    def forget(self, weights: Iterable[Tensor]) -> None:
        for weight in weights:
            self.tracks.pop(weight, None)
        self._following = [track for track in self._following if track.weight in self.tracks]

    @torch.no_grad()
    def before_backward(self) -> None:
        for track in self._following:
            track.before_backward()

    @torch.no_grad()
    def after_backward(self) -> None:
        for track in self._following:
            track.after_backward()
            if track.passes >= FOLLOWED_FOR and track.has_moved:
                track.last_seen = None
        self._following = [track for track in self._following if track.passes < FOLLOWED_FOR]

    def optimiser_step(self, optimiser: torch.optim.Optimizer, has_a_closure: bool) -> None:
        self.optimiser_steps += 1
        unserved = [track for track in self.tracks.values() if not track.is_served]
        if unserved and (self._following or self.optimiser_steps % 50 == 0):
            members = {weight for group in optimiser.param_groups for weight in group["params"]}
            for track in (track for track in unserved if track.weight in members):
                track.has_an_optimiser = True
                track.is_served = has_a_closure or _has_gradient(track.weight)

    def _listed(self, tracks: list[Track]) -> str:
        names = list(dict.fromkeys(self._name_of(track.weight) for track in tracks))
        return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")

    def _no_update(self, still: list[Track]) -> Finding:
        if not self.optimiser_steps:
            mend = "Call optimiser.step() after backward(), or change the weights in place."
        elif still[0].has_an_optimiser:
            mend = "Their gradients are gone by optimiser.step(). The order is zero_grad(), backward(), step()."
        else:
            mend = "No optimiser that steps has them. Give it their parameters, or set requires_grad = False."
        text = f"The weights of {self._listed(still)} got a gradient {still[0].gradients} times, and never moved."
        return Finding(name="no-update", text=f"{text} {mend}")

    def certain(self, is_the_only_model: bool) -> Iterator[Finding]:
        """Beside another model, as in a GAN, a weight may rightly wait long for its turn."""
        if piling := [track for track in self._following if track.piled_up >= PILED_UP]:
            yield Finding(
                name="no-zero-grad",
                text=f"The gradients of {self._listed(piling)} have piled up over {PILED_UP + 1} updates, so each step "
                "repeats all the earlier ones. Call optimiser.zero_grad() once for each update.",
            )
        idle = [track for track in self._following if track.is_idle]
        is_passed_over = self.optimiser_steps >= PASSED_OVER
        still = [one for one in idle if one.wasted >= WASTED or (is_passed_over and one.gradients >= PASSED_OVER)]
        if still and is_the_only_model:
            yield self._no_update(still)

    @torch.no_grad()
    def at_the_end(self) -> Iterator[Finding]:
        for track in self.tracks.values():
            if not track.has_moved:
                track.before_backward()
        if still := [one for one in self.tracks.values() if one.gradients > 2 and one.is_idle]:
            yield self._no_update(still)
