"""Fit assets/layout.npz: `python -m training.handwriting.fit_layout PEN_DIGITS DOODLES SCANS`.

Do it again after training `reader`, whose confidence is one of the facts.
"""

import io
import random
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn

from core import paths
from core.ink import candidates, extra_data, layout, synthesis
from core.ink.candidates import Pieces
from core.ink.pictures import Picture
from core.ink.pieces import Ink
from core.ink.strokes import Drawing, Stroke
from core.mnist import CLASSES
from core.models import model
from core.runs import store
from training.handwriting.composing import Written, compose, touching

NUMBERS, SINGLES, HIDDEN = 1500, 4000, 24
Example = tuple[Ink, set[Pieces]]  # with the groups that are digits


def _held_out(path: Path) -> list[str]:
    return next(used.held_out for used in store.shipped()["reader"].record.data if used.name == path.name)


def _trained_on(path: Path) -> list[Written]:
    """The samples of the writers that `reader` does not hold out, so that those can still judge the result."""
    held_out = _held_out(path)
    return [(list(one.ink), one.label) for one in extra_data.load(path).samples if one.writer not in held_out]


def _examples(pen_digits: list[Written], doodles: list[Written]) -> Iterator[Example]:
    rng, chooser = np.random.default_rng(0), random.Random(0)

    def in_another_hand(strokes: list[Stroke]) -> list[Stroke]:
        """Varied twice, since the network is surer of what it has trained on than it will be of new hands."""
        varied = synthesis.vary(synthesis.vary(strokes, rng), rng)
        return synthesis.roughened(varied, rng) if rng.random() < 0.5 else varied

    def pick() -> Written:
        label = chooser.randrange(CLASSES)
        strokes, label = chooser.choice(pen_digits) if rng.random() < 0.6 else (synthesis.digit(label, rng), label)
        if len(strokes) > 1 and rng.random() < 0.25:  # a stroke that has landed wide of its place
            height = np.ptp(np.concatenate(strokes)[:, 1])
            strokes = [*strokes[:-1], strokes[-1] + rng.normal(0, 0.08 * height, 2)]
        return in_another_hand(strokes), label

    def broken(strokes: list[Stroke]) -> list[Stroke]:
        """As faint ink comes out of a picture."""
        gaps = (np.flatnonzero(rng.random(len(stroke)) < 1.2 / len(stroke)) for stroke in strokes)
        return [part for stroke, at in zip(strokes, gaps, strict=True) for part in np.split(stroke, at) if len(part)]

    def pick_from_a_picture() -> Written:
        if rng.random() < 0.08:
            return touching([pick() for _ in range(rng.integers(2, 4))])
        strokes, label = pick()
        return broken(strokes) if rng.random() < 0.4 else strokes, label

    for number in range(NUMBERS):
        as_a_picture = number % 3 == 0
        composed = compose(pick_from_a_picture if as_a_picture else pick, rng, uneven=bool(number % 2))
        (drawing := Drawing(composed.strokes)).is_picture = as_a_picture
        yield drawing, composed.groups
    yield from ((Drawing(strokes), {tuple(range(len(strokes)))}) for strokes, _ in (pick() for _ in range(SINGLES)))
    yield from ((Drawing(in_another_hand(strokes)), set()) for strokes, _ in doodles)


def _scanned(path: Path) -> Iterator[Example]:
    held_out = _held_out(path)
    for _, writer, _, content in extra_data.picture_files(path):
        if writer not in held_out and len((picture := Picture.open(io.BytesIO(content))).boxes):
            yield picture, {layout.main_pieces(picture)}


def _fit(facts: Tensor, is_a_digit: Tensor) -> nn.Module:
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(facts.shape[1], HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1))
    optimiser = torch.optim.AdamW(network.parameters(), 0.02, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps := 4000)
    for batch in torch.randint(len(facts), (steps, 512)):
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(facts[batch])[:, 0], is_a_digit[batch]).backward()
        optimiser.step()
        schedule.step()
    return network


def main(pen_digits: Path, doodles: Path, scans: Path) -> None:
    reader, rows, truths, digits = model.load(model.locate("reader")), [], [], 0
    for ink, groups in chain(_examples(_trained_on(pen_digits), _trained_on(doodles)), _scanned(scans)):
        tree = candidates.tree(ink.boxes)
        neighbours, digits = candidates.neighbours(tree), digits + len(groups)
        for one in tree:
            probs = reader.probs(ink.draw(one.pieces).centred)[0]
            rows.append(layout.facts(ink, candidates.geometry(one, neighbours.get(one)), probs))
            truths.append(one.pieces in groups)
    network = _fit(torch.tensor(np.array(rows, np.float32)), torch.tensor(truths).float())
    np.savez(paths.LAYOUT_WEIGHTS, *(weight.detach().numpy() for weight in network.parameters()))
    print(f"{len(rows):,} candidates, among which are {sum(truths) / digits:.2%} of the {digits:,} digits")


if __name__ == "__main__":
    typer.run(main)
