"""Read files of pictures and strokes with a model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from core import strokes
from core.errors import LabError
from core.mnist import Images
from core.model import Model

Result = dict[str, Any]


def _read(source: str, image: Images | None, model: Model) -> Result:
    if image is None:
        return {"source": source, "status": "blank", "text": "", "confidence": 0.0}
    probs = model.probs(image)[0]
    return {"source": source, "status": "ok", "text": str(probs.argmax()), "confidence": float(probs.max())}


def _error(source: str, message: object) -> Result:
    return {"source": source, "status": "error", "text": "", "confidence": 0.0, "message": str(message)}


def read_file(path: Path, model: Model) -> Iterator[Result]:
    try:
        with path.open("rb") as file:
            if path.suffix.lower() != ".jsonl":
                from core import pictures  # OpenCV is slow to import

                yield _read(str(path), pictures.digit_in(file), model)
                return
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        drawing = strokes.checked(strokes.parse_json(line)["strokes"])
                        yield _read(f"{path}:{number}", strokes.draw(drawing) if drawing else None, model)
                except LabError as error:
                    yield _error(f"{path}:{number}", f"Line {number}: {error}")
    except OSError as error:
        yield _error(str(path), f"The file cannot be opened: {error.strerror}.")
    except LabError as error:
        yield _error(str(path), error)
