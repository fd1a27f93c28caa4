import shutil
import subprocess
from http.server import SimpleHTTPRequestHandler

import pytest
from huggingface_hub import SpaceCard

from core import paths
from core.errors import LabError
from core.models import catalogue
from core.publish import bundle, deploy, site
from tests.conftest import command_line
from tests.driving import free_port
from tests.hub import Hub, serving


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving(Hub) as server:
        server.files = None
        for name, value in {
            "ENDPOINT": server.url,
            "HOME": tmp_path / "hf",
            "TOKEN": "paid",
            "HUB_DISABLE_TELEMETRY": 1,
        }.items():
            monkeypatch.setenv(f"HF_{name}", str(value))
        monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
        yield server


def test_the_app_goes_up_as_the_dry_run_lists_it_and_again_without_stale_files(hub):
    listed = [line.split()[1] for line in command_line("deploy", "ada/lab", "--dry-run").stdout.splitlines()[:-1]]
    assert hub.files is None
    hub.files = {".gitattributes": b"", "core/floor.py": b"old", "core/gone/stale.py": b""}
    assert f"Share {hub.url}/spaces/ada/lab" in command_line("deploy", "ada/lab").stdout
    assert set(hub.files) == {".gitattributes", *listed}
    assert all(hub.files[name] == (paths.ROOT / name).read_bytes() for name in listed if name != "README.md")
    card = SpaceCard(hub.files["README.md"].decode()).data
    assert card.sdk == "docker" and f"--server.port={card.app_port}".encode() in hub.files["Dockerfile"]
    assert len(card["short_description"]) <= 60


def test_a_free_plan_is_sent_to_the_static_page_which_works(hub, monkeypatch, npm_cache):
    monkeypatch.setenv("HF_TOKEN", "free")
    assert "deploy ada/lab --static" in command_line("deploy", "ada/lab").stderr
    assert command_line("deploy", "ada/lab", "--static", "--model", "small").returncode == 0
    assert SpaceCard(hub.files["README.md"].decode()).data.sdk == "static"
    assert hub.files["model.onnx"] == catalogue.locate("small").path.read_bytes() and "index.html" in hub.files


@pytest.mark.parametrize(
    ("token", "files", "message"),
    [
        ("", None, "There is no Hugging Face token"),
        ("expired", None, "did not accept your token"),
        ("read", None, "no right to write to ada/lab"),
        ("read", {"core/floor.py": b""}, "no right to write to ada/lab"),
        ("paid", {"app.py": b"theirs"}, "already holds another project"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(hub, monkeypatch, token, files, message):
    hub.files = files and dict(files)
    monkeypatch.setenv("HF_TOKEN", token)
    done = command_line("deploy", "ada/lab")
    assert done.returncode == 1 and message in done.stderr and hub.files == files


def test_no_hub_and_bad_names_get_a_message(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    assert "cannot be reached" in command_line("deploy", "ada/lab").stderr
    for name in ("lab", "a/b/c", "ada/my lab"):
        with pytest.raises(LabError, match="Space"):
            deploy.check_name(name)


@pytest.mark.parametrize("in_git", [True, False])
def test_runs_tokens_and_stray_files_stay_at_home(tmp_path, monkeypatch, in_git):
    clean = bundle.files(bundle.FOR_A_SPACE)
    bundle.copy(clean, tmp_path)
    strays = [
        ".env",
        ".streamlit/secrets.toml",
        "runs/a/run.json",
        "notes.py",
        "core/token.txt",
        "assets/models/small/.lock",
    ]
    if in_git:
        subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
        strays += ["core/secrets.py", "assets/models/mine/run.json"]
    for name in strays:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("private")
    monkeypatch.setattr(paths, "ROOT", tmp_path)
    assert bundle.files(bundle.FOR_A_SPACE) == clean


def test_a_download_with_another_checksum_is_not_used(tmp_path, monkeypatch):
    class Tampering(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return __file__

    with serving(Tampering) as registry:
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry.url)
        with pytest.raises(LabError, match="pinned checksum"):
            site.export(catalogue.locate("mlp"), tmp_path / "site")
    with pytest.raises(LabError, match="could not be downloaded"):
        site.export(catalogue.locate("mlp"), tmp_path / "site")
    assert not (tmp_path / "site").exists()


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    shutil.copy(__file__, tmp_path / "index.html")
    with pytest.raises(LabError, match="holds other files"):
        site.export(catalogue.locate("mlp"), tmp_path)
