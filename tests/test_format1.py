"""What people stored with release 1.0.0 opens whole. Never make the files in tests/format1 again."""

import json
import shutil
from pathlib import Path

import pytest

import digitlab
from core.ink import extra_data
from core.mnist import NOT_A_DIGIT
from core.models import catalogue
from core.recipes import recipe
from core.runs import store
from core.runs.run import LOG, Run
from core.server import links
from tests.pages import open_page, words

KEPT = Path(__file__).with_name("format1")
LINKS = json.loads((KEPT / "links.json").read_text())


def holds(now, then):
    """Whether all that was stored is still there. Later releases may add keys."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def test_the_run_folder():
    run = Run.open(KEPT / "run")
    assert holds(run.record.model_dump(mode="json"), json.loads((KEPT / "run/run.json").read_text()))
    assert run.rows(LOG)[-1]["test_accuracy"] == run.test_accuracy == 0.8955
    assert catalogue.locate(str(run.folder)).run == run
    assert digitlab.read(LINKS["strokes"], run).text == "7"


def test_the_recipe_and_the_links():
    stored = Run.open(KEPT / "run").recipe
    assert recipe.load(str(KEPT / "recipe.toml")) == stored == links.to_recipe(LINKS["recipe"])
    assert links.to_drawing(LINKS["drawing"]) == LINKS["strokes"]


def test_the_corrections():
    assert [sample.label for sample in extra_data.load(KEPT / "corrections.jsonl").samples] == [7, 2, NOT_A_DIGIT]


@pytest.mark.parametrize(("page", "name"), [("train", "run"), ("compare", "runs"), ("inside", "model")])
def test_a_link_to_the_run_opens_on_each_page(page, name):
    folder = shutil.copytree(KEPT / "run", store.new_folder("ann"))
    shown = open_page(page, **{name: folder.name})
    assert not shown.warning and not shown.error and "89.55" in words(shown)
