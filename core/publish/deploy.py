"""Put the app, or the static page, on a Hugging Face Space."""

from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from core import paths
from core.errors import LabError
from core.models.catalogue import Entry
from core.publish import bundle, site

PORT = 7860  # the Dockerfile's
CARD = """---
title: Digit Lab
emoji: ✍️
colorFrom: blue
colorTo: indigo
{sdk}
license: mit
short_description: Draw a digit, and see inside the network that reads it
---

# Digit Lab

A digit network that accounts for its numbers. `LICENSE` has the terms, and the credits for the data.
"""
IN_A_NEW_SPACE = {".gitattributes", "README.md", "index.html", "style.css"}
IN_OUR_SPACES = {site.MARKER, "core/analysis/floor.py", "core/floor.py"}  # the last in release 1.0.0
REPLACED_WHOLE = ["assets/*", "core/*", "pages/*", "training/*", "vendor/*"]
LOG_IN = "Make a token with write access in your Hugging Face settings, then run `hf auth login` or set HF_TOKEN."


def check_name(space: str) -> None:
    try:
        validate_repo_id(space)
    except HFValidationError as error:
        raise LabError(f"{space} cannot name a Space. {error}") from None
    if "/" not in space:
        raise LabError("Name the Space as OWNER/NAME, such as ada/digit-lab.")


def stage(folder: Path, static: Entry | None) -> dict[str, int]:
    """Fill an empty folder with what is to be sent. Returns each file's size."""
    if static:
        site.export(static, folder)
    else:
        bundle.copy(bundle.FOR_A_SPACE, folder)
    sdk = "sdk: static" if static else f"sdk: docker\napp_port: {PORT}"
    (folder / "README.md").write_text(CARD.format(sdk=sdk), "utf-8")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def require_token() -> None:
    if not huggingface_hub.get_token():
        raise LabError(f"There is no Hugging Face token. {LOG_IN}")


def _explain(error: HfHubHTTPError, space: str) -> str:
    return {
        401: f"Hugging Face did not accept your token. {LOG_IN}",
        402: "Your Hugging Face plan does not allow Docker Spaces. The static page is free: "
        f"`{paths.COMMAND} deploy {space} --static`.",
        403: f"Your token has no right to write to {space}. Check the owner's name. {LOG_IN}",
    }.get(status := error.response.status_code, f"Hugging Face answered with {status}: {error.server_message or error}")


def upload(folder: Path, space: str, static: bool) -> str:
    """Returns the Space's address."""
    hub = huggingface_hub.HfApi()
    try:
        url = hub.create_repo(space, repo_type="space", space_sdk="static" if static else "docker", exist_ok=True)
        present = set(hub.list_repo_files(space, repo_type="space"))
        if present - IN_A_NEW_SPACE and not present & IN_OUR_SPACES:
            raise LabError(f"{space} already holds another project. Choose another name.")
        hub.upload_folder(
            repo_id=space,
            repo_type="space",
            folder_path=folder,
            delete_patterns=REPLACED_WHOLE,
            commit_message="Deploy Digit Lab",
        )
    except HfHubHTTPError as error:
        raise LabError(_explain(error, space)) from None
    except (httpx2.TransportError, ConnectionError) as error:
        raise LabError(f"{hub.endpoint} cannot be reached: {error}.") from None
    return str(url)
