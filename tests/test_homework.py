"""Challenges, runs that are kept from the test set, and the board."""

import csv
import io
import shutil
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import mnist
from core.errors import LabError
from core.homework import board
from core.homework import challenge as challenges
from core.models import model
from core.recipes import recipe
from core.runs import store
from core.runs.run import Run
from core.server import visitors
from tests.conftest import stored_copy
from tests.pages import open_page, words
from training.batches import Batches
from training.data import Examples
from training.jobs.execute import execute

ME = visitors.name_of("a secret")


@pytest.fixture
def challenge():
    return challenges.save({"closes": time.time() + 600, "hand_ins": 2})


def sealed(challenge, visitor, preset="starter"):
    run = stored_copy(preset, visitor, challenge=challenge.id, test_accuracy=None)
    (run.folder / "answers.npy").unlink()
    return run


def test_a_run_meets_the_test_set_only_when_it_is_handed_in(challenge):
    brief = recipe.load("starter").changed({"epochs": 0.02})
    execute(run := Run.create(store.new_folder(ME), brief, "cpu", challenge=challenge.id))
    assert run.finished and "answers.npy" not in run.files() and b"test_" not in run.files()["log.csv"]
    assert Run.open(run.folder).test_accuracy is None

    entry = board.hand_in(challenge, run, ME, "Ann")
    expected = model.load(run.model_path).accuracy(mnist.load("test"))
    assert entry.test_accuracy == Run.open(run.folder).test_accuracy == expected and "answers.npy" in run.files()
    store.delete(run.folder)
    assert board.standings(challenge) == [entry] and entry.recipe == brief


def test_no_page_gives_the_score_of_a_sealed_run_away(challenge):
    run, score = sealed(challenge, ME), f"{100 * store.find('starter').test_accuracy:.2f}"
    pages = [("train", {"run": run.id}), ("draw", {"model": run.id}), ("compare", {"runs": f"{run.id},mlp"})]
    pages += [("inside", {"model": run.id, "tab": tab}) for tab in ("Mistakes", "Shift and rotate")]
    for name, address in [*pages, ("homework", {"challenge": challenge.id})]:
        page = open_page(name, **address)
        assert score not in words(page) and not page.error and not page.warning, name
        assert not any("are wrong" in header.value for header in page.header) and "McNemar" not in words(page)


@given(st.integers(2, 300), st.floats(0.01, 3), st.sampled_from([1, 0.5]))
def test_images_seen_is_what_the_loop_takes(few_digits, batch_size, epochs, plain_from):
    settings = {"batch_size": batch_size, "epochs": epochs, "plain_from": plain_from, "data_share": 257 / 60_000}
    chosen = recipe.load("classic").changed(settings)
    batches = Batches(Examples.on("cpu", few_digits.part(slice(257))), chosen)
    seen = sum(len(labels) for _ in range(4) for _, labels in batches.epoch())
    assert seen == chosen.images_seen if plain_from == 1 else seen <= chosen.images_seen


def test_each_refusal_names_its_cause_and_gives_no_score(challenge):
    board.hand_in(challenge, first := sealed(challenge, "ann"), "ann", "Ann Lée")
    run = sealed(challenge, "bob")
    for rules, whose, visitor, name, cause in [
        ({}, first, "ann", "Ann Lée", "already"),
        ({}, first, "bob", "Bob", "that you trained"),
        ({}, stored_copy("starter", "bob"), "bob", "Bob", "for this challenge"),
        ({}, run, "bob", " ann\N{ZERO WIDTH SPACE}  LE\N{COMBINING ACUTE ACCENT}E", "another browser"),
        ({}, run, "bob", " \N{ZERO WIDTH SPACE}", "Type your name"),
        ({"parameters": 5_375}, run, "bob", "Bob", "parameters: 5,386 against 5,375"),
        ({"images": 53_999}, run, "bob", "Bob", "images seen: 54,000"),
        ({"closes": time.time() - 1}, run, "bob", "Bob", "closed"),
    ]:
        with pytest.raises(LabError, match=cause):
            board.hand_in(challenge.model_copy(update=rules), whose, visitor, name)
    assert Run.open(run.folder).is_sealed and len(board.entries(challenge)) == 1


def test_many_tabs_get_no_more_hand_ins_than_the_limit_until_one_is_removed(challenge):
    def attempt(run):
        with suppress(LabError):
            board.hand_in(challenge, run, "ann", f"Ann {run.id[:3]}")

    with ThreadPoolExecutor(4) as tabs:
        list(tabs.map(attempt, [sealed(challenge, "ann") for _ in range(4)]))
    removed, kept = board.entries(challenge)
    board.remove(challenge, removed)
    assert board.entries(challenge) == [kept]
    board.hand_in(challenge, sealed(challenge, "ann"), "ann", "Ann")


def test_names_stay_text_and_others_see_nothing_of_the_run(challenge):
    name = '=1+1,"x" **b** ../../a'
    weak, strong = (
        board.hand_in(challenge, sealed(challenge, "ann", one), "ann", name) for one in ("mystery-3", "starter")
    )
    rows = list(csv.DictReader(io.StringIO(board.as_table(challenge).decode("utf-8-sig"))))
    assert [(row["name"], row["is_their_best"]) for row in rows] == [(f"'{name}", "True"), (f"'{name}", "False")]
    saved = zipfile.ZipFile(io.BytesIO(board.recipes(challenge))).read(rows[1]["recipe"])
    assert recipe.parse(saved, "") == weak.recipe

    page = open_page("homework", challenge=challenge.id)
    assert f"| 1 | {name} | {strong.test_accuracy:.2%} | 5,386 |" in words(page) and r"\*\*b" in page.markdown[-1].value
    assert strong.run[:6] not in words(page) and not page.get("download_button")


def test_a_challenge_that_is_gone_or_damaged_gets_a_message(challenge):
    assert "limit on parameters" in open_page("train", challenge=challenge.id, recipe="mlp").error[0].value
    (broken := challenge.folder / "entry-0.json").write_text("{")
    assert board.by_file(challenge) == {broken: None} and not board.standings(challenge)
    (challenge.folder / challenges.FILE).write_text("{")
    assert "not here" in open_page("homework", challenge=challenge.id).warning[0].value
    shutil.rmtree(challenge.folder)
    assert "not here" in open_page("train", challenge="../runs").warning[0].value
    with pytest.raises(LabError, match="most parameters"):
        challenges.save({"closes": 0, "parameters": 0})
