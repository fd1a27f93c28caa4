"""Assemble a training set: MNIST, made-up handwriting, and any extra data, less what validation holds out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.analysis.floor import cross_entropy
from core.ink import strokes, synthesis
from core.ink.extra_data import Sample, Source
from core.mnist import CLASSES, IMAGE_SHAPE, NOT_A_DIGIT, Images, LabelledImages
from core.models.model import UNCALIBRATED, Model, softmax
from core.recipes.recipe import Recipe
from core.runs.record import Calibration, DataUsed
from core.runs.run import MNIST, SYNTHESISED

MNIST_HELD_OUT = 1_000  # when there are no writers to hold out
DIGITS_CALLED_UNSURE = 0.012  # well under 2%, because other devices and hands are harder than validation's
BRUSHES, ROUGH_SHARE = (1.5, 3.6), 0.35
DOODLE_COPIES = 6  # times as many as of a digit, since they are scarce
FACINGS = [np.eye(2)[order] * signs for order in ([0, 1], [1, 0]) for signs in ([1, 1], [-1, 1], [1, -1], [-1, -1])]
SHARPNESSES = np.geomspace(0.5, 4, 61)


class Mix(NamedTuple):
    training: LabelledImages
    calibration: LabelledImages
    used: list[DataUsed]
    must_see: tuple[int, ...]  # in `training`: the samples of small sources, such as someone's corrections


def _digits(pairs: Sequence[tuple[Images, int]]) -> LabelledImages:
    pixels = np.zeros((len(pairs), *IMAGE_SHAPE), np.uint8)
    for row, (image, _) in zip(pixels, pairs, strict=True):
        row[:] = (image[0] * 255).round()
    return LabelledImages(pixels, np.array([label for _, label in pairs], np.int64))


def _as_written(sample: Sample) -> Images:
    return strokes.draw(sample.ink).centred if isinstance(sample.ink, list) else sample.ink


def assemble(mnist: LabelledImages, recipe: Recipe, sources: Sequence[Source]) -> Mix:
    settings, rng = recipe.handwriting, np.random.default_rng(recipe.seed)

    def with_any_brush(drawing: list[strokes.Stroke]) -> Images:
        drawing = synthesis.roughened(drawing, rng) if rng.random() < ROUGH_SHARE else drawing
        return strokes.draw(drawing, rng.uniform(*BRUSHES)).centred

    def another_copy(sample: Sample) -> Images:
        if not isinstance(sample.ink, list):
            return sample.ink
        # A doodle is no digit whichever way it faces.
        facing = FACINGS[rng.integers(len(FACINGS))] if sample.label == NOT_A_DIGIT else FACINGS[0]
        return with_any_brush(synthesis.vary([stroke @ facing for stroke in sample.ink], rng))

    added = [(with_any_brush(synthesis.digit(n % CLASSES, rng)), n % CLASSES) for n in range(settings.digits)]
    added += [(with_any_brush(synthesis.not_a_digit(rng)), NOT_A_DIGIT) for _ in range(settings.scribbles)]
    used = [DataUsed(name=SYNTHESISED, digits=settings.digits, not_digits=settings.scribbles)] if added else []
    held, must_see = [], []
    for source in sources:
        writers = source.held_out(settings.validation)
        kept = [sample for sample in source.samples if sample.writer not in writers]
        held += [(_as_written(sample), sample.label) for sample in source.samples if sample.writer in writers]
        for sample in kept:
            if source.is_small:
                must_see.append(len(added))
            copies = settings.copies * (DOODLE_COPIES if sample.label == NOT_A_DIGIT else 1)
            added += [(another_copy(sample) if copy else _as_written(sample), sample.label) for copy in range(copies)]
        others = sum(sample.label == NOT_A_DIGIT for sample in kept)
        used.append(
            DataUsed(
                name=source.name,
                digits=len(kept) - others,
                not_digits=others,
                blank=source.blank,
                held_out=sorted(writers),
            )
        )

    if recipe.validation:
        mnist = mnist.part(slice(-recipe.validation_images))
    if settings.validation and sum(label != NOT_A_DIGIT for _, label in held) < MNIST_HELD_OUT:
        tail = slice(-MNIST_HELD_OUT, None)
        held += zip(mnist.images(tail)[:, None], mnist.labels[tail].tolist(), strict=True)
        mnist = mnist.part(slice(-MNIST_HELD_OUT))
    mnist = mnist.part(slice(recipe.mnist_images))
    used.insert(0, DataUsed(name=MNIST, digits=len(mnist.labels)))
    must_see = [len(mnist.labels) + index for index in must_see]
    if added:
        mnist = LabelledImages(*map(np.concatenate, zip(mnist, _digits(added), strict=True)))  # type: ignore[arg-type]
    return Mix(mnist, _digits(held), used, tuple(must_see))


def calibrate(model: Model, held_out: LabelledImages) -> Calibration:
    """Find the factor on the scores that makes the probabilities honest, and the threshold of unsure."""
    is_digit = held_out.labels != NOT_A_DIGIT
    scores = np.log(model.probs(held_out.images()).astype(np.float64) + 1e-30)
    sharpness = min(SHARPNESSES, key=lambda by: cross_entropy(by * scores[is_digit], held_out.labels[is_digit]).mean())
    probs = softmax(sharpness * scores)
    threshold = max(float(np.quantile(probs[is_digit].max(1), DIGITS_CALLED_UNSURE)), UNCALIBRATED)
    unsure = probs.max(1) < threshold
    return Calibration(
        sharpness=sharpness,
        unsure_below=threshold,
        digits=int(is_digit.sum()),
        digits_right=int((probs.argmax(1) == held_out.labels).sum()),
        digits_unsure=int(unsure[is_digit].sum()),
        not_digits=int((~is_digit).sum()),
        not_digits_unsure=int(unsure[~is_digit].sum()),
    )
