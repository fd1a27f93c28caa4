"""The one error that is shown to people."""

import warnings


class LabError(Exception):
    """Something a person can put right. The message names the cause and is shown as it is."""


def hush_pillow() -> None:
    """For the app and the commands, whose process is ours. Our limit on a picture stands in for Pillow's warning."""
    warnings.filterwarnings("ignore", message="Image size .* exceeds limit")
