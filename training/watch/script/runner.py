"""Run a script as `python SCRIPT` would, and start watching when it imports PyTorch.

Importing PyTorch sooner would change the results of a script that first sets its threads or its GPU.
"""

import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from core import paths
from core.errors import LabError

OUR_NAMES = () if paths.PACKAGE else ("cli", "core", "pages", "training")  # which a script may use for its own files


class AfterImport(MetaPathFinder):
    def __init__(self, name: str, then: Callable[[], None]) -> None:
        self._name, self._then, self._searching = name, then, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._searching:
            return None
        self._searching = True
        spec: Any = importlib.util.find_spec(name)
        self._searching, execute = False, spec.loader.exec_module

        def execute_and_go_on(module: ModuleType) -> None:
            sys.meta_path.remove(self)
            execute(module)
            self._then()

        spec.loader.exec_module = execute_and_go_on
        return spec


class Imports:
    """Two views of what can be imported, the script's and ours, of which one is in force at a time."""

    def __init__(self, script: Path) -> None:
        self._path = [str(script.resolve().parent), *sys.path[1:]]
        self._modules: dict[str, ModuleType] = {}

    def swap(self) -> None:
        leaving = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in OUR_NAMES}
        sys.modules.update(self._modules)
        self._modules, self._path, sys.path[:] = leaving, list(sys.path), self._path

    @contextmanager
    def swapped(self) -> Iterator[None]:
        self.swap()
        try:
            yield
        finally:
            self.swap()


def _without_our_frames(error: BaseException | None) -> None:
    """So that the traceback is the one that the script would have had."""
    while error:
        kept, entry = [], error.__traceback__
        while entry:
            if Path(entry.tb_frame.f_code.co_filename).parent != Path(__file__).parent:
                kept.append(entry)
            entry = entry.tb_next
        error.__traceback__ = None
        for entry in reversed(kept):
            error.__traceback__ = TracebackType(error.__traceback__, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
        error = error.__context__


def run_script(script: Path, arguments: Sequence[str], out: Path | None) -> None:
    """Exits with the script's own status."""
    try:
        source = script.read_bytes()
    except OSError as error:
        raise LabError(f"{script} cannot be read: {error.strerror}.") from None
    if script.suffix == ".ipynb":
        raise LabError("In a notebook, put the training inside `with digitlab.watch() as run:`.")
    if out and (out := out.absolute()).is_dir() and any(out.iterdir()):
        from core.runs.run import check_free

        check_free(out)
    imports, watching, main = Imports(script), ExitStack(), ModuleType("__main__")
    main.__file__ = str(script.absolute())

    def start() -> None:
        with imports.swapped():
            from training.watch.script.session import Watch

            watching.enter_context(Watch(script.name, out))

    sys.meta_path.insert(0, finder := AfterImport("torch", start))
    sys.argv, sys.modules["__main__"] = [str(script), *arguments], main
    ending: BaseException | None = None
    imports.swap()
    try:
        exec(compile(source, main.__file__, "exec", dont_inherit=True), main.__dict__)
    except SystemExit as exit:
        ending = exit
    except BaseException as error:
        _without_our_frames(ending := error)
        sys.excepthook(type(error), error, error.__traceback__)
    if finder in sys.meta_path:
        print(f"{script.name} never imported PyTorch, so nothing was checked.", file=sys.stderr)
    with imports.swapped():
        watching.__exit__(type(ending) if ending else None, ending, None)
    if isinstance(ending, SystemExit):
        raise ending
    sys.exit(0 if ending is None else 130 if isinstance(ending, KeyboardInterrupt) else 1)
