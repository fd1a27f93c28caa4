"""The ONNX file is the model: run it and score it with onnxruntime."""

import os
import re
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from core import paths
from core.errors import LabError
from core.mnist import CLASSES, IMAGE_SHAPE, Images, LabelledImages
from core.models import scaling
from core.models.feeding import Feeding, Pixels, candidates, shape_text

PRODUCER = "digitlab"
UNSURE_KEY = "unsure_below"  # in the file's metadata, where a run has calibrated it
PIXELS_KEY = "pixels"  # the same, where `watch` has put a script's own scaling into the graph
PIXELS_VARIABLE = "DIGITLAB_PIXELS"  # how --pixels reaches the server, and every other place that loads a model
UNCALIBRATED = 0.5  # otherwise: unsure unless the best digit is likelier than all the others together
TRUSTED_FROM, NEVER_SURE = 0.8, 1.01  # the accuracy that someone else's model needs for a reading to be ok
BATCH, MAX_FIXED_BATCH = 16, 10_000  # the first keeps the activations small, and in the CPU's cache
CACHE_BYTES, SESSION_BYTES = 200_000_000, 2_000_000
EXPECTED = (
    "Expected one input of 28 × 28 pixels, such as [N, 1, 28, 28], [N, 28, 28, 1] or [N, 784], "
    "and an output [N, 10] of logits, log-probabilities or probabilities"
)
FROM_0_TO_1 = "a score from 0 to 1 for each digit"  # as a last sigmoid does
Values = NDArray[np.float32]
_batches_at_once = threading.Semaphore(2)  # a batch of a wide network can take 100 MB, and a class has many viewers


def open_session(graph: bytes | Path, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; it need not print them too
    options.enable_cpu_mem_arena = False  # an arena would keep the largest request's memory for good
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _cause(error: Exception) -> str:
    """onnxruntime's message, without its codes and its paths."""
    text = re.split(r"\) |failed:|Status Message: | : ", str(error).strip().partition("\n")[0])[-1]
    return re.sub(r"\S*[/\\]\S*\s?", "", text).strip()[:200]


def _kind_of(scores: Values) -> str:
    def add_up_to_one(probs: Values) -> bool:
        return bool(probs.min() >= 0 and np.allclose(probs.sum(1), 1, atol=0.02))  # in 8 or 16 bits too

    if add_up_to_one(scores):
        return "probabilities"
    if scores.max() < 1e-3 and add_up_to_one(np.exp(scores)):
        return "log-probabilities"
    return FROM_0_TO_1 if scores.min() >= 0 and 0.5 < scores.max() <= 1 else "logits"


class Model:
    """Any digit classifier, behind one interface. By its path, its weights can be in a file beside it."""

    def __init__(self, graph: bytes | Path, threads: int = 1, pixels: Pixels | None = None) -> None:
        self.softmaxes_in_a_row = 0
        self._session = self._open(graph, threads)
        metadata = self._session.get_modelmeta()
        self.is_ours = metadata.producer_name == PRODUCER
        self.unsure_below = float(metadata.custom_metadata_map.get(UNSURE_KEY, UNCALIBRATED))
        self.map_names = [output.name for output in self._session.get_outputs()[1:]] if self.is_ours else []
        self.feeding, self.output_name = self._find_a_way()
        self.gives, self.pixels_are, self.is_poor = "probabilities", "in the graph", False
        if not self.is_ours:
            is_included = PIXELS_KEY in metadata.custom_metadata_map
            self._find_the_pixels(Pixels() if is_included else pixels)
            self.pixels_are = "in the graph" if is_included else "given" if pixels else "guessed"

    def _open(self, graph: bytes | Path, threads: int) -> onnxruntime.InferenceSession:
        if isinstance(graph, bytes):
            return open_session(graph, threads)
        with suppress(Exception):  # onnxruntime's errors share no narrower base
            if (session := open_session(graph, threads)).get_modelmeta().producer_name == PRODUCER:
                return session
        from core.models import foreign  # onnx is slow to import, and our own files do without it

        proto = foreign.load(graph)
        self.softmaxes_in_a_row = foreign.softmaxes_in_a_row(proto)
        try:
            return open_session(proto.SerializeToString(), threads)
        except Exception as error:
            raise LabError(f"onnxruntime cannot load {graph.name}: {_cause(error)}") from None

    def _find_a_way(self) -> tuple[Feeding, str]:
        """How to feed it, and the output that holds the answer. A file need not declare either truly, so try."""
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self.takes = " and ".join(f"{one.type[7:-1]} {shape_text(one.shape)}" for one in inputs) or "no input"
        fault = f"takes {self.takes}"
        for feeding in candidates(inputs[0].name, inputs[0].type, inputs[0].shape) if len(inputs) == 1 else ():
            if feeding.batch > MAX_FIXED_BATCH:
                raise LabError(f"This model's batch is fixed at {feeding.batch:,}, over {MAX_FIXED_BATCH:,}.")
            count = feeding.batch or 3
            try:
                results = self._session.run(None, feeding.feed(np.zeros((count, *IMAGE_SHAPE), np.float32)))
            except Exception as error:
                fault = f"fails on a batch of {count}: {_cause(error)}"
                continue
            for output, scores in zip(outputs, results, strict=True):
                if (
                    isinstance(scores, np.ndarray)
                    and scores.squeeze().shape == np.empty((count, CLASSES)).squeeze().shape
                ):
                    return feeding, output.name
            fault = f"gives {' and '.join(shape_text(output.shape) for output in outputs)}"
        raise LabError(f"{EXPECTED}, but this model {fault.rstrip('.')}.")

    def _find_the_pixels(self, given: Pixels | None) -> None:
        def probs_with(pixels: Pixels, images: Images) -> Values:
            self.feeding = self.feeding._replace(pixels=pixels)
            with np.errstate(all="ignore"):  # the wrong scale can overflow
                self.gives = _kind_of(scores := self._scores(images))
                return self._as_probs(scores)

        trial = scaling.try_out(probs_with, given) if given else scaling.guess(probs_with)
        probs_with(trial.pixels, scaling.sample().images(slice(scaling.GLANCE)))
        self.is_poor = trial.accuracy < TRUSTED_FROM
        if self.is_poor:
            self.unsure_below = NEVER_SURE

    def _scores(self, images: Images) -> Values:
        size, parts = self.feeding.batch or BATCH, []
        for start in range(0, len(images), size):
            batch = images[start : start + size]
            with _batches_at_once if len(batch) > 1 else nullcontext():
                (scores,) = self._session.run([self.output_name], self.feeding.feed(batch))
            parts.append(scores.reshape(-1, CLASSES)[: len(batch)])
        return np.concatenate(parts).astype(np.float32, copy=False)

    def _as_probs(self, scores: Values) -> Values:
        if self.gives == FROM_0_TO_1:
            return (scores + 1e-12) / (scores + 1e-12).sum(1, keepdims=True)
        return scores if self.gives == "probabilities" else softmax(scores)

    def probs(self, images: Images) -> Values:
        """The probability of each digit. [N, 1, 28, 28] -> [N, 10]"""
        if not np.isfinite((scores := self._scores(images)).max(1)).all():
            raise LabError("The model gives NaN or infinite scores, so its training has probably diverged.")
        return self._as_probs(scores)

    def feature_maps(self, image: Images) -> dict[str, Values]:
        """Each shown layer's maps [channels, height, width], for a batch of one."""
        maps = self._session.run(self.map_names, self.feeding.feed(image)) if self.map_names else []
        return {name: batch[0] for name, batch in zip(self.map_names, maps, strict=True)}

    def probs_of(self, digits: LabelledImages) -> Values:
        """A part at a time: as floats, the whole test set would take 31 MB."""
        starts = range(0, len(digits.labels), max(self.feeding.batch, 64 * BATCH))
        return np.concatenate([self.probs(digits.images(slice(start, start + starts.step))) for start in starts])

    def accuracy(self, digits: LabelledImages) -> float:
        return float((self.probs_of(digits).argmax(1) == digits.labels).mean())


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@cached(LRUCache(CACHE_BYTES, getsizeof=lambda loaded: loaded[1]), lock=threading.Lock())
def _load(path: Path, modified: int, size: int, pixels: Pixels | None) -> tuple[Model, int]:
    """The model and its weight in the cache, which holds a whole class's small models, or a few large ones."""
    return Model(path, pixels=pixels), min(2 * size + SESSION_BYTES, CACHE_BYTES)


def load(path: Path, pixels: Pixels | None = None) -> Model:
    if not pixels and (given := os.environ.get(PIXELS_VARIABLE)):
        pixels = Pixels.parse(given)
    try:
        stat = path.stat()
        return _load(path, stat.st_mtime_ns, stat.st_size, pixels)[0]
    except OSError:
        raise LabError(f"There is no {path.name} in {path.parent.name}: only a finished run has a model.") from None


def locate(name_or_path: str) -> Path:
    """The model file of a shipped name, a run's id, a run folder or a file. For the command line only."""
    path = paths.find_run_folder(name_or_path) or Path(name_or_path)
    if not path.exists():
        names = ", ".join(sorted(folder.name for folder in paths.SHIPPED.iterdir()))
        raise LabError(f"{name_or_path} is not a shipped model ({names}), a run folder or an ONNX file.")
    return path / paths.MODEL_FILE if path.is_dir() else path
