"""Record one of our own runs: choose its moments, and at each show the network some held-out digits."""

import base64
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from core.files import write_atomically
from core.ink.view import packed
from core.mnist import PIXELS, SIDE
from core.recipes.layers import Activation
from core.recipes.recipe import Recipe
from core.runs import moments
from core.runs.run import Run
from core.server import estimate
from training.data import Examples
from training.export import export
from training.watch.recorder import Recorder, weighted_layers

DIGITS, AT_ONCE = 400, 100
FEWEST, MOST = 8, 40  # moments
SHARE_OF_THE_TIME, SECONDS_ANYWAY = 0.05, 0.2
SECONDS_PER_LAYER = 2e-4  # for one moment, beside its digits
WEIGHTS_AFTER = (10, 0, 100, 1000, 30, 300, 3, 3000, 1, 10_000, 30_000)  # steps, the most wanted first
BYTES_FOR_WEIGHTS = moments.MAX_BYTES - 1_000_000
FILTERS, FILTER_LEVELS = 16, 8 * PIXELS


def plan(recipe: Recipe, steps: int) -> tuple[set[int], set[int]]:
    """The steps that become moments, and those of them whose weights are kept."""
    each = DIGITS * estimate.forward_seconds(recipe) + SECONDS_PER_LAYER * len(recipe.layers)
    count = int(np.clip(max(SHARE_OF_THE_TIME * estimate.seconds(recipe), SECONDS_ANYWAY) / each, FEWEST, MOST))
    evenly = np.linspace(0, steps, FEWEST + 1, dtype=int).tolist()
    landmarks = [step for step in dict.fromkeys((*WEIGHTS_AFTER, *evenly)) if step < steps]
    landmarks = landmarks[: max(FEWEST, sum(step < steps for step in WEIGHTS_AFTER))]
    spare = max(count - len(landmarks), 0)
    # Things change fastest at the start, so most are spaced by ratio. The rest keep a long run's end moving.
    others = [*np.geomspace(2, steps, spare * 2 // 3), *np.linspace(0, steps, spare // 3 + 2)]
    room = BYTES_FOR_WEIGHTS // (2 * recipe.parameters + 500 * len(recipe.layers))
    return {min(round(step), steps) for step in (*landmarks, *others)}, set(landmarks[:room])


def first_filters(weight: Tensor) -> dict[str, Any] | None:
    """The first layer's filters as pictures, each summed over what it reads. A linear layer's can be pictures too."""
    if weight.ndim == 2 and weight.shape[1] == PIXELS:
        weight = weight.view(-1, 1, SIDE, SIDE)
    if weight.ndim != 4 or weight.shape[2] != weight.shape[3]:
        return None
    count = min(FILTERS, max(FILTER_LEVELS // weight.shape[2] ** 2, 1))
    return packed(weight.detach()[:count].sum(1).float().cpu().numpy())


class Observer:
    def __init__(self, run: Run, held_out: Examples) -> None:
        self._run, self._images, self._labels = run, held_out.pixels[:DIGITS] / 255, held_out.labels[:DIGITS]
        column = Image.fromarray(held_out.pixels[:DIGITS].cpu().numpy().reshape(-1, SIDE))
        column.save(png := io.BytesIO(), "PNG", compress_level=1)
        self._pictures = base64.b64encode(png.getvalue()).decode()
        self._bytes_left = BYTES_FOR_WEIGHTS

    def start(self, network: nn.Sequential, steps: int) -> None:
        self._network = network
        self._due, self._with_weights = plan(self._run.recipe, steps)
        layers, labels = weighted_layers(network), self._labels.tolist()
        self._recorder = Recorder(self._run.folder, layers, steps=steps, labels=labels, pictures=self._pictures)
        self.after(0)

    def wants(self, step: int) -> bool:
        return step in self._due or step + 1 in self._due

    def after(self, step: int) -> None:
        if step in self._due:
            if step:
                self._recorder.note_gradients()
            self._network.eval()
            self._recorder.write(step, **self._look())
            if step in self._with_weights:
                self._keep_weights(step)
            self._network.train()
        if step + 1 in self._due:
            self._recorder.note_weights()

    def _keep_weights(self, step: int) -> None:
        graph = export(self._network, self._run.recipe, compact=True)
        if len(graph) <= self._bytes_left:
            self._bytes_left -= len(graph)
            write_atomically(self._run.folder / moments.WEIGHTS.format(step), graph)

    def _note_units(self, layer: str, activation: str, module: nn.Module, inputs: Any, outputs: Tensor) -> None:
        self._recorder.note_units(layer, activation, outputs)

    @contextmanager
    def _listening(self) -> Iterator[None]:
        """To the first activation after each layer with weights."""
        with ExitStack() as hooks:
            layer = None
            for stage in self._run.recipe.stages:
                if stage.name in self._recorder.layers:
                    layer = stage.name
                elif layer and isinstance(stage.layer, Activation):
                    note = partial(self._note_units, layer, stage.layer.type)
                    hooks.enter_context(self._network.get_submodule(stage.name).register_forward_hook(note))
                    layer = None
            yield

    @torch.no_grad()
    def _look(self) -> dict[str, Any]:
        with self._listening():
            outputs = torch.cat([self._network(images) for images in self._images.split(AT_ONCE)])
        probs = outputs if self._run.recipe.layers[-1].type == "softmax" else outputs.softmax(1)
        levels = (probs.nan_to_num(0) * moments.LEVELS).round().byte().cpu().numpy()
        first_layer = next(iter(self._recorder.layers.values()), None)
        return {
            "accuracy": round(float((outputs.argmax(1) == self._labels).float().mean()), 4),
            "answers": base64.b64encode(levels.tobytes()).decode(),
            "filters": first_filters(first_layer[0]) if first_layer else None,
        }
