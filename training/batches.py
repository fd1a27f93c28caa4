"""Which images each step trains on."""

import math
from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor

from core.errors import LabError
from core.mnist import CLASSES, NOT_A_DIGIT
from core.recipes.recipe import Recipe
from training.augment import augment
from training.data import Examples


def _split(indices: Tensor, batch_size: int) -> tuple[Tensor, ...]:
    batches = indices.split(batch_size)
    return batches[:-1] if len(batches[-1]) == 1 else batches  # batch norm cannot train on one image


def _shuffled(indices: Tensor) -> Tensor:
    return indices[torch.randperm(len(indices), device=indices.device)]


class Batches:
    """A run's batches: every image once in a random order, again and again, augmented on the way.

    After one epoch most digits are easy and teach nothing more. With focus, each later round is therefore
    a sample in which the images that the network last got wrong come up most.
    """

    def __init__(self, examples: Examples, recipe: Recipe) -> None:
        self._examples, self._recipe = examples, recipe
        self._device = examples.labels.device
        self.per_epoch = len(_split(examples.labels, recipe.batch_size))
        self.total = math.ceil(recipe.epochs * self.per_epoch)  # the last epoch may be a part of one
        self._error = torch.ones(len(examples.labels), device=self._device)  # 1 - p(true), when last seen
        longest_phase = round(self.total * max(recipe.plain_from, 1 - recipe.plain_from))
        if len(examples.must_see) > longest_phase * recipe.batch_size:
            raise LabError("The run is too short to see all of the extra data. Train for longer.")
        self._stream = self._batches()

    def epoch(self) -> Iterator[tuple[Tensor, Tensor]]:
        return islice(self._stream, self.per_epoch)

    def record_errors(self, outputs: Tensor, labels: Tensor) -> None:
        """Tell it how the network did on the latest batch."""
        if self._recipe.focus.share < 1:
            already_probs = self._recipe.layers[-1].type == "softmax"
            probs = outputs.detach() if already_probs else outputs.detach().softmax(1)
            on_digits = 1 - probs.gather(1, labels.clamp(max=CLASSES - 1)[:, None])[:, 0]
            self._error[self._latest] = torch.where(
                labels == NOT_A_DIGIT, probs.amax(1) - 1 / CLASSES, on_digits
            ).clamp(min=0)

    def _batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        plain_from = round(self.total * self._recipe.plain_from)
        varied_rounds = self._rounds(plain_from, focused=self._recipe.focus.share < 1)
        plain_rounds = self._rounds(self.total - plain_from, focused=False)
        for step in range(self.total):
            self._latest = next(plain_rounds if step >= plain_from else varied_rounds)
            images = self._examples.pixels.index_select(0, self._latest) / 255
            if step < plain_from:
                images = augment(images, self._recipe.augment)
            yield images, self._examples.labels.index_select(0, self._latest)

    def _rounds(self, steps: int, focused: bool) -> Iterator[Tensor]:
        """The indices of each batch."""
        everything = torch.arange(len(self._error), device=self._device)
        chosen = self._within_reach(everything, steps) if self._examples.must_see else everything
        while True:
            yield from _split(_shuffled(chosen), self._recipe.batch_size)
            chosen = self._hard_images() if focused else everything

    def _within_reach(self, everything: Tensor, steps: int) -> Tensor:
        """As many images as these steps will get to, among them all that must be seen."""
        room = min(steps, self.per_epoch) * self._recipe.batch_size
        must_see = torch.isin(everything, everything.new_tensor(self._examples.must_see))
        return torch.cat([_shuffled(everything[must_see]), _shuffled(everything[~must_see])])[:room]

    def _hard_images(self) -> Tensor:
        focus = self._recipe.focus
        whole_batches = max(round(focus.share * self.per_epoch), 1) * self._recipe.batch_size
        chances = self._error.nan_to_num(1) ** focus.power + focus.floor + 1e-12
        return torch.multinomial(chances, min(whole_batches, len(chances)))
