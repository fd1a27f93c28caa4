"""The JSON that pages/widgets/figures.js draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core import mnist
from core.ink.view import packed
from core.inside.evidence import Cell
from core.inside.network import GraphStep, Network
from core.inside.words import what_it_does
from core.models.model import Values
from core.recipes.layers import shape_text

MAX_FLAT_SHOWN = 1_024
MAX_PICTURES, MAX_FILTERS = 27, 64
Figure = dict[str, Any]


def network(opened: Network, activations: dict[str, Values]) -> Figure:
    def card(step: GraphStep) -> Figure:
        values = activations[step.tensor]
        flat = values.ndim == 1 or values.shape[1] == 1
        return {
            "name": step.name,
            "shape": shape_text(step.shape),
            "text": what_it_does(step),
            "range": [float(end) for end in np.nan_to_num([values.min(), values.max()])],
            "count": values.size,
            "row" if flat else "maps": packed(values.reshape(1, -1)[:, :MAX_FLAT_SHOWN] if flat else values),
            "scores": np.nan_to_num(values).tolist() if opened.gives_scores(step) else None,
        }

    return {"part": "network", "steps": [card(step) for step in opened.steps]}


def pictures(images: Values, captions: Sequence[str], size: int = 64, **more: Any) -> Figure:
    """A row of images [N, side, side], each with its own brightness scale."""
    items = [{"image": packed(image[None]), "caption": text} for image, text in zip(images, captions, strict=True)]
    return {"part": "pictures", "items": items, "size": size, **more}


def test_images(indices: Sequence[int], captions: Sequence[str]) -> Figure:
    return pictures(mnist.load("test").images(list(indices))[:, 0], captions, indices=indices)


def heat(image: Values, maps: Values, captions: Sequence[str], size: int) -> Figure:
    """Maps on one scale, each laid over the image."""
    figure = pictures(np.tile(image[0], (len(maps), 1, 1)), captions, size)
    return figure | {"heat": packed(maps)}


def rounded(values: Values) -> NDArray[np.float64]:
    """To what a cell of the page's grids has room for."""
    exact = values.astype(np.float64)
    return np.where(np.abs(exact) < 100, exact.round(2), exact.round())


def cell(step: GraphStep, one: Cell, source: Values, output: Values, place: tuple[int, int, int], read: int) -> Figure:
    """`place` is the output's channel, row and column; `read` is which of the channels under the filter to show."""
    channel, row, column = place
    source = source if source.ndim == 3 else source.reshape(-1, 1, 1)
    reach = (one.kernel.shape[2] - 1) * step.attributes.get("dilations", [1])[-1] + 1
    return {
        "part": "cell",
        "source": packed(source[None, one.first_channel + read]),
        "output": packed(output[None, channel]),
        "window": [one.top, one.left, reach],
        "place": [row, column],
        "grids": [rounded(values[read]).tolist() for values in (one.patch, one.kernel, one.products)],
    }


def filters_around(step: GraphStep, chosen: int) -> range:
    first = chosen - chosen % MAX_FILTERS
    return range(first, min(first + MAX_FILTERS, len(step.weights[0])))


def filters(step: GraphStep, read: int, chosen: int) -> Figure:
    numbers = list(filters_around(step, chosen))
    kernels = step.weights[0][numbers, read]
    side = max(kernels.shape[1:])
    square = np.pad(kernels, ((0, 0), (0, side - kernels.shape[1]), (0, side - kernels.shape[2])))
    return pictures(square, list(map(str, numbers)), 44, indices=numbers, chosen=chosen, signed=True, noun="Filter")
