"""Shift, rotate and spoil digits, and score a model on test images that are changed in the same way."""

from functools import lru_cache

import numpy as np
from PIL import Image

from core import mnist
from core.mnist import SIDE, Images
from core.models.model import Model

MAX_SHIFT, MAX_DEGREES, MAX_NOISE = 8, 60, 60
AMOUNTS = {
    "right": range(-MAX_SHIFT, MAX_SHIFT + 1),
    "down": range(-MAX_SHIFT, MAX_SHIFT + 1),
    "degrees": range(-MAX_DEGREES, MAX_DEGREES + 1, 10),
    "noise": range(0, MAX_NOISE + 1, 10),
}
MOST_IMAGES, FEWEST_IMAGES = 1_000, 50
MULTIPLY_ADDS_FOR_A_POINT = 3e9  # of a curve, so that a large network is scored on fewer images


def moved(images: Images, right: int = 0, down: int = 0, degrees: int = 0, noise: int = 0) -> Images:
    """Turn the images clockwise, shift them, and add noise whose spread is that percentage of white."""
    if degrees:
        turned = [Image.fromarray(image[0]).rotate(-degrees, Image.Resampling.BILINEAR) for image in images]
        images = np.stack([np.asarray(image) for image in turned])[:, None]
    framed = np.pad(images, [(0, 0), (0, 0), (MAX_SHIFT, MAX_SHIFT), (MAX_SHIFT, MAX_SHIFT)])
    top, left = MAX_SHIFT - down, MAX_SHIFT - right
    images = framed[:, :, top : top + SIDE, left : left + SIDE]
    if noise:
        images = images + np.random.default_rng(0).standard_normal(images.shape, np.float32) * (noise / 100)
    return images.clip(0, 1)


def sample_size(multiply_adds: int) -> int:
    return int(np.clip(round(MULTIPLY_ADDS_FOR_A_POINT / max(multiply_adds, 1), -1), FEWEST_IMAGES, MOST_IMAGES))


@lru_cache(maxsize=32)
def accuracies(model: Model, change: str, count: int) -> dict[int, float]:
    """The accuracy at each amount of one of AMOUNTS, on `count` images from all over the test set."""
    test = mnist.load("test")
    chosen = np.linspace(0, len(test.labels), count, endpoint=False, dtype=int).tolist()
    images, labels = test.images(chosen), test.labels[chosen]
    return {
        amount: float((model.probs(moved(images, **{change: amount})).argmax(1) == labels).mean())
        for amount in AMOUNTS[change]
    }
