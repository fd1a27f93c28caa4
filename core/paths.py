"""Where things are: shipped assets beside the code, everything written in the user's data folder."""

import os
from functools import lru_cache
from pathlib import Path

import platformdirs

ROOT = Path(__file__).resolve().parent.parent
ASSETS = ROOT / "assets"
PRESETS = ASSETS / "presets"
SHIPPED = ASSETS / "models"
OTHER_SEEDS = ASSETS / "seeds"  # of the twins
LAYOUT_WEIGHTS = ASSETS / "layout.npz"
INK_GRAPH = ASSETS / "ink.onnx"
PACKAGE = __name__.removesuffix("core.paths")  # "digitlab." once installed, and empty in a checkout
COMMAND = "digitlab" if PACKAGE else "python cli.py"
DEFAULT_MODEL = "reader"
MODEL_FILE, ANSWERS_FILE = "model.onnx", "answers.npy"


def home() -> Path:
    return Path(os.environ.get("DIGITLAB_HOME") or platformdirs.user_data_dir("digitlab")).expanduser().absolute()


def space_host() -> str:
    """The app's own host name on a Hugging Face Space, and empty anywhere else."""
    return os.environ.get("SPACE_HOST", "").partition(",")[0]


def runs_folder() -> Path:
    """Holds <visitor>/<run id>/."""
    return home() / "runs"


@lru_cache(maxsize=4_096)
def _stored_folder(runs: Path, name: str) -> Path:
    """Remembered, since a class asks for its runs many times a second, and a search goes through every visitor."""
    return next(runs.glob(f"*/{name}"))


def find_run_folder(name: str) -> Path | None:
    """The folder of a shipped run's name or a stored run's id. Safe for text from a URL: never a path."""
    if not (len(name) <= 64 and name.isascii() and name.replace("-", "").isalnum()):
        return None
    for shelf in (SHIPPED, OTHER_SEEDS):
        if (shelf / name).is_dir():
            return shelf / name
    try:
        return folder if (folder := _stored_folder(runs_folder(), name)).exists() else None
    except StopIteration:  # there is none, which is not remembered
        return None
