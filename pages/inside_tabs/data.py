"""A look at MNIST, and at what augmentation does to it."""

from contextlib import suppress

import numpy as np
import streamlit as st

from core import mnist
from core.charts.bars import digit_bars
from core.charts.base import BLUE, GREY, Axis
from core.inside import figures
from core.runs import store
from core.runs.run import AUGMENTED
from pages.inside_tabs import Subject
from pages.widgets import chart, figure
from pages.widgets.text import escape_markdown, prose

UNITS = {"rotate": "{:g}° of rotation", "slant": "{:g}° of slant", "stretch": "{:.0%} of stretch"}
UNITS |= {"shift": "{:g} pixels of shift"}


def show(subject: Subject) -> None:
    train, test = mnist.labels("train"), mnist.labels("test")
    prose(
        f"MNIST has {len(train):,} training images, a tensor of shape `[{len(train)}, 1, 28, 28]`, and {len(test):,} "
        f"test images, `[{len(test)}, 1, 28, 28]`, each with a label from 0 to 9. "
        "The files hold bytes; the network gets them divided by 255."
    )
    chart.show_in_a_row(
        [
            digit_bars(title, Axis("images", ",d", ",d", (0, 1.05 * counts.max())), counts, shade)
            for title, counts, shade in (
                ("Training images per digit", np.bincount(train), BLUE),
                ("Test images per digit", np.bincount(test), GREY),
            )
        ]
    )
    run = store.shipped()["small"]
    samples = np.load(run.folder / AUGMENTED)
    if (own := subject.entry.run) and not own.is_script:
        with suppress(OSError, ValueError, EOFError):  # it trained without augmentation, or its samples are lost
            run, samples = own, np.load(own.folder / AUGMENTED).reshape(samples.shape)
    st.header("Before and after augmentation", anchor=False)
    for name, pixels in zip(("before", "after"), samples, strict=True):
        captions = [f"{label}, {name}" for label in train[: len(pixels)]]
        figure.show(figures.pictures(pixels[:, 0] / 255, captions, 84), name)
    limits = [unit.format(most) for key, unit in UNITS.items() if (most := getattr(run.recipe.augment, key))]
    whose = "" if run is subject.entry.run else "This model has no augmented samples to show. "
    prose(
        f"{whose}Each time that **{escape_markdown(run.label)}** met a training image, it got a new variant of it, "
        f"with up to {' and '.join(limits)}. The test images are never changed."
    )
