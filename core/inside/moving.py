"""Shift and rotate digits, and score a model on the moved test set."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from core.mnist import Images, LabelledImages
from core.models.model import Model
from core.runs.run import Row, Run

PAIR = ("mlp", "small")  # the shipped runs that are set side by side
TABLE = "moved.csv"  # in their folders
MAX_SHIFT, MAX_DEGREES = 8, 60


def moved(images: Images, right: int = 0, down: int = 0, degrees: int = 0) -> Images:
    """Turn the images clockwise about the middle, then shift them."""

    def move(image: Images) -> Image.Image:
        return Image.fromarray(image[0]).rotate(-degrees, Image.Resampling.BILINEAR, translate=(right, down))

    return np.stack([np.asarray(move(image)) for image in images])[:, None]


def accuracy_when_moved(model: Model, digits: LabelledImages, right: int, degrees: int) -> float:
    return float((model.probs(moved(digits.images(), right, 0, degrees)).argmax(1) == digits.labels).mean())


def rows(model: Model, digits: LabelledImages) -> Iterator[Row]:
    moves = {(right, 0) for right in range(-MAX_SHIFT, MAX_SHIFT + 1)}
    moves |= {(0, degrees) for degrees in range(-MAX_DEGREES, MAX_DEGREES + 1, 10)}
    for right, degrees in sorted(moves):
        yield {"right": right, "degrees": degrees, "accuracy": accuracy_when_moved(model, digits, right, degrees)}


def accuracies(run: Run) -> dict[tuple[float, float], float]:
    """The accuracies of a run in PAIR, by pixels to the right and degrees."""
    return {(row["right"], row["degrees"]): row["accuracy"] for row in run.rows(TABLE)}
