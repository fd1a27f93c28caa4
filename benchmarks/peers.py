"""The networks that the presets reproduce, in plain PyTorch, written from their authors' descriptions."""

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn, optim
from torch.optim.lr_scheduler import OneCycleLR
from torch.utils.data import DataLoader
from torchvision.datasets import MNIST
from torchvision.transforms import ToTensor

from core import mnist
from tests.plain import classic_network, small_network


class Training(NamedTuple):
    train: Callable[[], nn.Module]
    prepare: Callable[[Tensor], Tensor]  # what the network expects done to pixels of 0 to 1


def one_epoch_network() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 24, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(24, 32, 3), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(800, 256), nn.ReLU(), nn.Linear(256, 10)),
    )


def normalise(images: Tensor) -> Tensor:
    return (images - 0.1307) / 0.3081


def _step(network: nn.Module, optimiser: optim.Optimizer, images: Tensor, labels: Tensor) -> None:
    optimiser.zero_grad()
    F.cross_entropy(network(images), labels).backward()
    optimiser.step()


def _torchvision_mnist() -> MNIST:
    """torchvision's data set, from the bundled files."""
    with tempfile.TemporaryDirectory() as root:
        raw = Path(root, "MNIST", "raw")
        raw.mkdir(parents=True)
        for name in mnist.MD5:
            (raw / name.removesuffix(".gz")).write_bytes(mnist.unpack(name))
        return MNIST(root, transform=ToTensor())


def _resident(device: torch.device) -> tuple[Tensor, Tensor]:
    train = mnist.load("train")
    return torch.tensor(train.images(), device=device), torch.tensor(train.labels, device=device)


# Each peer loads its data, and returns the training that is to be timed.


def classic(device: torch.device, epochs: int) -> Training:
    loader = DataLoader(_torchvision_mnist(), batch_size=100, shuffle=True)

    def train() -> nn.Module:
        network = classic_network().to(device)
        optimiser = optim.Adam(network.parameters(), 0.001)
        for _ in range(epochs):
            for images, labels in loader:
                _step(network, optimiser, images.to(device), labels.to(device))
        return network

    return Training(train, lambda images: images)


def small(device: torch.device, epochs: int) -> Training:
    images, labels = _resident(device)

    def move(batch: Tensor) -> Tensor:
        angle, right, down = torch.rand(3, len(batch), device=device) * 2 - 1
        cos, sin = (angle * math.radians(10)).cos(), (angle * math.radians(10)).sin()
        transform = torch.stack([cos, -sin, right * 0.2, sin, cos, down * 0.2], dim=1).view(-1, 2, 3)
        grid = F.affine_grid(transform, list(batch.shape), align_corners=False)
        return F.grid_sample(batch, grid, align_corners=False)

    def train() -> nn.Module:
        network = small_network().to(device)
        optimiser = optim.SGD(network.parameters(), 0.05, 0.9, weight_decay=0.0005, nesterov=True)
        schedule = OneCycleLR(optimiser, 0.05, total_steps=epochs * math.ceil(len(labels) / 128))
        for _ in range(epochs):
            for batch in torch.randperm(len(labels), device=device).split(128):
                _step(network, optimiser, normalise(move(images[batch])), labels[batch])
                schedule.step()
        return network

    return Training(train, normalise)


def one_epoch(device: torch.device, epochs: int) -> Training:
    images, labels = _resident(device)
    batches = list(zip(normalise(images).split(256), labels.split(256), strict=True)) * epochs

    def train() -> nn.Module:
        network = one_epoch_network().to(device)
        optimiser = optim.Adam(network.parameters(), betas=(0.7, 0.9))
        schedule = OneCycleLR(optimiser, 0.01, total_steps=len(batches), cycle_momentum=False)
        for batch in batches:
            _step(network, optimiser, *batch)
            schedule.step()
        return network

    return Training(train, normalise)


PEERS = {"classic": (classic, 10), "small": (small, 15), "one-epoch": (one_epoch, 1)}


def measure(name: str, seed: int, device_name: str, epochs: int | None = None) -> dict[str, float]:
    """Timed as a run's train_seconds is. Call it in a fresh process."""
    import torch._dynamo  # the first optimiser would import it on the clock

    device = torch.device(device_name)
    peer, published_epochs = PEERS[name]
    training = peer(device, epochs or published_epochs)
    torch.manual_seed(seed)
    torch.zeros(1, device=device).item()  # starts CUDA
    start = time.perf_counter()
    network = training.train()
    next(network.parameters()).sum().item()  # waits for the device
    seconds = time.perf_counter() - start

    test = mnist.load("test")
    with torch.inference_mode():
        images = training.prepare(torch.tensor(test.images(), device=device))
        answers = torch.cat([network.eval()(batch).argmax(1) for batch in images.split(250)]).cpu().numpy()
    return {"seconds": seconds, "accuracy": float((answers == test.labels).mean())}
