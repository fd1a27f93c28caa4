import csv
import os
import re
import secrets
import signal
import statistics
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from cli import parse_values
from core import mnist, paths
from core.analysis import sweep
from core.errors import LabError
from core.models import model
from core.recipes import recipe
from core.runs import store
from core.runs.run import STEPS, Run
from tests.conftest import command_line, eventually
from tests.driving import free_port

SWEEP = ["sweep", "mlp", "--seeds", "2", "--set", "epochs=0.5", "--set", "optimiser.lr=0.05,1e20"]


@pytest.mark.slow
def test_a_second_call_goes_on_where_the_first_stopped(tmp_path):
    with subprocess.Popen([sys.executable, paths.ROOT / "cli.py", *SWEEP, "--out", tmp_path / "out"]) as process:
        eventually(lambda: list(tmp_path.glob(f"out/*-seed-1/{STEPS}")))
        process.send_signal(signal.SIGKILL)
    first = {file: file.stat().st_mtime_ns for file in tmp_path.glob("out/*-seed-0/*")}
    next(tmp_path.glob("out/*-seed-1/run.json")).write_text("{")  # a damaged run is trained again
    done = command_line(*SWEEP, "--out", tmp_path / "out")
    assert done.returncode == 0 and "2 diverged" in done.stdout
    assert first == {file: file.stat().st_mtime_ns for file in first}

    linked = [store.find(name) for name in re.search(r"compare\?runs=(\S+)", done.stdout)[1].split(",")]
    accuracies = [run.record.test_accuracy for run in linked if run.finished]
    good, bad = csv.DictReader((tmp_path / "out/summary.csv").read_text("utf-8-sig").splitlines())
    assert (len(linked), good["name"], good["finished"], bad["not_finished"]) == (4, "mlp optimiser.lr=0.05", "2", "2")
    assert float(good["test_accuracy"]) == statistics.fmean(accuracies) > 0.8
    assert float(good["test_accuracy_sd"]) == statistics.stdev(accuracies) > 0


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.1,1e-2", [0.1, 0.01]),
        ("adam, sgd", ["adam", "sgd"]),
        ("{rotate=5,shift=1},{}", [{"rotate": 5, "shift": 1}, {}]),
    ],
)
def test_a_grids_values(text, values):
    assert parse_values(text) == values


def test_the_plan_gives_each_variant_its_own_folders_inside_out(tmp_path):
    namesakes = [recipe.load(name).changed({"name": "../up"}) for name in ("mlp", "small", "mlp")]
    folders = [
        trial.folder for trials in sweep.plan(namesakes, {"epochs": [1, 1.0, 2]}, 2, tmp_path) for trial in trials
    ]
    assert len(set(folders)) == len(folders) == 8 and {folder.parent for folder in folders} == {tmp_path}
    for grid, seeds, message in [
        ({"seed": [1]}, 1, "--seeds"),
        ({"epochs": [1, 0]}, 1, "epochs"),
        ({}, 10**9, "limit"),
    ]:
        with pytest.raises(LabError, match=message):
            sweep.plan(namesakes, grid, seeds, tmp_path)


def test_no_cluster_gets_a_message(tmp_path):
    assert (
        "No Ray cluster answers" in command_line(*SWEEP, "--out", tmp_path, "--ray", f"127.0.0.1:{free_port()}").stderr
    )


@pytest.fixture
def ray_address(tmp_path_factory, monkeypatch):
    scratch, port = tmp_path_factory.mktemp("r"), free_port()
    # Without this file, Ray asks cloud metadata addresses where it is, even with its usage statistics off.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps it to loopback
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    monkeypatch.setenv("HOME", str(scratch))
    options = [f"--port={port}", "--num-cpus=2", "--num-gpus=0", "--include-dashboard=false", "--disable-usage-stats"]
    command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", "--object-store-memory=200000000"]
    log = scratch / "log"
    head = psutil.Popen(
        [*command, *options], cwd=scratch, stdout=log.open("w"), env=os.environ | {"PYTHONUNBUFFERED": "1"}
    )
    try:
        eventually(lambda: "Ray runtime started" in log.read_text())
        yield f"127.0.0.1:{port}"
    finally:
        for process in [*head.children(recursive=True), head]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def test_a_sweep_on_a_real_ray_cluster(tmp_path, ray_address):
    done = command_line(*SWEEP, "--out", tmp_path / "out", "--ray", ray_address, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    made = [Run.open(folder) for folder in tmp_path.glob("out/*/")]
    assert sorted(run.record.status for run in made) == ["diverged", "diverged", "finished", "finished"]
    for run in filter(lambda run: run.finished, made):
        assert run.record.commit == ""  # so it ran from the copy that was sent, not from this checkout
        assert model.load(run.model_path).accuracy(mnist.load("test")) == pytest.approx(
            run.record.test_accuracy, abs=2e-4
        )
