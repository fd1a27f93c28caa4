import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from torchvision.datasets import MNIST

from core import mnist
from core.errors import LabError
from training.data import load_or_repair

LABELS = "t10k-labels-idx1-ubyte.gz"


def test_all_of_mnist_is_bundled():
    train, test = mnist.load("train"), mnist.load("test")
    assert train.pixels.shape == (60_000, 1, 28, 28) and test.pixels.shape == (10_000, 1, 28, 28)
    assert np.bincount(test.labels).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    assert train.pixels.mean() / 255 == pytest.approx(0.1307, abs=1e-4)


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    """Damages the bundled labels, and serves a good mirror and one that answers with a web page."""
    shutil.copytree(mnist.BUNDLED, tmp_path / "good")
    shutil.copytree(mnist.BUNDLED, tmp_path / "bundled")
    (tmp_path / "bundled" / LABELS).write_bytes((mnist.BUNDLED / LABELS).read_bytes()[:900])
    (tmp_path / "html").mkdir()
    (tmp_path / "html" / LABELS).write_text("<html>Please sign in</html>")
    monkeypatch.setattr(mnist, "BUNDLED", tmp_path / "bundled")
    mnist.load.cache_clear()
    mnist.labels.cache_clear()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{http.server_port}"
        yield lambda *names: monkeypatch.setattr(MNIST, "mirrors", [f"{base}/{name}/" for name in names])
        http.shutdown()


def test_a_damaged_file_is_downloaded_again(mirrors):
    mirrors("html", "good")
    with pytest.raises(LabError, match=LABELS):
        mnist.load("test")
    assert load_or_repair("test").labels[:3].tolist() == [7, 2, 1]


def test_a_failed_download_says_why(mirrors):
    mirrors("html", "absent")
    with pytest.raises(LabError, match=r"downloading it failed too: .*html/ sent something else; .*404"):
        load_or_repair("test")
