"""The closed forms behind the loss floor: what a softmax before CrossEntropyLoss does."""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def floor(classes: int = 10) -> float:
    """The loss of a perfect answer: the second softmax gets one 1 and otherwise zeros."""
    return math.log(math.e + classes - 1) - 1


def ceiling(classes: int = 10) -> float:
    """The loss of a certain, wrong answer."""
    return floor(classes) + 1


def top_probability(classes: int = 10) -> float:
    """The most that the second softmax can give any class."""
    return math.e / (math.e + classes - 1)


def softmax(scores: Vector) -> Vector:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def gradient_once(logits: Vector, truth: int) -> Vector:
    """Of cross-entropy, with respect to the logits: p - y."""
    return softmax(logits) - np.eye(len(logits))[truth]


def gradient_twice(logits: Vector, truth: int) -> Vector:
    """The same with a softmax in between: q - y, carried back through that softmax's Jacobian."""
    p = softmax(logits)
    upstream = gradient_once(p, truth)
    return p * (upstream - upstream @ p)
