"""What goes into a classification loss, judged by its values and by the last steps that made them."""

from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor

from core.analysis import mistakes
from core.runs.record import Finding
from training.watch.script import graph, places
from training.watch.script.places import Place

BEFORE_A_LOG = ("Add", "Clamp", "ClampMin")  # as in log(p + 1e-9)
Found = tuple[Finding, Place | None]


def _sum_to_one(probs: Tensor, axis: int) -> bool:
    return probs.shape[axis] > 1 and bool(probs.min() >= 0) and bool(((probs.sum(axis) - 1).abs() < 0.01).all())


def _softmax_axis(batch: int) -> Finding:
    return Finding(
        name="softmax-axis",
        text=f"A softmax runs over the {batch} examples of the batch and not over the classes, so each answer depends "
        "on the rest of its batch. Give it dim=1.",
    )


def _last_steps(scores: Tensor) -> tuple[list[graph.Node], list[graph.Node]]:
    """The nodes that make log-probabilities, which do no harm, and those before them."""
    steps = list(islice(graph.path(scores.grad_fn), 8))
    kinds, harmless = [*map(graph.kind, steps), "", "", ""], 0
    if kinds[0] == "Log":
        harmless = 2 if kinds[1] in BEFORE_A_LOG else 1
        harmless = harmless + 1 if kinds[harmless] == "Softmax" else 0
    while kinds[harmless] == "LogSoftmax":
        harmless += 1
    return steps[:harmless], steps[harmless:]


def _is_over_the_batch(node: graph.Node) -> bool:
    if "Softmax" not in graph.kind(node) or node._saved_result.ndim < 2:
        return False
    return node._saved_dim in (0, 2**64 - node._saved_result.ndim)  # a negative axis is saved unsigned


def in_binary_scores(scores: Tensor) -> Iterator[Found]:
    last = next(graph.path(scores.grad_fn), None)
    if last is not None and graph.kind(last) == "Sigmoid":
        text = "BCEWithLogitsLoss takes a second sigmoid of these scores, so no probability can fall below 0.5."
        yield Finding(name="squashed-scores", text=f"{text} Remove your last sigmoid."), places.of_node(last)


def in_scores(loss: str, scores: Tensor) -> Iterator[Found]:
    """`loss` is CrossEntropyLoss or NLLLoss. The place is None where it is that of the loss itself."""
    logs, earlier = _last_steps(scores)
    values = torch.atleast_2d(scores.detach().float())
    classes, softmaxes = values.shape[1], [node for node in earlier[:1] if graph.kind(node) == "Softmax"]
    if not values.isfinite().all():
        return
    over_the_batch = [node for node in (*logs, *softmaxes) if _is_over_the_batch(node)]
    by_value = any(_sum_to_one(form, 0) and not _sum_to_one(form, 1) for form in (values, values.exp()))
    if over_the_batch or (by_value and len(values) > 2):
        yield _softmax_axis(len(values)), places.of_node(over_the_batch[0]) if over_the_batch else None
    if softmaxes or _sum_to_one(values, 1):
        alone = loss == "NLLLoss" and not logs
        mend = "Use log_softmax in place of the softmax." if alone else "Return the scores from before the softmax."
        name = loss if not logs else "log_softmax"
        yield mistakes.softmax_twice(name, classes, mend), places.of_node(softmaxes[0]) if softmaxes else None
    elif loss == "NLLLoss" and values.max() > 1e-3 and not by_value:
        yield (
            mistakes.logits_into_nll(f"it gets values as high as {values.max():.3g}, which no logarithm of one is"),
            None,
        )
        return
    for node in earlier[len(softmaxes) :][:1]:
        if (name := graph.kind(node).lower()) in mistakes.RANGES:
            yield mistakes.squashed_scores(name, f"A last {name}", classes), places.of_node(node)
