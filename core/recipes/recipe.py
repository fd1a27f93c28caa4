"""A recipe: everything that decides a training run, as one validated, frozen value."""

import math
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from core import paths
from core.errors import LabError
from core.mnist import SIDE, TRAIN_SIZE
from core.recipes.layers import Frozen, Layer, Softmax, Stage, place

MAX_RECIPE_BYTES = 64_000
DEFAULT = "starter"
EXERCISES = ("lesson-", "mystery-")  # presets that are listed last
MAX_SEED = 2**32 - 1


class Loss(Frozen):
    type: Literal["cross_entropy", "nll"] = "cross_entropy"
    label_smoothing: float = Field(0, ge=0, lt=1)

    @model_validator(mode="after")
    def _smoothing_needs_cross_entropy(self) -> Self:
        if self.type == "nll" and self.label_smoothing:
            raise ValueError("label_smoothing works only with cross_entropy")
        return self


class Optimiser(Frozen):
    type: Literal["adam", "adamw", "sgd", "muon"] = "adam"
    lr: float = Field(0.001, gt=0, le=1e30)
    momentum: float = Field(0.9, ge=0, lt=1)  # Adam's beta 1
    nesterov: bool = False
    adam_lr: float = Field(0.02, gt=0, le=1e30)  # with muon: for the last layer, biases and batch norm
    weight_decay: float = Field(0, ge=0, le=1)
    decay_biases: bool = True  # and batch norm's scales and shifts, as PyTorch does

    @model_validator(mode="after")
    def _nesterov_needs_momentum(self) -> Self:
        if self.nesterov and (self.type in ("adam", "adamw") or not self.momentum):
            raise ValueError("nesterov needs a momentum above 0, and does not apply to adam")
        return self


class Schedule(Frozen):
    type: Literal["constant", "cosine", "one_cycle", "trapezoid"] = "constant"
    # For trapezoid, as shares of the run: the rate rises until the first, and falls to zero from the second.
    warm_until: float = Field(0.05, ge=0, le=1)
    hold_until: float = Field(0.2, ge=0, lt=1)


class Focus(Frozen):
    """After the first epoch, train in rounds on a share of the images, most often on those last got wrong."""

    share: float = Field(1, ge=0.01, le=1)  # 1 turns it off
    power: float = Field(1, ge=0, le=8)  # an image's chance goes with (1 - p(true)) to this power...
    floor: float = Field(0, ge=0, le=1)  # ...plus this


class Augment(Frozen):
    """Each is the most that an image changes by, either way."""

    rotate: float = Field(0, ge=0, le=180)  # degrees
    shift: float = Field(0, ge=0, le=SIDE // 2)  # pixels
    whole_pixels: bool = False
    stretch: float = Field(0, ge=0, le=0.9)  # of the width and the height, each by itself
    slant: float = Field(0, ge=0, le=60)  # degrees


class Handwriting(Frozen):
    """What is trained on beside MNIST."""

    digits: int = Field(0, ge=0, le=100_000)  # made up, in the styles that MNIST lacks
    scribbles: int = Field(0, ge=0, le=100_000)  # made up, and to be given no digit
    copies: int = Field(1, ge=1, le=20)  # of each sample of the extra data
    validation: float = Field(0, ge=0, le=0.5)  # the share of writers held out, to calibrate "unsure"


class Recipe(Frozen):
    name: str = Field("custom", min_length=1, max_length=60)
    about: str = Field("", max_length=300)
    epochs: float = Field(1, gt=0, le=1000)
    batch_size: int = Field(128, ge=2, le=60_000)
    seed: int = Field(0, ge=0, le=MAX_SEED)
    init: Literal["pytorch", "he", "zeros"] = "pytorch"
    precision: Literal["float32", "auto"] = "float32"  # auto takes bf16 where it is quicker
    validation: float = Field(0, ge=0, le=0.5)  # the share of MNIST's training images held out, from the last
    data_share: float = Field(1, ge=0.0001, le=1)  # of the others, from the first
    layers: tuple[Layer, ...] = Field(max_length=100)
    loss: Loss = Loss()
    optimiser: Optimiser = Optimiser()
    schedule: Schedule = Schedule()
    augment: Augment = Augment()
    focus: Focus = Focus()
    handwriting: Handwriting = Handwriting()
    # Augmentation and focus stop at this share of the run, so that the network ends on images as they really come.
    plain_from: float = Field(1, gt=0, le=1)

    @field_validator("layers")
    @classmethod
    def _layers_fit(cls, layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
        place(layers)
        return layers

    @property
    def stages(self) -> list[Stage]:
        return place(self.layers)

    @property
    def parameters(self) -> int:
        return sum(stage.parameters for stage in self.stages)

    @property
    def may_use_bf16(self) -> bool:
        """In a very small step, converting the numbers costs more than it saves."""
        work = self.batch_size * sum(stage.multiply_adds for stage in self.stages)
        return self.precision == "auto" and work > 1e7

    @property
    def mnist_images(self) -> int:
        return round(self.data_share * (TRAIN_SIZE - self.validation_images))

    @property
    def images_seen(self) -> int:
        """Over all its steps, counting repeats."""
        images = self.mnist_images + self.handwriting.digits + self.handwriting.scribbles
        batch = min(self.batch_size, images)
        per_epoch = math.ceil(images / batch) - (images % batch == 1)  # a last batch of one is left out
        steps = math.ceil(self.epochs * per_epoch)
        if self.focus.share < 1 or self.plain_from < 1:  # its rounds are not epochs, so this is the most it can be
            return steps * batch
        return steps // per_epoch * min(images, per_epoch * batch) + steps % per_epoch * batch

    @property
    def validation_images(self) -> int:
        return max(round(self.validation * TRAIN_SIZE), 1) if self.validation else 0

    @property
    def held_out(self) -> str:
        """The name of the images that its curves are scored on, with which their columns start."""
        return "validation" if self.validation else "test"

    @property
    def ends_in_softmax(self) -> bool:
        """Whether a softmax or log_softmax comes last, so that the logits come one layer earlier."""
        return isinstance(self.layers[-1], Softmax)

    def settings(self) -> dict[str, Any]:
        """Every value by its dotted key, such as optimiser.lr. The layers stay one value."""
        return dotted(self.model_dump(mode="json"))

    def changed(self, settings: Mapping[str, Any]) -> "Recipe":
        """A copy with these dotted keys set."""
        fields = self.model_dump(mode="json")
        for key, value in settings.items():
            section, _, inner = key.partition(".")
            if inner and isinstance(fields.get(section), dict):
                fields[section][inner] = value
            else:
                fields[key] = value
        return validate(fields)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True))


def dotted(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Turn {"optimiser": {"lr": 1}} into {"optimiser.lr": 1}."""
    flat = {}
    for key, value in fields.items():
        if isinstance(value, Mapping) and value:
            flat.update({f"{key}.{inner}": setting for inner, setting in value.items()})
        else:
            flat[key] = value
    return flat


def _explain(error: ErrorDetails) -> str:
    location = list(error["loc"])
    if location[:1] == ["layers"] and len(location) > 1:  # (layers, index, type, key); people count from 1
        location = [f"layers, layer {int(location[1]) + 1}", *location[3:]]
        field = ", ".join(map(str, location))
    else:
        field = ".".join(map(str, location))
    reasons = {
        "extra_forbidden": "there is no such key",
        "missing": "it is missing",
        "union_tag_not_found": "it has no type",
    }
    reason = reasons.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "extra_forbidden" and field in Optimiser.model_fields:
        reason += f", but there is optimiser.{field}"
    return f"{field}: {reason[0].lower()}{reason[1:]}"


def validate(fields: Mapping[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise LabError(f"Bad recipe. {'; '.join(map(_explain, error.errors()[:5]))}.") from None


def parse(content: bytes, name: str) -> Recipe:
    """A recipe from TOML, called `name` unless it names itself."""
    if len(content) > MAX_RECIPE_BYTES:
        raise LabError(f"A recipe can be at most {MAX_RECIPE_BYTES:,} bytes.")
    try:
        return validate({"name": name[:60]} | tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise LabError("The recipe is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise LabError(f"The recipe is not valid TOML: {error}.") from None


@cache
def presets() -> dict[str, Recipe]:
    files = sorted(
        paths.PRESETS.glob("*.toml"),
        key=lambda file: (file.stem != DEFAULT, file.stem.startswith(EXERCISES), file.stem),
    )
    return {file.stem: parse(file.read_bytes(), file.stem) for file in files}


def load(name_or_path: str) -> Recipe:
    if name_or_path in presets():
        return presets()[name_or_path]
    path = Path(name_or_path)
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_RECIPE_BYTES + 1), path.stem)
    except OSError as error:
        raise LabError(
            f"{name_or_path} is neither a preset ({', '.join(presets())}) nor a readable file: {error.strerror}."
        ) from None
