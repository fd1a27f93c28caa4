"""Edit a recipe: how it trains, its layers, and its file."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import streamlit as st

from core.errors import LabError
from core.recipes import recipe, reproduce, script, several
from core.recipes.draft import LAYER_CLASSES, Draft
from core.recipes.layers import Frozen, shape_text
from core.recipes.recipe import Augment, Loss, Optimiser, Recipe, Schedule
from core.runs.run import Device
from core.server.progress import duration
from core.server.scheduler import scheduler
from pages.widgets import address, figure, uploads
from pages.widgets.fields import live_field
from pages.widgets.text import download, escape_markdown, showing_errors
from pages.widgets.uploads import Upload

LAYER_LABELS = {"show": "Show its maps on Draw", "std": "Spread", "features": "Outputs", "channels": "Filters"}
SETTINGS = {
    "epochs": "Epochs",
    "optimiser.lr": "Learning rate",
    "batch_size": "Batch size",
    "seed": "Seed",
    "data_share": "Share of the data",
    "validation": "Share held out",
    "init": "Initial weights",
    "optimiser.type": "Optimiser",
    "optimiser.momentum": "Momentum",
    "optimiser.weight_decay": "Weight decay",
    "schedule.type": "Schedule",
    "loss.type": "Loss",
    "loss.label_smoothing": "Label smoothing",
    "augment.rotate": "Rotate, degrees",
    "augment.shift": "Shift, pixels",
    "augment.stretch": "Stretch",
    "augment.slant": "Slant, degrees",
    "precision": "Precision",
    "name": "Name",
    "optimiser.nesterov": "Nesterov",
}
STEPS = {
    "epochs": 1.0,
    "lr": 0.001,
    "data_share": 0.1,
    "weight_decay": 0.0001,
    "rotate": 5.0,
    "shift": 1.0,
    "slant": 5.0,
}
STEPS |= dict.fromkeys(("validation", "momentum", "label_smoothing", "stretch"), 0.05)
SECTIONS: dict[str, type[Frozen]] = {"loss": Loss, "optimiser": Optimiser, "schedule": Schedule, "augment": Augment}
NOT_VARIED = ("name", "validation", "optimiser.nesterov")
LISTING_HEIGHT = 230
TrainAll = Callable[[list[Recipe], str], None]  # takes the recipes, and the setting in which they differ
row = partial(st.container, horizontal=True, vertical_alignment="bottom", gap="xsmall")


def current_draft() -> Draft:
    return st.session_state.setdefault("draft", Draft.of(recipe.presets()[recipe.DEFAULT]))


def start_from(chosen: Recipe) -> None:
    st.session_state.draft = Draft.of(chosen)


def device() -> Device:
    return st.session_state.get("device", "auto")


def training(draft: Draft) -> None:
    hidden = draft.inapplicable()
    with row():
        for key, label in SETTINGS.items():
            section, _, name = key.rpartition(".")
            model, values = (SECTIONS[section], draft.fields[section]) if section else (Recipe, draft.fields)
            options = {"step": STEPS[name]} if name in STEPS else {}
            if key not in hidden:
                live_field(model, values, name, label, f"{draft.version}.{section}", **options)
        if len(scheduler.devices) > 1:
            st.selectbox("Device", ["auto", *scheduler.devices], key="device", persist_state="session", width=144)


def several_values(chosen: Recipe | None, train_all: TrainAll) -> None:
    keys = [key for key in SETTINGS if key not in NOT_VARIED]
    first = keys.index("optimiser.lr")
    key = st.selectbox("Setting", keys, first, SETTINGS.__getitem__, key="varied", persist_state="session")
    label = f"Values, up to {several.MOST}"
    text = st.text_input(label, several.suggestion(key), 200, key=f"values.{key}", persist_state="session")
    pressed = st.button("Try these values", icon=":material/stacked_line_chart:", disabled=not chosen)
    with showing_errors():
        if chosen:
            variants = several.variants(chosen, key, text)
            seconds = sum(map(scheduler.seconds_for, variants))
            st.caption(f"{len(variants)} runs, about {duration(seconds)} in all. They open on Compare.")
            if pressed:
                train_all(variants, key)


def layers(draft: Draft) -> None:
    def add() -> None:
        if kind := st.session_state.new_layer:
            draft.add(kind)
        st.session_state.new_layer = None

    with row(wrap=False):
        st.selectbox(
            "Add after",
            LAYER_CLASSES,
            None,
            key="new_layer",
            on_change=add,
            placeholder="Add after",
            label_visibility="collapsed",
        )
        st.button("Up", on_click=draft.move, args=(-1,))
        st.button("Down", on_click=draft.move, args=(1,))
        st.button("Remove", on_click=draft.remove)
    listing, layer = (
        st.container(height=LISTING_HEIGHT if len(draft.layers) > 8 else "content", border=False),
        draft.layers[draft.chosen],
    )
    kind = LAYER_CLASSES[layer["type"]]
    with row():
        for name in kind.model_fields:
            if name not in ("type", "show"):
                live_field(
                    kind,
                    layer,
                    name,
                    LAYER_LABELS.get(name, name.capitalize()),
                    f"{draft.version}.layer",
                    width=56 if len(kind.model_fields) > 6 else 96,
                )
        stages = draft.stages()
        if layer.get("show") or (draft.chosen < len(stages) and len(stages[draft.chosen].output_shape) == 3):
            live_field(kind, layer, "show", LAYER_LABELS["show"], f"{draft.version}.layer")
    rows = [[stage.name, shape_text(stage.output_shape), f"{stage.parameters:,}"] for stage in stages]
    rows += [[one["type"], "" if n else "cannot work", ""] for n, one in enumerate(draft.layers[len(stages) :])]
    with listing:
        figure.show(
            {"part": "layers", "rows": rows, "chosen": draft.chosen, "broken": len(stages)}, "layers", draft.choose
        )


def files(chosen: Recipe | None) -> None:
    def take(upload: Upload) -> None:
        try:
            with upload.file:
                start_from(recipe.parse(upload.file.read(), PurePath(upload.name).stem))
        except LabError as error:
            st.session_state.refusal = error

    obstacles = script.obstacles(chosen) if chosen else []
    st.file_uploader("Open a recipe", max_upload_size=1, **uploads.receiving("recipe_file", take))
    if refusal := st.session_state.pop("refusal", None):
        st.error(escape_markdown(str(refusal)))
    with row():
        if chosen:
            download("Recipe as TOML", chosen.to_toml(), reproduce.RECIPE_FILE)
        if chosen and not obstacles:
            download("PyTorch script", script.write(chosen), script.FILE)
    if obstacles:
        st.caption(f"It cannot be written as a plain PyTorch script, since it uses {', '.join(obstacles)}.")


def tabs(draft: Draft, chosen: Recipe | None, train_all: TrainAll) -> None:
    """Only the open one is drawn."""
    contents = {
        "Layers": partial(layers, draft),
        "Settings": partial(training, draft),
        "Try several values": partial(several_values, chosen, train_all),
        "File": partial(files, chosen),
    }
    shown = st.tabs(list(contents), key=address.choice("editor", contents)["key"], on_change="rerun")
    for tab, show in zip(shown, contents.values(), strict=True):
        if tab.open:
            with tab, st.container(gap="xsmall"):
                show()
