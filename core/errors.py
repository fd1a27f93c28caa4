"""The one error that is shown to people."""


class LabError(Exception):
    """Something a person can put right. The message names the cause and is shown as it is."""
