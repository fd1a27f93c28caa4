"""A dozen networks that are no preset."""

from typing import Any

from core.recipes.recipe import Recipe, validate

# The batch size and the layers. c32k5p2 is a conv of 32 filters, kernel 5 and padding 2; a number is a linear layer.
TUNED_ON = {
    "two convs": (64, "c32 relu c64 relu max_pool d25 flatten 128 relu d50"),
    "LeNet-5": (64, "c6k5p2 tanh avg_pool c16k5 tanh avg_pool flatten 120 tanh 84 tanh"),
    "batch norm": (128, "c16k5p2 batch_norm relu max_pool c32k5p2 batch_norm relu max_pool flatten"),
    "wide MLP": (128, "flatten 512 relu d20 512 relu d20"),
    "small MLP": (32, "flatten 128 relu 64 relu"),
    "skips": (256, "c16p1 relu max_pool c16p1 batch_norm relu c16p1 batch_norm s5 relu avg_pool flatten"),
}
HELD_BACK = {
    "VGG-like": (128, "c32p1 relu c32p1 relu max_pool c64p1 relu c64p1 relu max_pool flatten 256 relu"),
    "two 5 x 5 convs": (50, "c32k5p2 relu max_pool c64k5p2 relu max_pool flatten 1024 relu d40"),
    "narrow convs": (32, "c6k5 relu max_pool c12k5 relu max_pool flatten 120 relu 60 relu"),
    "global average": (512, "c24 batch_norm gelu avg_pool c48 batch_norm gelu c48 gelu global_avg_pool"),
    "deep MLP": (64, "flatten" + " 256 batch_norm relu" * 5),
    "sigmoid MLP": (512, "flatten 1000 sigmoid 300 sigmoid"),
}


def _layer(word: str) -> dict[str, Any]:
    if word.isdigit():
        return {"type": "linear", "features": int(word)}
    if not word[1].isdigit():
        return {"type": word}
    if word[0] == "c":
        shape, _, padding = word[1:].partition("p")
        channels, _, kernel = shape.partition("k")
        return {"type": "conv", "channels": int(channels), "kernel": int(kernel or 3), "padding": int(padding or 0)}
    number = int(word[1:])
    return {"type": "dropout", "rate": number / 100} if word[0] == "d" else {"type": "skip", "over": number}


def recipe_of(batch_size: int, words: str, precision: str) -> Recipe:
    layers, optimiser = [*map(_layer, [*words.split(), "10"])], {"type": "adam", "lr": 0.001}
    return validate({"batch_size": batch_size, "layers": layers, "optimiser": optimiser, "precision": precision})
