"""A recipe as a stand-alone PyTorch script. Only numbers and fixed words go into it, never a name."""

from core.recipes import layers
from core.recipes.recipe import Augment, Focus, Handwriting, Recipe

FILE = "train_digits.py"
SIMPLE = {
    "relu": "ReLU()",
    "gelu": "GELU()",
    "silu": "SiLU()",
    "tanh": "Tanh()",
    "sigmoid": "Sigmoid()",
    "flatten": "Flatten()",
    "softmax": "Softmax(dim=1)",
    "log_softmax": "LogSoftmax(dim=1)",
    "global_avg_pool": "Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())",
}
INITIALISE = {"he": 'kaiming_normal_(layer.weight, nonlinearity="relu")', "zeros": "zeros_(layer.weight)"}

START = '''"""Train a digit classifier on MNIST. It needs only torch and torchvision."""

import math

import torch
from torch import nn
from torchvision.datasets import MNIST

EPOCHS, BATCH_SIZE, SEED = {recipe.epochs:.15g}, {recipe.batch_size}, {recipe.seed}


def load(train):
    data = MNIST("data", train=train, download=True)
    return data.data.unsqueeze(1) / 255, data.targets  # [N, 1, 28, 28] from 0 to 1, and [N]
'''
NORMALISE = """

class Normalise(nn.Module):
    def __init__(self, mean, std):
        super().__init__()
        self.mean, self.std = mean, std

    def forward(self, values):
        return (values - self.mean) / self.std
"""
SKIP = """

class Skip(nn.Module):
    def __init__(self, over):
        super().__init__()
        self.over = over


class SequentialWithSkips(nn.Sequential):
    def forward(self, values):
        inputs = []  # of each layer so far
        for layer in self:
            inputs.append(values)
            values = values + inputs[-1 - layer.over] if isinstance(layer, Skip) else layer(values)
        return values
"""
DROPOUT = """

class Dropout(nn.Dropout):
    # The same as nn.Dropout, but quicker on a CPU: one 64-bit random number serves four values.
    def forward(self, values):
        if not self.training:
            return values
        chance = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        chance = chance[: values.numel()].view(values.movedim(1, -1).shape).movedim(-1, 1)
        return values * (chance >= int(self.p * 2**16) - 2**15) / (1 - self.p)
"""
AUGMENT = '''

def augment(images):
    """Each image gets its own random rotation, slant, stretch and shift."""
    chance = torch.empty(6, len(images)).uniform_(-1, 1)
    angle = chance[0] * math.radians({limits.rotate!r})
    leaning = angle + chance[1] * math.radians({limits.slant!r})
    width, height = 1 + chance[2:4] * {limits.stretch!r}
    right, down = {shift} / 14  # the grid runs from -1 to 1
    x_from = [angle.cos() * width, -leaning.sin() * width, right]
    y_from = [angle.sin() * height, leaning.cos() * height, down]
    grid = nn.functional.affine_grid(torch.stack(x_from + y_from, 1).view(-1, 2, 3), images.shape, False)
    return nn.functional.grid_sample(images, grid, align_corners=False)
'''
INITIALISATION = """for layer in network:
    if isinstance(layer, (nn.Conv2d, nn.Linear)):
        nn.init.{}
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
"""
TRAINING = """

images, labels = load(train=True)
test_images, test_labels = load(train=False)
{share}
torch.manual_seed(SEED)
network = {container}(
{layers}
)
{initialisation}
per_epoch = math.ceil((len(labels) - 1) / BATCH_SIZE)  # a last batch of one image is left out
steps = math.ceil(EPOCHS * per_epoch)
criterion = nn.{criterion}
{optimiser}
schedule = torch.optim.lr_scheduler.{schedule}


def accuracy(images, labels):
    network.eval()
    with torch.no_grad():
        answers = torch.cat([network(part).argmax(1) for part in images.split(1000)])
    return (answers == labels).float().mean()


step = 0
while step < steps:
    network.train()
    for batch in torch.randperm(len(labels)).split(BATCH_SIZE)[: min(per_epoch, steps - step)]:
{forward}
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        step += 1
        if step <= 5 or step % 100 == 0:
            print(f"step {{step}}: loss {{loss.item():.6f}}")
    print(f"epoch {{step / per_epoch:.3g}}: {held_out} accuracy {{accuracy({held_out}_images, {held_out}_labels):.2%}}")
"""
IN_FLOAT32 = "        loss = criterion(network({inputs}), labels[batch])"
IN_BF16 = """        inputs = {inputs}
        with torch.autocast("cpu", torch.bfloat16, enabled=BF16):
            outputs = network(inputs)
        loss = criterion(outputs.float(), labels[batch])"""
HAS_BF16 = """

# Half as many bits train faster, on a CPU that has instructions for them.
BF16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
"""
FINAL_TEST = 'print(f"test accuracy {accuracy(test_images, test_labels):.2%}")\n'


def obstacles(recipe: Recipe) -> list[str]:
    """What it uses beyond PyTorch's own layers and optimisers, and MNIST."""
    used = {
        "fixed edge filters": any(isinstance(layer, layers.Edges) for layer in recipe.layers),
        "Muon": recipe.optimiser.type == "muon",
        "focus on hard images": recipe.focus.share < Focus().share,
        "a plain ending (plain_from)": recipe.plain_from < 1,
        "synthesised handwriting": recipe.handwriting != Handwriting(),
    }
    return [name for name, is_used in used.items() if is_used]


def _module(stage: layers.Stage, own_dropout: bool) -> str:
    inputs = stage.input_shape[0]
    match layer := stage.layer:
        case layers.Normalise():
            return f"Normalise({layer.mean!r}, {layer.std!r})"
        case layers.Conv():
            options = layer.model_dump(include={"stride", "padding", "groups", "bias"}, exclude_defaults=True)
            extra = "".join(f", {key}={value}" for key, value in options.items())
            return f"nn.Conv2d({inputs}, {layer.channels}, {layer.kernel}{extra})"
        case layers.Linear():
            return f"nn.Linear({inputs}, {layer.features}{'' if layer.bias else ', bias=False'})"
        case layers.BatchNorm():
            return f"nn.BatchNorm{2 if len(stage.input_shape) == 3 else 1}d({inputs}, momentum={layer.momentum!r})"
        case layers.Pool():
            return f"nn.{'Max' if layer.type == 'max_pool' else 'Avg'}Pool2d({layer.kernel})"
        case layers.Skip():
            return f"Skip(over={layer.over})"
        case layers.Dropout(type="dropout") if own_dropout:
            return f"Dropout({layer.rate!r})"
        case layers.Dropout():
            return f"nn.{layer.type.capitalize()}({layer.rate!r})"
    return f"nn.{SIMPLE[layer.type]}"


def _optimiser(recipe: Recipe) -> str:
    settings, before, parameters = recipe.optimiser, "", "network.parameters()"
    if settings.type in ("adam", "adamw"):
        name, options = "AdamW" if settings.type == "adamw" else "Adam", f"betas=({settings.momentum!r}, 0.999)"
    else:
        name, options = "SGD", f"momentum={settings.momentum!r}"
    if settings.nesterov:
        options += ", nesterov=True"
    if settings.weight_decay or settings.type == "adamw":  # whose default is not 0
        options += f", weight_decay={settings.weight_decay!r}"
    if settings.weight_decay and not settings.decay_biases:
        before = (
            "weights = [p for p in network.parameters() if p.ndim > 1]\n"
            "biases = [p for p in network.parameters() if p.ndim == 1]\n"
            'groups = [{"params": weights}, {"params": biases, "weight_decay": 0}]\n'
        )
        parameters = "groups"
    return f"{before}optimiser = torch.optim.{name}({parameters}, lr={settings.lr!r}, {options})"


def _schedule(recipe: Recipe) -> str:
    rising = f"(step + 1) / max({recipe.schedule.warm_until!r} * steps, 1)"
    falling = f"(steps - step) / ({1 - recipe.schedule.hold_until:.15g} * steps)"
    return {
        "constant": "LambdaLR(optimiser, lambda step: 1)",
        "cosine": "CosineAnnealingLR(optimiser, steps)",
        "one_cycle": f"OneCycleLR(optimiser, {recipe.optimiser.lr!r}, total_steps=steps)",
        "trapezoid": f"LambdaLR(\n    optimiser, lambda step: min({rising}, 1, {falling})\n)",
    }[recipe.schedule.type]


def _split(recipe: Recipe) -> str:
    lines, held, kept = "", recipe.validation_images, recipe.mnist_images
    if held:
        lines += f"validation_images, validation_labels = images[-{held}:], labels[-{held}:]\n"
    if held or recipe.data_share < 1:
        lines += f"images, labels = images[:{kept}], labels[:{kept}]\n"
    return lines


def write(recipe: Recipe) -> str:
    """The script of a recipe without obstacles. With the same seed, it takes the same steps as the app."""
    script, inputs, limits = START.format(recipe=recipe), "images[batch]", recipe.augment
    if any(isinstance(layer, layers.Normalise) for layer in recipe.layers):
        script += NORMALISE
    if own_dropout := recipe.precision == "auto" and any(layer.type == "dropout" for layer in recipe.layers):
        script += DROPOUT
    if has_skips := bool(layers.skipped_from(recipe.layers)):
        script += SKIP
    if limits != Augment():
        whole = f"(chance[4:] * {int(limits.shift) + 0.5}).round()"
        script += AUGMENT.format(
            limits=limits, shift=whole if limits.whole_pixels else f"chance[4:] * {limits.shift!r}"
        )
        inputs = f"augment({inputs})"
    if recipe.may_use_bf16:
        script += HAS_BF16
    smoothing = recipe.loss.label_smoothing
    cross_entropy = f"CrossEntropyLoss({f'label_smoothing={smoothing!r}' if smoothing else ''})"
    script += TRAINING.format(
        share=_split(recipe),
        held_out=recipe.held_out,
        container="SequentialWithSkips" if has_skips else "nn.Sequential",
        layers="\n".join(
            f"    {_module(stage, own_dropout)},  # {layers.shape_text(stage.output_shape)}" for stage in recipe.stages
        ).replace("×", "x"),
        initialisation=INITIALISATION.format(INITIALISE[recipe.init]) if recipe.init in INITIALISE else "",
        criterion="NLLLoss()" if recipe.loss.type == "nll" else cross_entropy,
        optimiser=_optimiser(recipe),
        schedule=_schedule(recipe),
        forward=(IN_BF16 if recipe.may_use_bf16 else IN_FLOAT32).format(inputs=inputs),
    )
    return script + FINAL_TEST if recipe.validation else script
