"""What makes training quicker, and is not needed to understand it."""

import os


def is_on() -> bool:
    """With DIGITLAB_FAST=0, training uses PyTorch's own layers and optimiser steps, in float32."""
    return os.environ.get("DIGITLAB_FAST") != "0"
