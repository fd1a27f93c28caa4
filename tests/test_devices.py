"""What can be held about a GPU without one. `meta` tensors have no numbers, and refuse to mix with the CPU's."""

import pytest
import torch
from hypothesis import example, given
from torch import nn

from core.recipes import recipe
from core.runs.run import Run
from tests.strategies import recipes
from training.augment import augment
from training.jobs import execute, machine
from training.network import build_loss, build_network
from training.watch.recorder import Recorder, weighted_layers

NO_KERNELS = RuntimeError("CUDA error: no kernel image is available for execution on the device\nAnd advice")
NO_OPERATOR = NotImplementedError("The operator 'aten::x' is not currently implemented for the MPS device.")


@pytest.mark.parametrize("wanted", ["auto", "cuda"])
@pytest.mark.parametrize("error", [NO_KERNELS, NO_OPERATOR])
def test_a_device_that_fails_halfway_gives_way_to_the_cpu_unless_it_was_named(tmp_path, monkeypatch, wanted, error):
    attempt = execute._train_and_export

    def on_a_broken_card(run, watch, extra, after_step, device, message):
        def break_down(share_done, cpu_seconds):
            if device.type == "cuda" and share_done > 0.5:
                raise error

        attempt(run, watch, extra, break_down, torch.device("cpu"), message)

    monkeypatch.setattr(machine, "devices", lambda: ["cuda", "cpu"])
    monkeypatch.setattr(execute, "_train_and_export", on_a_broken_card)
    run = Run.create(tmp_path / "run", recipe.load("mlp").changed({"epochs": 1, "data_share": 0.02}), wanted)
    execute.execute(run)
    assert str(error)[:30] in run.record.message and "\n" not in run.record.message
    if wanted == "auto":
        steps = [row["step"] for row in run.rows("steps.csv")]
        assert run.finished and "trained on the CPU" in run.record.message and steps == sorted(set(steps))
    else:
        assert run.record.status == "failed" and "Choose auto or cpu" in run.record.message


@given(recipes())
@example(recipe.load("sprint"))
@example(recipe.load("lesson-skips"))
def test_every_layer_and_the_recorder_stay_on_one_device(tmp_path_factory, chosen):
    network = build_network(chosen).to("meta")
    recorder = Recorder(tmp_path_factory.mktemp("meta"), weighted_layers(network), steps=1)
    for layer in network:
        if isinstance(layer, nn.ReLU | nn.Tanh):
            name = type(layer).__name__.lower()
            layer.register_forward_hook(lambda _, __, outputs, name=name: recorder.note_units(name, name, outputs))
    images = augment(torch.empty(4, 1, 28, 28, device="meta"), recipe.load("tiny").augment)
    recorder.note_weights()
    build_loss(chosen, scribbles=True)(network(images), torch.zeros(4, dtype=torch.long, device="meta")).backward()
    gradients = [weight.grad for weight in network.parameters() if weight.requires_grad]
    assert all(tensor.is_meta for tensor in (*gradients, *recorder._working.values()))
