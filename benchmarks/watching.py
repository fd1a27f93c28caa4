"""What `watch` costs: scripts of two styles, with and without it, in turns."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from core import mnist, paths

START = """
import torch, torch.nn.functional as F
from torch import nn
from torchvision import datasets, transforms
transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.1307, 0.3081)])
data = datasets.MNIST(".", transform=transform)
"""
LOOP = """
optimiser = torch.optim.Adam(model.parameters())
for images, labels in batches:
    optimiser.zero_grad()
    F.cross_entropy(model(images), labels).backward()
    optimiser.step()
"""
STYLES = {
    "a conv net behind a DataLoader, with transforms": """
model = nn.Sequential(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(),
                      nn.Flatten(), nn.Linear(4608, 10))
batches = (batch for _ in range(2) for batch in torch.utils.data.DataLoader(data, 64, shuffle=True))
""",
    "a small MLP on data in memory, in batches of 32": """
model = nn.Sequential(nn.Flatten(), nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 10))
pixels = data.data / 255
batches = (batch for _ in range(25) for batch in zip(pixels.split(32), data.targets.split(32)))
""",
}


def seconds(folder: Path, *words: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words), "train.py"], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    print("| script | alone, s | watched, s | more |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DIGITLAB_HOME"], folder = scratch, Path(scratch)
        (raw := folder / "MNIST/raw").mkdir(parents=True)
        for name in mnist.MD5:
            (raw / name.removesuffix(".gz")).write_bytes(mnist.unpack(name))
        for style, text in STYLES.items():
            (folder / "train.py").write_text(START + text + LOOP)
            alone, watched = seconds(folder), seconds(folder, paths.ROOT / "cli.py", "watch")
            print(f"| {style} | {alone:.1f} | {watched:.1f} | {watched / alone - 1:.0%} |", flush=True)


if __name__ == "__main__":
    main()
