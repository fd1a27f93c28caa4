"""`pip install`, into a new environment that borrows this one's libraries."""

import json
import subprocess
import sys
import sysconfig
import venv

import pytest

from core import paths
from core.publish import bundle
from tests.browser.conftest import go_to, reads
from tests.driving import SEVEN, Server, draw

PIP = [sys.executable, "-m", "pip", "-q"]
AS_A_LIBRARY = """
import pathlib, sys
before = list(sys.path)
import digitlab
assert digitlab.read("pen.jsonl").text == "7" and sys.path == before
from digitlab.core.publish import deploy
deploy.stage(pathlib.Path("staged"), None)
assert not {"app", "cli", "core", "pages", "training"} & sys.modules.keys()
"""


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def install(folder, source):
    """Returns the command, and the package's files."""
    venv.create(folder, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", "--no-deps", source)
    (packages,) = folder.glob("lib/*/site-packages")
    assert sorted(path.name.partition("-")[0] for path in packages.iterdir()) == ["digitlab", "digitlab"]
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/digitlab", packages / "digitlab"


def contents(package):
    return {path.relative_to(package): path.stat().st_mtime_ns for path in package.rglob("*") if path.is_file()}


@pytest.fixture
def elsewhere(tmp_path):
    """A working directory with folders that could be taken for ours."""
    for name in ("core", "pages", "training"):
        (tmp_path / "work" / name).mkdir(parents=True)
        (tmp_path / "work" / name / "__init__.py").write_text("raise SystemExit('the wrong one')")
    (tmp_path / "work/app.py").write_text("raise SystemExit('the wrong one')")
    (tmp_path / "work/pen.jsonl").write_text(json.dumps({"strokes": SEVEN}))
    return tmp_path / "work"


def test_from_a_wheel(tmp_path, elsewhere, home, visit):
    run(*PIP, "wheel", "--no-deps", "-w", tmp_path, paths.ROOT)
    digitlab, package = install(tmp_path / "env", *tmp_path.glob("*.whl"))
    before = contents(package)
    assert "Requires-Dist: torch<2.15,>=2.14.1" in next(package.parent.glob("*-info/METADATA")).read_text()
    assert (package / "py.typed").exists() and next(tmp_path.glob("*.whl")).stat().st_size < 35e6
    run(digitlab.with_name("python"), "-c", AS_A_LIBRARY, cwd=elsewhere)
    for name in bundle.files(bundle.FOR_A_SPACE):  # what an installed copy deploys is the checkout again
        assert (elsewhere / "staged" / name).read_bytes() == (paths.ROOT / name).read_bytes()
    with Server(home, start=[digitlab, "app"], folder=elsewhere) as server:
        page = visit(server.url)
        reads(page, "")
        draw(page, SEVEN)
        reads(page, "7")
        go_to(page, "Train")
        server.wait_for_warm_worker()
        listening = {link.laddr.ip for link in server.process.net_connections() if link.status == "LISTEN"}
        assert listening <= {"127.0.0.1", "::1"}  # so it has found its settings
    assert contents(package) == before


@pytest.mark.slow
def test_from_a_git_url(tmp_path, elsewhere):
    if not (paths.ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    digitlab, package = install(tmp_path / "env", f"git+{paths.ROOT.as_uri()}")
    before = contents(package)
    run(digitlab, "train", "mlp", "--epochs", 0.5, "--out", "mine", cwd=elsewhere)
    assert json.loads((elsewhere / "mine/run.json").read_text())["command"].startswith("digitlab train mlp")
    for model in ("mine", "reader"):
        assert json.loads(run(digitlab, "read", "pen.jsonl", "--model", model, "--json", cwd=elsewhere))["text"] == "7"
    assert contents(package) == before
    assert not {"tests", "benchmarks", "docs"} & {path.parts[0] for path in before}
