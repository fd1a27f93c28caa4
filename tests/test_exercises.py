"""Mysteries, and several values of one setting."""

import re
from urllib.parse import parse_qsl

import pytest

import digitlab
from core import paths
from core.analysis import compare, mysteries
from core.charts import compare as charts
from core.errors import LabError
from core.recipes import recipe, several
from core.runs import store
from core.server.scheduler import Scheduler
from tests.conftest import stored_copy
from tests.pages import open_page, words

STARTER = recipe.load("starter")


def layers_of(number):
    return recipe.load(f"mystery-{number}").settings()["layers"]


MENDS = {
    "mystery-1": {"optimiser.lr": 0.05},
    "mystery-2": {"layers": layers_of(2)[:-1]},
    "mystery-3": {"layers": layers_of(3)[:-1]},
    "mystery-4": {"layers": [{"type": "relu"} if one["type"] == "sigmoid" else one for one in layers_of(4)]},
    "mystery-5": {"loss.type": "cross_entropy"},
    "mystery-6": {"optimiser.lr": 0.005},
}


def is_mended(run):
    return all(is_met for is_met, _ in mysteries.conditions(run))


@pytest.mark.slow
@pytest.mark.parametrize("name", mysteries.NAMES)
def test_each_mystery_is_broken_and_the_lessons_answer_mends_it(name):
    assert not is_mended(store.find(name))
    assert is_mended(digitlab.train(recipe.load(name).changed(MENDS[name]).model_dump()))


def test_a_good_run_of_another_network_is_no_mend():
    impostor = stored_copy("starter", "ann", recipe=STARTER.changed({"name": "mystery-1"}))
    assert [is_met for is_met, _ in mysteries.conditions(impostor)] == [True, True, False]


@pytest.mark.parametrize("name", mysteries.NAMES[1:3])
def test_the_finding_waits_behind_reveal(name):
    cause = store.find(name).record.findings[0].name
    assert cause not in words(open_page("compare", runs=f"{name},mlp"))
    page = open_page("train", recipe=name)
    assert cause not in words(page) and "Not mended yet" in words(page)
    assert cause in words(next(button for button in page.button if button.label == "Reveal").click().run())


@pytest.mark.parametrize("text", ["0.1, 0.01", "0.1,0.01", " .1 1e-2 ", "[0.1; 0.01; 0.10]", "0.1,\N{NBSP}0.01,"])
def test_values_as_people_type_them(text):
    assert [one.optimiser.lr for one in several.variants(STARTER, "optimiser.lr", text)] == [0.1, 0.01]


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("optimiser.lr", "0,1; 0,5", "two things"),
        ("batch_size", "100, 1,000", "two things"),
        ("batch_size", "10.5, 20", "batch_size"),
        ("epochs", "1, nan", "epochs"),
        ("epochs", "1, two", "two is not a number"),
        ("seed", "1 2 3 4 5 6 7", "from 2 to 6"),
        ("init", "he, xavier", "init"),
    ],
)
def test_values_that_are_wrong_or_ambiguous_get_a_message(key, text, cause):
    with pytest.raises(LabError, match=cause):
        several.variants(STARTER, key, text)


@pytest.mark.parametrize("key", [*several.SUGGESTED, "init", "optimiser.type", "schedule.type", "precision"])
def test_the_suggested_values_work(key):
    assert len(several.variants(recipe.load("small"), key, several.suggestion(key))) > 1


def test_past_a_limit_none_of_the_runs_starts():
    scheduler = Scheduler()
    six = dict.fromkeys(several.variants(STARTER, "seed", "1 2 3 4 5 6"), "")
    assert scheduler.submit_all("ann", six, "cpu") == scheduler.submit_all("ann", six, "cpu")  # a double click
    with pytest.raises(LabError, match="waiting runs, per visitor: 11"):
        scheduler.submit_all("ann", dict.fromkeys(several.variants(STARTER, "seed", "7 8 9 10 11"), ""), "cpu")
    assert len(store.stored("ann")) == 6


def test_compare_labels_by_what_differs_and_keeps_a_blown_up_run_off_the_axis():
    sources = {0.4: "mystery-6", 0.005: "starter", 0.0005: "mystery-3"}
    runs = [stored_copy(name, "ann", recipe=STARTER.changed({"optimiser.lr": lr})) for lr, name in sources.items()]
    groups = compare.by_what_differs(groups := compare.by_seed(runs), keys := compare.varied(groups))
    assert [group.label for group in groups] == ["lr 0.0005", "lr 0.005", "lr 0.4"]
    points = charts.accuracy_by_setting("", groups, keys[0], groups[:2]).tables["rows"].to_pydict()
    assert points["y"] == [
        runs[2].rows("log.csv")[-1]["validation_accuracy"],
        runs[1].rows("log.csv")[-1]["validation_accuracy"],
        None,
    ]
    page = open_page("compare", runs=",".join(run.id for run in runs), gap="True")
    assert "lr 0.4" in page.toggle[-1].label.replace("\\", "") and "| lr 0.005 |" in words(page)
    assert not compare.varied(compare.by_seed([store.find("mlp"), store.find("small")]))


LESSON_LINKS = set(
    re.findall(r"localhost:8501/([\w-]*)\??([^)]*)\)", (paths.ROOT / "docs/lesson.md").read_text("utf-8"))
)


@pytest.mark.slow
@pytest.mark.parametrize(("page", "address"), sorted(LESSON_LINKS), ids=lambda text: text[:24])
def test_each_link_of_the_lessons_opens_whole(page, address):
    opened = open_page(page.replace("-", "_") or "draw", **dict(parse_qsl(address)))
    assert not opened.warning and not opened.error
