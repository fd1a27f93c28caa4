"""Mistakes in how a network and its loss are put together. A recipe shows them, and so does a script as it runs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from core.analysis import floor
from core.mnist import CLASSES
from core.recipes.layers import Activation, Stage
from core.recipes.recipe import Recipe
from core.runs.record import Finding

LEAVE_THE_SIGN = ("dropout", "dropout2d", "flatten")
AFFINE = (*LEAVE_THE_SIGN, "normalise", "batch_norm")
POOLS = ("global_avg_pool", "avg_pool", "max_pool")
RANGES = {"relu": "above 0", "sigmoid": "between 0 and 1", "tanh": "between −1 and 1"}


def softmax_twice(loss: str, classes: int, mend: str) -> Finding:
    if "nll" in loss.lower():
        effect = "where it expects their logarithms. The loss runs from 0 to −1, and the worst mistakes get no gradient"
    else:
        effect = f"so the loss cannot fall below {floor.floor(classes):.3f}"
    return Finding(name="softmax-twice", text=f"{loss} gets probabilities, {effect}. {mend}")


def squashed_scores(activation: str, name: str, classes: int) -> Finding:
    if activation == "relu":
        effect = "one that would be lower gets no gradient, and its class can be lost for good"
    else:
        effect = f"the loss cannot fall below {floor.least_loss(classes, 0, floor.WIDEST_GAP[activation]):.3f}"
    text = f"{name} keeps the scores {RANGES[activation]}, so {effect}. Remove it: the loss wants raw scores."
    return Finding(name="squashed-scores", text=text)


def logits_into_nll(evidence: str) -> Finding:
    mend = "End the network in log_softmax, or use cross-entropy."
    return Finding(name="logits-into-nll", text=f"NLL expects log-probabilities, but {evidence}. {mend}")


def stacked_linear(first: str, second: str) -> Finding:
    text = f"{first} feeds {second} with no non-linearity between them, so the two add up to one linear map."
    return Finding(name="stacked-linear", text=f"{text} Put a ReLU after {first}.")


def _stacked(stages: Sequence[Stage]) -> tuple[Stage, Stage] | None:
    """Two convs in a row can be meant, as in a separable conv, unless the network has no bend at all."""
    if not any(isinstance(stage.layer, Activation) or stage.layer.type == "max_pool" for stage in stages):
        return next(pairwise(stage for stage in stages if stage.layer.type in ("conv", "linear")), None)
    pairs = pairwise(stage for stage in stages if stage.layer.type not in AFFINE)
    return next((pair for pair in pairs if pair[0].layer.type == pair[1].layer.type == "linear"), None)


def in_recipe(recipe: Recipe, last_loss: float | None, went_badly: bool) -> Iterator[Finding]:
    last, is_nll = recipe.stages[-1], recipe.loss.type == "nll"
    reached = f"it ended at {last_loss:,.2f}" if last_loss is not None else "it means nothing"
    if last.layer.type == "softmax":
        mend = f"Replace {last.name} with log_softmax." if is_nll else f"Remove {last.name}."
        yield softmax_twice("NLL" if is_nll else "Cross-entropy", CLASSES, mend)
    elif is_nll and last.layer.type != "log_softmax":
        yield logits_into_nll(f"it gets the output of {last.name}, so the loss has no floor at 0: {reached}")
    # An activation before a last average is a known design, so it is blamed only for a bad run.
    passed = (*LEAVE_THE_SIGN, "softmax", "log_softmax", *(POOLS if went_badly else ()))
    scores = next(stage for stage in reversed(recipe.stages) if stage.layer.type not in passed)
    if scores.layer.type in RANGES and (recipe.ends_in_softmax or not is_nll):
        yield squashed_scores(scores.layer.type, scores.name, CLASSES)
    if pair := _stacked(recipe.stages):
        yield stacked_linear(pair[0].name, pair[1].name)
