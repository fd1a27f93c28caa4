"""The two published networks in plain PyTorch, which ours are held to and timed against."""

from torch import nn


def classic_network() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 10, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(10, 20, 5), nn.Dropout2d(), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(320, 50), nn.ReLU(), nn.Dropout(), nn.Linear(50, 10), nn.Softmax(dim=1)),
    )


def small_network() -> nn.Sequential:
    """Takes normalised images."""

    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *(*block(1, 8), *block(8, 12), nn.MaxPool2d(2)),
        *(*block(12, 16), *block(16, 16), *block(16, 16)),
        *(nn.Conv2d(16, 10, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    )
