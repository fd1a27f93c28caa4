"""Findings, on recipes that no preset has."""

import pytest

import digitlab
from core.analysis import findings
from core.recipes import recipe
from core.runs import store


def dense(activation, depth, *ending):
    hidden = [{"type": "linear", "features": 48}, *([{"type": activation}] if activation else [])]
    last = [{"type": "linear", "features": 10}, *({"type": kind} for kind in ending)]
    return {"layers": [{"type": "flatten"}, *hidden * depth, *last], "epochs": 0.4, "validation": 0.05}


def sgd(lr):
    return {"optimiser": {"type": "sgd", "lr": lr}}


NLL = {"loss": {"type": "nll"}}
CASES = [
    (dense("sigmoid", 8) | sgd(0.05), "vanishing-gradients", "million times smaller than at linear9"),
    (dense("relu", 7) | sgd(0.005), "vanishing-gradients", "The gradient at linear1"),
    (dense("sigmoid", 2) | {"init": "zeros"}, "identical-units", "every unit of linear1"),
    (dense("relu", 1) | NLL, "logits-into-nll", "ended at -"),
    (dense("relu", 1, "softmax") | NLL, "softmax-twice", "log_softmax"),
    (dense("relu", 1, "tanh"), "squashed-scores", "below 0.797"),
    (dense("relu", 1, "sigmoid", "log_softmax") | NLL, "squashed-scores", "sigmoid1"),
    (dense("relu", 1, "relu", "dropout"), "squashed-scores", "relu2"),
    (dense(None, 1), "stacked-linear", "linear1 feeds linear2"),
    (dense("tanh", 2) | {"optimiser": {"lr": 0.2}}, "dead-units", "lower the learning rate"),
    (dense("relu", 2) | {"optimiser": {"lr": 2}}, "diverged", "shot up"),
    (dense("relu", 2) | sgd(1e20), "diverged", "NaN"),
    (dense("relu", 2) | {"optimiser": {"lr": 1e-8}}, "at-chance", "raise the learning rate"),
    (dense("relu", 1) | {"data_share": 0.004, "epochs": 40, "batch_size": 16}, "overfitting", "by heart"),
]


@pytest.mark.parametrize(("fields", "name", "evidence"), CASES, ids=[case[1] for case in CASES])
def test_the_cause_comes_first_with_its_evidence(fields, name, evidence):
    first = digitlab.train(fields).record.findings[0]
    assert first.name == name and evidence in first.text


@pytest.mark.parametrize(
    "fields", [dense("gelu", 2), dense("tanh", 1, "log_softmax"), dense("relu", 2, "log_softmax") | NLL]
)
def test_a_sound_run_has_none(fields):
    assert digitlab.train(fields, epochs=1.5, optimiser={"type": "adamw", "lr": 0.005}).record.findings == []


SHIPPED = {
    "classic": "softmax-twice",
    "lesson-high-lr": "diverged dead-units at-chance",
    "lesson-zeros": "identical-units at-chance",
    "lesson-overfit": "overfitting",
    "lesson-linear": "stacked-linear underfitting",
    "lesson-vanishing": "vanishing-gradients at-chance",
    "mystery-1": "underfitting",
    "mystery-2": "softmax-twice",
    "mystery-3": "squashed-scores lost-class underfitting",
    "mystery-4": "vanishing-gradients at-chance",
    "mystery-5": "logits-into-nll at-chance",
    "mystery-6": "diverged dead-units at-chance",
}


@pytest.mark.parametrize("name", recipe.presets())
def test_a_shipped_runs_findings_follow_from_its_files(name):
    run = store.shipped()[name]
    assert findings.of_run(run, "finished") == run.record.findings
    assert " ".join(finding.name for finding in run.record.findings) == SHIPPED.get(name, "")
