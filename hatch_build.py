"""Build the wheel, in which this flat checkout becomes the one package `digitlab`."""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CODE = ("__main__.py", "app.py", "cli.py", "digitlab.py", "core/**/*.py", "pages/**/*.py", "training/**/*.py")
# core/publish/bundle.py undoes this, for a Space.
OWN_IMPORT = re.compile(r"^( *)from (cli|core|pages|training)\b", re.MULTILINE)


class NestImports(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        root = Path(self.root)
        for source in (file for pattern in CODE for file in root.glob(pattern)):
            name = source.relative_to(root).as_posix()
            copy = Path(self._scratch.name, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(OWN_IMPORT.sub(r"\1from digitlab.\2", source.read_text("utf-8")).encode())
            build_data["force_include"][str(copy)] = "__init__.py" if name == "digitlab.py" else name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
