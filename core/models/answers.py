"""A model's answers to the 10,000 test images. A run saves them, since scoring can take seconds."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import mnist, paths
from core.mnist import CLASSES
from core.models import model
from core.runs.run import Run

COLUMNS = np.dtype([("digit", "u1"), ("confidence", "<f4")])
SPOT_CHECK = 64  # test images, on which saved answers must be the model's
ROUNDING = 3e-4  # another CPU can move an accuracy by this much


class Answers(NamedTuple):
    table: NDArray[Any]  # [10000] of COLUMNS

    @classmethod
    def by(cls, network: model.Model) -> "Answers":
        probs = network.probs_of(mnist.load("test"))
        return cls(np.asarray(np.rec.fromarrays([probs.argmax(1), probs.max(1)], dtype=COLUMNS)))

    def save(self, folder: Path) -> None:
        np.save(folder / paths.ANSWERS_FILE, self.table)

    @property
    def digits(self) -> NDArray[np.uint8]:
        return self.table["digit"]

    @property
    def confidence(self) -> NDArray[np.float32]:
        return self.table["confidence"]

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.digits == mnist.labels("test")

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    def confusion(self) -> NDArray[np.int64]:
        """How many images of each label got each answer. [label, answer]"""
        cells = mnist.labels("test") * CLASSES + self.digits
        return np.bincount(cells, minlength=CLASSES**2).reshape(CLASSES, CLASSES)

    def most_confident(self, among: NDArray[np.bool_]) -> list[int]:
        chosen = np.flatnonzero(among)
        return chosen[np.argsort(-self.confidence[chosen], kind="stable")].tolist()


@lru_cache(maxsize=8)
def _scored(network: model.Model) -> Answers:
    return Answers.by(network)


def _saved(model_path: Path) -> Answers | None:
    """The answers saved beside a model, or None if there are none."""
    if model_path.name == paths.MODEL_FILE:
        with suppress(OSError, ValueError, EOFError):
            table = np.load(model_path.with_name(paths.ANSWERS_FILE))
            if table.dtype == COLUMNS and table.shape == mnist.labels("test").shape and table["digit"].max() < CLASSES:
                return Answers(table)
    return None


@lru_cache(maxsize=64)
def _spot_check(network: model.Model) -> model.Values:
    return network.probs(mnist.load("test").images(slice(SPOT_CHECK))).max(1)


def _fit(saved: Answers, network: model.Model) -> bool:
    return np.allclose(_spot_check(network), saved.confidence[:SPOT_CHECK], rtol=0, atol=1e-4)


def of(model_path: Path) -> Answers:
    network, saved = model.load(model_path), _saved(model_path)
    return saved if saved and _fit(saved, network) else _scored(network)


def is_its_own_model(run: Run) -> bool:
    """Whether the model in a finished run's folder is the one that it trained, and not one copied there."""
    if run.shipped or run.is_sealed:
        return True
    if saved := _saved(run.model_path):
        return _fit(saved, model.load(run.model_path))
    return abs(of(run.model_path).accuracy - (run.record.test_accuracy or 0)) < ROUNDING
