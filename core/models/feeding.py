"""How a model wants its images: their layout, their number, their type and the scale of their pixels."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.errors import LabError
from core.mnist import PIXELS, SIDE, Images

LAYOUTS = [
    (1, SIDE, SIDE),
    (SIDE, SIDE, 1),
    (PIXELS,),
    (SIDE, SIDE),
    (1, PIXELS),
    (PIXELS, 1),
    (3, SIDE, SIDE),
    (SIDE, SIDE, 3),
]
DTYPES = {"float": "float32", "double": "float64", **{name: name for name in ("float16", "uint8", "int32", "int64")}}
Declared = Sequence[int | str | None]  # a shape, in which what is no number is free


class Pixels(NamedTuple):
    """The model gets (x - mean) / std, where x runs from 0 for paper to 1 for ink."""

    mean: float = 0
    std: float = 1

    @classmethod
    def parse(cls, given: str | Sequence[float]) -> "Pixels":
        try:
            mean, std = map(float, given.split(",") if isinstance(given, str) else given)
            if std and math.isfinite(mean + std):
                return cls(mean, std)
        except (ValueError, TypeError):
            pass
        raise LabError(f"The pixels are given as MEAN,STD, such as 0.1307,0.3081, not as {given}.")

    def __str__(self) -> str:
        paper, ink = (f"{(level - self.mean) / self.std + 0:.4g}" for level in (0, 1))
        formula = "" if self == Pixels() else f", that is (x - {self.mean:g}) / {self.std:.4g}"
        return f"{paper} for paper to {ink} for ink{formula}"


class Feeding(NamedTuple):
    name: str  # of the input
    layout: tuple[int, ...]  # of one image
    batch: int  # 0 where it is free
    batch_axis: bool = True
    dtype: str = "float32"
    pixels: Pixels = Pixels()

    def laid_out(self, images: NDArray[Any]) -> NDArray[Any]:
        """With one channel, every layout holds the pixels in the same order. Three get the same pixels each."""
        one_channel = [1 if size == 3 else size for size in self.layout]
        batch = np.broadcast_to(images.reshape(-1, *one_channel), (len(images), *self.layout))
        return np.ascontiguousarray(batch if self.batch_axis else batch[0])

    def feed(self, images: Images) -> dict[str, NDArray[Any]]:
        if len(images) < self.batch:
            images = np.resize(images, (self.batch, *images.shape[1:]))  # filled up with repeats
        if self.pixels != Pixels():
            images = (images - self.pixels.mean) / self.pixels.std
        if "int" in self.dtype:
            images = images.round()
        return {self.name: self.laid_out(images).astype(self.dtype, copy=False)}


def _is_fixed(size: int | str | None) -> bool:
    return isinstance(size, int) and size > 0


def _fits(layout: tuple[int, ...], declared: Declared) -> bool:
    return len(layout) == len(declared) and all(
        size == wanted or not _is_fixed(wanted) for size, wanted in zip(layout, declared, strict=True)
    )


def candidates(name: str, element: str, declared: Declared) -> Iterator[Feeding]:
    """The ways of feeding that agree with what a file declares, the likeliest first."""
    if not (dtype := DTYPES.get(element.removeprefix("tensor(").removesuffix(")"))):
        return
    fixed = [size for size in declared[:1] if isinstance(size, int) and size > 0]
    for layout in LAYOUTS:
        if not declared or _fits(layout, declared[1:]):
            # Many a batch is free only in name.
            yield from (Feeding(name, layout, batch, True, dtype) for batch in fixed or (0, 1))
    yield from (Feeding(name, layout, 1, False, dtype) for layout in LAYOUTS if _fits(layout, declared))


def shape_text(shape: Declared) -> str:
    return f"[{', '.join(str(size) if _is_fixed(size) else 'N' for size in shape)}]"
