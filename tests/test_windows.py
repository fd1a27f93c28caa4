"""What Windows does otherwise, simulated. None of this has run on Windows itself."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import cli
from core.recipes import recipe
from core.runs.run import Run
from core.server.worker import Worker
from training.jobs import machine


@pytest.mark.parametrize("method", ["replace", "read_bytes"])
def test_a_record_that_another_process_has_open_is_tried_again(tmp_path, monkeypatch, method):
    run, real, showing_errors = Run.create(tmp_path / "run", recipe.load("mlp"), "cpu"), getattr(Path, method), [1] * 3

    def in_use(*arguments):
        if showing_errors and showing_errors.pop():
            raise PermissionError(13, "The process cannot access the file")
        return real(*arguments)

    monkeypatch.setattr(Path, method, in_use)
    run.update(title="kept")
    assert Run.open(run.folder).name == "kept" and not showing_errors


def test_git_never_gets_the_workers_stdin(monkeypatch):
    given = []
    monkeypatch.setattr(Path, "exists", lambda path: True)
    done = subprocess.CompletedProcess([], 0, "")
    monkeypatch.setattr(subprocess, "run", lambda *_, **options: given.append(options.get("stdin")) or done)
    machine.commit.__wrapped__()
    assert set(given) == {subprocess.DEVNULL}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_thread_waits_on_stdin_while_the_worker_loads_its_libraries():
    worker = Worker()
    process, waits = psutil.Process(worker._process.pid), set()
    while not any("libtorch" in part.path for part in process.memory_maps()):
        waits |= {file.read_text() for file in Path(f"/proc/{process.pid}/task").glob("*/wchan")}
    assert process.nice() == os.nice(0)  # at a lower priority, a busy machine starves it
    worker.kill()
    assert not [wait for wait in waits if "pipe" in wait]


def test_the_app_starts_without_exec_so_that_spaces_in_paths_survive(monkeypatch):
    monkeypatch.delattr(os, "execv")
    monkeypatch.setattr(cli.paths, "ROOT", Path("C:/Users/Ada Lovelace/lab"))
    monkeypatch.setattr("streamlit.web.cli.main", lambda arguments, name: given.extend(arguments))
    given = []
    cli.cli(["app", "--theme.font", "Two words"], standalone_mode=False)
    assert given == ["run", "C:/Users/Ada Lovelace/lab/app.py", "--theme.font", "Two words"]
