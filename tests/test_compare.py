import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from core import mnist
from core.analysis import compare
from core.analysis.compare import Paired
from core.charts.base import BLUE, RED, colours
from core.charts.compare import overlay
from core.charts.curves import ACCURACY, run_charts
from core.models import answers, model
from core.runs import store
from core.runs.run import LOG
from tests.conftest import stored_copy

SHIPPED = store.shipped()


def test_runs_that_differ_only_in_seed_become_a_mean():
    seeds = [run for run in [SHIPPED["classic"], *store.other_seeds()] if run.recipe.name == "classic"]
    renamed_repeat, stopped = (
        stored_copy("classic", "ann", title="mine"),
        stored_copy("classic-seed-1", "ann", status="stopped"),
    )
    groups = compare.by_seed([*seeds, SHIPPED["classic-fixed"], renamed_repeat, stopped])
    assert [len(group.runs) for group in groups] == [5, 1, 1, 1]
    losses = np.array([[row["test_loss"] for row in run.rows(LOG)] for run in seeds])
    curve = [spread for _, spread in groups[0].curve(LOG, "test_loss", "epoch")]
    np.testing.assert_allclose(curve, np.stack([losses.mean(0), losses.std(0, ddof=1)], 1))


def test_extra_data_keeps_runs_apart():
    without = stored_copy("reader", "ann", data=[], seed=1)
    assert set(compare.differences(compare.by_seed([SHIPPED["reader"], without]))) == {"extra data", "seed"}


def test_only_what_differs_is_listed():
    twins = compare.by_seed([SHIPPED["classic"], SHIPPED["classic-fixed"]])
    assert compare.differences(twins) == {"layers": ["…, softmax", "…, nothing"]}


@given(st.integers(0, 400), st.integers(0, 400))
def test_the_p_value_is_the_exact_binomial_tests(first, second):
    expected = binomtest(first, first + second).pvalue if first + second else 1
    assert Paired([0] * first, [0] * second).p_value == pytest.approx(expected)


def test_the_fix_is_more_than_noise_and_quick_against_tiny_is_not():
    def paired(*names):
        return Paired.of(*(answers.of(SHIPPED[name].model_path) for name in names))

    twins, test = paired("classic", "classic-fixed"), mnist.load("test")
    assert twins.p_value < 1e-6 < 0.05 < paired("quick", "tiny").p_value
    right = [
        model.load(model.locate(name)).probs(test.images(twins.only_second)).argmax(1) == test.labels[twins.only_second]
        for name in ("classic", "classic-fixed")
    ]
    assert not right[0].any() and right[1].all()


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", 'a,"b"', "é"])
def test_a_name_stays_text_in_a_csv(name):
    (row,) = csv.DictReader(
        io.StringIO(compare.logs_as_csv([stored_copy("sprint", "ann", title=name)]).decode("utf-8-sig"))
    )
    assert (
        row["name"].removeprefix("'") == name
        and row["name"].strip()[0] not in "=+-@"
        and row["run"].strip()[0] not in "=+-@"
    )
    assert float(row["test_accuracy"]) > 0.99


def test_validation_curves_are_never_passed_off_as_test_curves():
    groups = compare.by_seed([SHIPPED["starter"], SHIPPED["mlp"]])
    chart = overlay("", groups, LOG, "{held_out}_accuracy", ACCURACY, "epoch")
    assert set(chart.tables["rows"]["series"].to_pylist()) == {"starter, validation", "mlp, test"}
    first, *_, last = csv.DictReader(io.StringIO(compare.logs_as_csv([SHIPPED["starter"], SHIPPED["mlp"]]).decode()))
    assert first["validation_accuracy"] and last["test_accuracy"]
    assert not first["test_accuracy"] and not last["validation_accuracy"]


def test_no_axis_makes_a_bad_run_look_good():
    steps, _, accuracy = (
        chart.spec["layer"][0]["encoding"]["y"]["scale"] for chart in run_charts(SHIPPED["lesson-high-lr"])
    )
    assert steps["type"] == "log" and accuracy["domain"] == [0, 1]


def test_a_p_value_is_never_printed_as_zero():
    assert Paired([0] * 5000, []).p_text == "p < 0.0001" and Paired([0] * 3, []).p_text == "p = 0.25"


def test_runs_on_one_chart_never_share_a_colour():
    assert len(set(colours([stored_copy("classic", "ann") for _ in range(8)]))) == 8
    assert colours([stored_copy(name, "ann") for name in ("classic-seed-1", "classic-fixed")]) == [RED, BLUE]
