"""The ONNX file is the model: run it and score it with onnxruntime."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from core import paths
from core.errors import LabError
from core.mnist import Digits, Images

UNSURE_KEY = "unsure_below"  # in the file's metadata, where a run has calibrated it
UNCALIBRATED = 0.5  # otherwise: unsure unless the best digit is likelier than all the others together
BATCH = 64  # keeps the activations in the CPU's cache


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; it need not print them too
    options.enable_cpu_mem_arena = False  # an arena would keep the largest request's memory for good
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Model:
    def __init__(self, graph: bytes, threads: int = 1) -> None:
        self._session = open_session(graph, threads)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if [(one.name, one.shape[1:]) for one in inputs] != [("image", [1, 28, 28])] or outputs[0].name != "probs":
            raise LabError("Expected a model with the input image [N, 1, 28, 28] and the first output probs [N, 10].")
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.unsure_below = float(metadata.get(UNSURE_KEY, UNCALIBRATED))
        self.map_names: list[str] = [output.name for output in self._session.get_outputs()[1:]]

    def probs(self, images: Images) -> NDArray[np.float32]:
        """[N, 10]"""
        batches = (images[start : start + BATCH] for start in range(0, len(images), BATCH))
        return np.concatenate([self._session.run(["probs"], {"image": batch})[0] for batch in batches])

    def feature_maps(self, image: Images) -> dict[str, NDArray[np.float32]]:
        """[channels, height, width] by layer, for a batch of one."""
        maps = self._session.run(None, {"image": image})[1:]
        return {name: batch[0] for name, batch in zip(self.map_names, maps, strict=True)}

    def accuracy(self, digits: Digits) -> float:
        return float((self.probs(digits.images()).argmax(1) == digits.labels).mean())


@lru_cache(maxsize=32)
def _load(path: Path, modified: int) -> Model:
    try:
        return Model(path.read_bytes())
    except LabError:
        raise
    except Exception:  # onnxruntime's errors share no narrower base
        raise LabError(f"{path.name} is not a readable ONNX model.") from None


def load(path: Path) -> Model:
    try:
        return _load(path, path.stat().st_mtime_ns)
    except OSError:
        raise LabError(f"There is no {path.name} in {path.parent.name}: only a finished run has a model.") from None


def locate(name_or_path: str) -> Path:
    """The model file of a shipped name, a run's id, a run folder or a file. For the command line only."""
    path = paths.find_run_folder(name_or_path) or Path(name_or_path)
    if not path.exists():
        names = ", ".join(sorted(folder.name for folder in paths.SHIPPED.iterdir()))
        raise LabError(f"{name_or_path} is not a shipped model ({names}), a run folder or an ONNX file.")
    return path / paths.MODEL_FILE if path.is_dir() else path
