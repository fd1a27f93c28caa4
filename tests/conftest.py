import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict

import pytest
from hypothesis import settings

from core import mnist, paths
from core.runs import store
from core.runs.run import RESERVE, STOP, Run
from tests.driving import Server, chromium

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "shared_server", "scheduler", "hub", "ray_address"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGITLAB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def npm_cache(home, tmp_path_factory):
    """Shared, so that the static page's libraries are downloaded once."""
    (shared := tmp_path_factory.getbasetemp() / "npm").mkdir(exist_ok=True)
    home.mkdir(exist_ok=True)
    (home / "npm").symlink_to(shared)


@pytest.fixture(scope="session")
def few_digits():
    train = mnist.load("train")
    return mnist.LabelledImages(train.pixels[:1280], train.labels[:1280])


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def server(shared_server):
    yield shared_server
    for reserve in shared_server.home.glob(f"runs/*/*/{RESERVE}"):  # a run left going would slow every later test
        reserve.with_name(STOP).touch()


@pytest.fixture(scope="session")
def idle_contexts():
    """By their options. One that is used again has Streamlit's megabytes of script in its cache."""
    return defaultdict(list)


@pytest.fixture
def visit(browser, idle_contexts):
    """Opens a URL as a new visitor. The test fails on a script error or a request to another host."""
    in_use, faults = [], []

    def visit(url, cookies=(), **options):
        idle = idle_contexts[repr(options)]
        context = idle.pop() if idle else browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
        in_use.append((idle, context))
        context.clear_cookies()
        context.add_cookies(cookies)
        page = context.new_page()
        page.set_default_timeout(30_000)
        page.on("pageerror", lambda error: faults.append(error))
        local = ("http://localhost", "http://127.0.0.1", "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    for idle, context in reversed(in_use):
        for page in context.pages:
            page.close()
        idle.append(context)
    assert not faults


def command_line(*arguments, **options):
    command = [sys.executable, paths.ROOT / "cli.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"COLUMNS": "200"}, **options)
    assert "Traceback" not in done.stderr
    return done


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def stored_copy(name, visitor, **changes):
    """A shipped run, as if this visitor had trained it."""
    run = Run.open(shutil.copytree(paths.find_run_folder(name), store.new_folder(visitor)))
    run.update(created=time.time(), **changes)
    return run
