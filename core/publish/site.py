"""Write the static page: the app's own JavaScript, ink graph and charts, run by onnxruntime-web and Vega."""

import json
import os
import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple

import pooch

from core import paths
from core.charts.curves import run_charts
from core.errors import LabError
from core.ink.strokes import BRUSH, CANVAS, PEN
from core.ink.view import MAX_CHANNELS_SHOWN
from core.mnist import IMAGE_SHAPE
from core.models import foreign
from core.models.catalogue import Entry

MARKER = "site.json"
OWN_FILES = (
    *(f"pages/site/{name}" for name in ("index.html", "site.css", "site.js")),
    *(f"pages/widgets/{name}" for name in ("panel.css", "panel.js", "pen.js")),
    *("assets/icon.svg", "assets/ink.onnx", "LICENSE"),
)


class Package(NamedTuple):
    name: str
    version: str
    sha256: str  # of its tarball on npm
    files: dict[str, str]  # in the site, and in the tarball


def _vega(name: str, version: str, sha256: str) -> Package:
    return Package(name, version, sha256, {f"{name}.js": f"build/{name}.min.js", f"{name}.LICENSE": "LICENSE"})


PACKAGES = (
    Package(
        "onnxruntime-web",
        "1.31.1",
        "bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c",
        {"ort.js": "dist/ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm": "dist/ort-wasm-simd-threaded.wasm"},
    ),
    _vega("vega", "6.4.0", "3521fb6ff68a94a40323954f0ba4484ba4014b157bfd37f89a3b063082320c42"),
    _vega("vega-lite", "6.4.3", "24260f85e6f5bfe1069505f7c5c2b9863181ac413ef1030746f0a80c93991ce5"),
    _vega("vega-embed", "7.5.0", "b382d1d1388f0d0dab13a0a69ae49616a79fe6e7efe282c82ec862837fe595a9"),
)


def _fetch(package: Package) -> dict[str, bytes]:
    """The package's files, which are downloaded once into the data folder."""
    registry = os.environ.get("NPM_CONFIG_REGISTRY", "https://registry.npmjs.org").rstrip("/")
    name = f"{package.name}-{package.version}.tgz"
    try:
        tarball = pooch.retrieve(f"{registry}/{package.name}/-/{name}", package.sha256, name, paths.home() / "npm")
    except ValueError:
        raise LabError(f"The download of {name} does not have its pinned checksum, so it was not used.") from None
    except OSError as error:
        raise LabError(f"{name} could not be downloaded from {registry} ({type(error).__name__}).") from None
    wanted = {f"package/{source}": target for target, source in package.files.items()}
    with tarfile.open(tarball, "r|gz") as archive:
        return {
            wanted[member.name]: file.read()
            for member in archive
            if member.name in wanted and (file := archive.extractfile(member))
        }


def _description(entry: Entry) -> dict[str, object]:
    network = entry.network
    charts = [chart.with_its_tables() for chart in run_charts(entry.run)] if entry.run else []
    return {
        "name": entry.run.name if entry.run else entry.label,
        "facts": entry.facts(),
        "input": network.feeding.name if network.is_ours else "lab.image",
        "shape": [network.feeding.batch or 1, *IMAGE_SHAPE],
        "output": network.output_name if network.is_ours else "lab.scores",
        "needsSoftmax": network.gives in ("logits", "log-probabilities"),
        "maps": network.map_names,
        "mapsShown": MAX_CHANNELS_SHOWN,
        "unsureBelow": network.unsure_below,
        "brush": BRUSH,
        "side": CANVAS,
        "pen": PEN,
        "charts": charts,
    }


def export(entry: Entry, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise LabError(f"{folder} holds other files. Choose an empty or a new folder.")
    files = {MARKER: json.dumps(_description(entry)).encode()}
    network, proto = entry.network, foreign.load(entry.path)  # with any weights that lay beside it
    graph = (
        proto.SerializeToString()
        if network.is_ours
        else foreign.for_plain_images(proto, network.feeding, network.output_name)
    )
    files[paths.MODEL_FILE] = graph
    for package in PACKAGES:
        files |= {f"vendor/{name}": content for name, content in _fetch(package).items()}
    (folder / "vendor").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for name in OWN_FILES:
        shutil.copyfile(paths.ROOT / name, folder / Path(name).name)
