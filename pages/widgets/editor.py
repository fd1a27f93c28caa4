"""Edit a recipe: how it trains, its layers, and its file."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from core.errors import LabError
from core.recipes import recipe, reproduce, script
from core.recipes.draft import LAYER_CLASSES, Draft
from core.recipes.layers import shape_text
from core.recipes.recipe import Augment, Loss, Optimiser, Recipe, Schedule
from core.runs.run import Device
from core.server.scheduler import scheduler
from pages.widgets import figure, uploads
from pages.widgets.fields import live_field
from pages.widgets.text import download, escape_markdown
from pages.widgets.uploads import Upload

LAYER_LABELS = {"show": "Show its maps on Draw", "std": "Spread", "features": "Outputs", "channels": "Filters"}
LISTING_HEIGHT = 230
row = partial(st.container, horizontal=True, vertical_alignment="bottom", gap="xsmall")


def current_draft() -> Draft:
    return st.session_state.setdefault("draft", Draft.of(recipe.presets()[recipe.DEFAULT]))


def start_from(chosen: Recipe) -> None:
    st.session_state.draft = Draft.of(chosen)


def device() -> Device:
    return st.session_state.get("device", "auto")


def training(draft: Draft) -> None:
    fields = draft.fields
    general = partial(live_field, Recipe, fields, key=f"{draft.version}")
    loss, optimiser, schedule, augment = (
        partial(live_field, model, fields[part], key=f"{draft.version}.{part}")
        for part, model in (("loss", Loss), ("optimiser", Optimiser), ("schedule", Schedule), ("augment", Augment))
    )
    with row():
        general("epochs", "Epochs", step=1.0)
        optimiser("lr", "Learning rate", step=0.001)
        general("batch_size", "Batch size")
        general("seed", "Seed")
        general("data_share", "Share of the data", step=0.1)
        general("validation", "Share held out", step=0.05)
        general("init", "Initial weights")
        optimiser("type", "Optimiser")
        optimiser("momentum", "Momentum", step=0.05)
        optimiser("weight_decay", "Weight decay", step=0.0001)
        schedule("type", "Schedule")
        loss("type", "Loss")
        if fields["loss"]["type"] != "nll":
            loss("label_smoothing", "Label smoothing", step=0.05)
        augment("rotate", "Rotate, degrees", step=5.0)
        augment("shift", "Shift, pixels", step=1.0)
        augment("stretch", "Stretch", step=0.05)
        augment("slant", "Slant, degrees", step=5.0)
        general("precision", "Precision")
        general("name", "Name")
        if len(scheduler.devices) > 1:
            st.selectbox("Device", ["auto", *scheduler.devices], key="device", persist_state="session", width=144)
        if fields["optimiser"]["type"] in ("sgd", "muon"):
            optimiser("nesterov", "Nesterov")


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


def tabs(draft: Draft, chosen: Recipe | None) -> None:
    """Only the open one is drawn."""
    contents = {"Layers": partial(layers, draft), "Settings": partial(training, draft), "File": partial(files, chosen)}
    for tab, show in zip(st.tabs(list(contents), key="editor_tab", on_change="rerun"), contents.values(), strict=True):
        if tab.open:
            with tab, st.container(gap="xsmall"):
                show()
