"""How well a model reads real handwriting: `python -m benchmarks.handwriting DATA [--model NAME_OR_PATH]`.

Only the writers and doodles that the shipped reader never trained on are scored.
"""

import csv
import io
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image, ImageDraw

from core.ink import extra_data, synthesis
from core.ink.extra_data import Sample
from core.ink.pictures import Picture
from core.ink.pieces import Ink
from core.ink.reading import read
from core.ink.strokes import Drawing, Stroke
from core.models.model import load, locate
from core.paths import DEFAULT_MODEL
from core.runs import store
from training.handwriting.composing import compose

Case = tuple[Ink, str]
DOODLE = "doodle"


def held_out(name: str) -> set[str]:
    return next(set(used.held_out) for used in store.shipped()[DEFAULT_MODEL].record.data if used.name == name)


def unseen(path: Path) -> list[Sample]:
    writers = held_out(path.name)
    return [sample for sample in extra_data.load(path).samples if sample.writer in writers]


def unit(sample: Sample) -> list[Stroke]:
    """One unit tall, from the origin."""
    points = np.concatenate(sample.ink)
    return [(stroke - points.min(0)) / np.ptp(points[:, 1]) for stroke in sample.ink]


def painted(strokes: list[Stroke], rng: np.random.Generator) -> Picture:
    """As a paint program would save it: any size, place, brush and colours."""
    height, (paper, ink) = (
        rng.uniform(40, 300),
        [("white", "black"), ("black", "white"), ("white", "red")][rng.integers(3)],
    )
    margins, brush = rng.uniform(0.15, 1, (2, 2)) * height, max(int(height * rng.uniform(0.01, 0.16)), 1)
    image = Image.new("RGB", tuple((np.concatenate(strokes).max(0) * height + margins.sum(0)).astype(int)), paper)
    pen, file = ImageDraw.Draw(image), io.BytesIO()
    for stroke in strokes:
        pen.line([tuple(point) for point in stroke * height + margins[0]], ink, brush, "curve")
    image.save(file, "PNG")
    return Picture.open(file)


def other_device(sample: Sample, rng: np.random.Generator) -> Case:
    """A stand-in, since all our strokes are from one tablet: coarse and shaky, and one in ten in a made-up style."""
    strokes = synthesis.digit(sample.label, rng) if rng.random() < 0.1 else synthesis.vary(list(sample.ink), rng)
    return Drawing(synthesis.roughened(strokes, rng)), str(sample.label)


def cases(data: Path) -> Iterator[tuple[str, list[Case]]]:
    rng = np.random.default_rng(0)
    pen = unseen(data / "strokes/pendigits.jsonl")
    yield "pen digits", [(Drawing(list(one.ink)), str(one.label)) for one in pen]
    yield "the same, painted into files", [(painted(unit(one), rng), str(one.label)) for one in pen[::2]]
    yield "the same, made rough: a stand-in for other devices", [other_device(one, rng) for one in pen * 2]
    written = [(list(one.ink), one.label) for one in pen]
    numbers = [compose(lambda: written[rng.integers(len(written))], rng) for _ in range(150)]
    yield "the same, set in lines: lines right", [(Drawing(strokes), text) for strokes, _, text in numbers]
    writers, scans = held_out("scans.zip"), extra_data.picture_files(data / "pictures/scans.zip")
    yield (
        "scanned cells",
        [(Picture.open(io.BytesIO(png)), str(label)) for label, who, _, png in scans if who in writers],
    )
    with (data / "pictures/photos/labels.csv").open() as file:
        labels = {row["file"]: row["text"].replace(" ", "\n") for row in csv.DictReader(file)}
    photos: list[Case] = [
        (Picture.open(io.BytesIO((data / "pictures/photos" / name).read_bytes())), text)
        for name, text in labels.items()
    ]
    yield "photos and paint files of one digit", [case for case in photos if len(case[1]) == 1]
    yield "photos of several digits: lines right", [case for case in photos if len(case[1]) > 1]
    yield "doodles", [(Drawing(list(one.ink)), DOODLE) for one in unseen(data / "strokes/doodles.jsonl")]


def main(
    data: Path, model: str = DEFAULT_MODEL, mistakes: Annotated[bool, typer.Option(help="List them.")] = False
) -> None:
    """DATA holds strokes/pendigits.jsonl, strokes/doodles.jsonl, pictures/scans.zip and pictures/photos/labels.csv."""
    network = load(locate(model))
    print("| input | count | right | called unsure | wrong and `ok` | mean confidence |\n|---|---|---|---|---|---|")
    for name, group in cases(data):
        results = [(read(ink, network).summary(), truth) for ink, truth in group]
        lines = [
            pair for result, truth in results for pair in zip_longest(truth.split(), result["text"].split()) if pair[0]
        ]
        right = np.mean([a == b for a, b in lines] if "lines" in name else [r["text"] == truth for r, truth in results])
        unsure = np.mean([result["status"] == "unsure" for result, _ in results])
        wrong = np.mean([result["status"] == "ok" and result["text"] != truth for result, truth in results])
        confidence = np.mean([result["confidence"] for result, _ in results])
        shares = [
            "" if name == "doodles" else f"{right:.1%}",
            *(f"{share:.1%}" for share in (unsure, wrong, confidence)),
        ]
        print(f"| {name} | {len(lines):,} | {' | '.join(shares)} |", flush=True)
        if mistakes and name != "doodles":
            print([(truth, result["text"]) for result, truth in results if result["text"] != truth])


if __name__ == "__main__":
    typer.run(main)
