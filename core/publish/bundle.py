"""The files that make up the app, for sending elsewhere. Nothing else in its folder is ever sent."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from core import paths
from core.runs.moments import WEIGHTS
from core.runs.run import FILES

FOR_TRAINING = (
    "core/**/*.py",
    "training/**/*.py",
    "assets/*.toml",
    "assets/ink.onnx",
    "assets/layout.npz",
    "assets/presets/*.toml",
    "assets/mnist/*.gz",
)
FOR_A_SPACE = (
    *FOR_TRAINING,
    *(
        "Dockerfile",
        "LICENSE",
        "requirements.txt",
        "app.py",
        "cli.py",
        "digitlab.py",
        "__init__.py",
        ".streamlit/config.toml",
        "assets/icon.svg",
    ),
    *(f"pages/**/*.{suffix}" for suffix in ("py", "js", "css", "html")),
    *(f"assets/{shelf}/*/{name}" for shelf in ("models", "seeds") for name in (*FILES, WEIGHTS.format("*"))),
)


def files(patterns: Iterable[str]) -> list[str]:
    """The matching files, relative to the app's folder. In a git checkout, only those that git tracks."""
    found = {
        path.relative_to(paths.ROOT).as_posix()
        for pattern in patterns
        for path in paths.ROOT.glob(pattern)
        if not path.is_symlink()
    }
    if (paths.ROOT / ".git").exists():
        tracked = subprocess.run(["git", "ls-files", "-z"], cwd=paths.ROOT, capture_output=True, text=True, check=True)
        found &= set(tracked.stdout.split("\0"))
    return sorted(found)


def copy(patterns: Iterable[str], folder: Path) -> None:
    """Lay the files out as a checkout has them, which for an installed package undoes hatch_build.py."""
    for name in files(patterns):
        content = (paths.ROOT / name).read_bytes()
        if name.endswith(".py"):
            content = re.sub(rb"(?m)^( *from )digitlab\.", rb"\1", content)
        target = folder / ("digitlab.py" if name == "__init__.py" else name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
