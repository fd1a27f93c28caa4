"""The ONNX file is the model: run it and score it with onnxruntime."""

import threading
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from core import paths
from core.errors import LabError
from core.mnist import CLASSES, IMAGE_SHAPE, PIXELS, SIDE, Images, LabelledImages

PRODUCER = "digitlab"
UNSURE_KEY = "unsure_below"  # in the file's metadata, where a run has calibrated it
UNCALIBRATED = 0.5  # otherwise: unsure unless the best digit is likelier than all the others together
BATCH, MAX_FIXED_BATCH = 16, 10_000  # the first keeps the activations small, and in the CPU's cache
CACHE_BYTES, SESSION_BYTES = 200_000_000, 2_000_000
LAYOUTS = ([1, SIDE, SIDE], [SIDE, SIDE, 1], [PIXELS])  # with one channel, all three hold the pixels in the same order
EXPECTED = (
    "Expected one float32 input of shape [N, 1, 28, 28], [N, 28, 28, 1] or [N, 784], "
    "and an output [N, 10] of logits, log-probabilities or probabilities"
)
Values = NDArray[np.float32]
_batches_at_once = threading.Semaphore(2)  # a batch of a wide network can take 100 MB, and a class has many viewers


def open_session(graph: bytes | Path, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; it need not print them too
    options.enable_cpu_mem_arena = False  # an arena would keep the largest request's memory for good
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _shape_text(shape: list[int | str | None]) -> str:
    return f"[{', '.join(str(size) if isinstance(size, int) else 'N' for size in shape)}]"


def _kind_of(scores: Values) -> str:
    def add_up_to_one(probs: Values) -> bool:
        return bool(probs.min() >= 0 and np.allclose(probs.sum(1), 1, atol=1e-3))

    if add_up_to_one(scores):
        return "probabilities"
    return "log-probabilities" if scores.max() < 1e-3 and add_up_to_one(np.exp(scores)) else "logits"


class Model:
    """Any digit classifier, behind one interface. By its path, its weights can be in a file beside it."""

    def __init__(self, graph: bytes | Path, threads: int = 1) -> None:
        self._session = open_session(graph, threads)
        inputs, outputs = self._session.get_inputs(), [output.name for output in self._session.get_outputs()]
        if len(inputs) != 1 or inputs[0].type != "tensor(float)" or inputs[0].shape[1:] not in LAYOUTS:
            found = " and ".join(f"{one.type} {_shape_text(one.shape)}" for one in inputs)
            raise LabError(f"{EXPECTED}, but this model takes {found or 'no input'}.")
        self.input_name, (batch, *self._layout) = inputs[0].name, inputs[0].shape
        self.takes = _shape_text(inputs[0].shape)
        self._fixed_batch = batch if isinstance(batch, int) and batch > 0 else 0
        if self._fixed_batch > MAX_FIXED_BATCH:
            raise LabError(f"This model's batch is fixed at {batch:,}, over the limit of {MAX_FIXED_BATCH:,}.")
        self.output_name, self.gives = self._find_scores(outputs)
        metadata = self._session.get_modelmeta()
        self.is_ours = metadata.producer_name == PRODUCER
        self.unsure_below = float(metadata.custom_metadata_map.get(UNSURE_KEY, UNCALIBRATED))
        self.map_names: list[str] = outputs[1:] if self.is_ours else []

    def _find_scores(self, outputs: list[str]) -> tuple[str, str]:
        """The output that holds the answer, and its kind. A file need not declare either, so try it."""
        feed = self.feed(np.random.default_rng(0).random((2, *IMAGE_SHAPE), np.float32)[: self._fixed_batch or 2])
        try:
            results = dict(zip(outputs, self._session.run(None, feed), strict=True))
        except Exception:  # onnxruntime's errors share no narrower base
            raise LabError(f"{EXPECTED}, but this model fails on a batch of {len(feed[self.input_name])}.") from None
        for name, scores in results.items():
            if np.shape(scores) == (len(feed[self.input_name]), CLASSES) and scores.dtype.kind == "f":
                return name, _kind_of(scores)
        found = " and ".join(_shape_text(output.shape) for output in self._session.get_outputs())
        raise LabError(f"{EXPECTED}, but this model gives {found}.")

    def feed(self, images: Images) -> dict[str, Values]:
        if len(images) < self._fixed_batch:
            images = np.resize(images, (self._fixed_batch, *IMAGE_SHAPE))  # filled up with repeats
        return {self.input_name: images.reshape(-1, *self._layout)}

    def _scores(self, images: Images) -> Values:
        with _batches_at_once if len(images) > 1 else nullcontext():
            return self._session.run([self.output_name], self.feed(images))[0][: len(images)]

    def probs(self, images: Images) -> Values:
        """The probability of each digit. [N, 1, 28, 28] -> [N, 10]"""
        size = self._fixed_batch or BATCH
        scores = np.concatenate([self._scores(images[start : start + size]) for start in range(0, len(images), size)])
        if not np.isfinite(scores.max(1)).all():
            raise LabError("The model gives NaN or infinite scores, so its training has probably diverged.")
        return scores if self.gives == "probabilities" else softmax(scores)

    def feature_maps(self, image: Images) -> dict[str, Values]:
        """Each shown layer's maps [channels, height, width], for a batch of one."""
        maps = self._session.run(self.map_names, self.feed(image)) if self.map_names else []
        return {name: batch[0] for name, batch in zip(self.map_names, maps, strict=True)}

    def probs_of(self, digits: LabelledImages) -> Values:
        """A part at a time: as floats, the whole test set would take 31 MB."""
        starts = range(0, len(digits.labels), max(self._fixed_batch, 64 * BATCH))
        return np.concatenate([self.probs(digits.images(slice(start, start + starts.step))) for start in starts])

    def accuracy(self, digits: LabelledImages) -> float:
        return float((self.probs_of(digits).argmax(1) == digits.labels).mean())


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@cached(LRUCache(CACHE_BYTES, getsizeof=lambda loaded: loaded[1]), lock=threading.Lock())
def _load(path: Path, modified: int, size: int) -> tuple[Model, int]:
    """The model and its weight in the cache, which holds a whole class's small models, or a few large ones."""
    try:
        return Model(path), min(2 * size + SESSION_BYTES, CACHE_BYTES)
    except LabError:
        raise
    except Exception:
        raise LabError(f"{path.name} is not a readable ONNX model, or its weights file is not beside it.") from None


def load(path: Path) -> Model:
    try:
        stat = path.stat()
        return _load(path, stat.st_mtime_ns, stat.st_size)[0]
    except OSError:
        raise LabError(f"There is no {path.name} in {path.parent.name}: only a finished run has a model.") from None


def locate(name_or_path: str) -> Path:
    """The model file of a shipped name, a run's id, a run folder or a file. For the command line only."""
    path = paths.find_run_folder(name_or_path) or Path(name_or_path)
    if not path.exists():
        names = ", ".join(sorted(folder.name for folder in paths.SHIPPED.iterdir()))
        raise LabError(f"{name_or_path} is not a shipped model ({names}), a run folder or an ONNX file.")
    return path / paths.MODEL_FILE if path.is_dir() else path
