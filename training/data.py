"""MNIST as tensors, downloaded again if the bundled copy is damaged."""

from typing import NamedTuple

import torch
from torch import Tensor

from core import mnist
from core.errors import LabError


class Examples(NamedTuple):
    pixels: Tensor  # [N, 1, 28, 28] bytes: a quarter of the memory of floats
    labels: Tensor  # [N]
    must_see: tuple[int, ...] = ()  # indices that even a part of an epoch includes

    @classmethod
    def on(cls, device: torch.device, digits: mnist.LabelledImages) -> "Examples":
        return cls(torch.tensor(digits.pixels, device=device), torch.tensor(digits.labels, device=device))


def download(name: str) -> None:
    from torchvision.datasets import MNIST, utils  # a slow import, for a rare repair

    failures = []
    for mirror in MNIST.mirrors:
        try:
            (mnist.downloads() / name).unlink(missing_ok=True)  # or torchvision would keep it
            utils.download_url(mirror + name, mnist.downloads(), name)
            mnist.unpack(name)
            return
        except mnist.DamagedFile:
            failures.append(f"{mirror} sent something else")
        except Exception as error:  # whatever went wrong with this mirror, the next may work
            failures.append(f"{mirror} failed ({error})")
    raise LabError(
        f"The MNIST file {name} is missing or damaged, and downloading it failed too: {'; '.join(failures)}. "
        "Restore assets/mnist from the repository, or connect to the internet and try again."
    )


def load_or_repair(split: mnist.Split) -> mnist.LabelledImages:
    while True:
        try:
            return mnist.load(split)
        except mnist.DamagedFile as damage:
            download(damage.name)
