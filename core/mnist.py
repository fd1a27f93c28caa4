"""Read and check MNIST. `training.data` downloads a file again when this module refuses it."""

import gzip
import hashlib
import zlib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import paths
from core.errors import LabError

SIDE, CLASSES = 28, 10
IMAGE_SHAPE, PIXELS = (1, SIDE, SIDE), SIDE * SIDE
TRAIN_SIZE, TEST_SIZE = 60_000, 10_000
BOX = 20  # each digit is fitted into this many pixels square
NOT_A_DIGIT = CLASSES  # the label of a scribble; MNIST itself has none
BUNDLED = paths.ASSETS / "mnist"
# Of the unpacked bytes, so that any mirror's packing will do.
MD5 = {
    "train-images-idx3-ubyte.gz": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte.gz": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte.gz": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte.gz": "27ae3e4e09519cfbb04c329615203637",
}

PREFIX = {"train": "train", "test": "t10k"}

Split = Literal["train", "test"]
Images = NDArray[np.float32]  # [N, 1, 28, 28], 0 to 1, white ink on black


class LabelledImages(NamedTuple):
    pixels: NDArray[np.uint8]  # [N, 1, 28, 28]
    labels: NDArray[np.int64]  # [N]

    def part(self, which: slice) -> "LabelledImages":
        return LabelledImages(self.pixels[which], self.labels[which])

    def images(self, which: slice | list[int] = slice(None)) -> Images:
        return self.pixels[which].astype(np.float32) / np.float32(255)


class DamagedFile(LabError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The MNIST file {name} is missing or damaged. Any training run downloads it again.")
        self.name = name


def downloads() -> Path:
    return paths.home() / "mnist"


def unpack(name: str) -> bytes:
    for folder in (BUNDLED, downloads()):
        try:
            content = gzip.decompress((folder / name).read_bytes())
        except (OSError, EOFError, zlib.error):
            continue
        if hashlib.md5(content, usedforsecurity=False).hexdigest() == MD5[name]:
            return content
    raise DamagedFile(name)


@cache
def labels(split: Split) -> NDArray[np.int64]:
    return np.frombuffer(unpack(f"{PREFIX[split]}-labels-idx1-ubyte.gz"), np.uint8, offset=8).astype(np.int64)


@cache
def load(split: Split) -> LabelledImages:
    pixels = np.frombuffer(unpack(f"{PREFIX[split]}-images-idx3-ubyte.gz"), np.uint8, offset=16)
    return LabelledImages(pixels.reshape(-1, *IMAGE_SHAPE), labels(split))
