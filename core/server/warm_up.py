"""Do the server's slow first-time work in its first idle moment, so that no visitor's first view waits for it."""

import gc
import threading
from contextlib import suppress

import psutil

from core import allocator
from core.errors import LabError
from core.mnist import CLASSES

IDLE_SECONDS, IDLE_PERCENT = 1.5, 5


def _warm_up() -> None:
    while psutil.Process().cpu_percent(IDLE_SECONDS) > IDLE_PERCENT:
        pass
    from core.analysis import twins
    from core.charts import curves, floor, moving
    from core.inside.network import open_network
    from core.models import catalogue
    from core.runs import store

    classic = catalogue.Entry.of_run(run := store.shipped()["classic"])
    open_network(classic.path, classic.network, run.recipe)
    curves.run_charts(run)
    moving.against("right", 0, [classic, catalogue.Entry.of_run(store.shipped()["small"])])
    floor.gradients()
    floor.floor_plus_errors(run)
    floor.against_classes(CLASSES)
    with suppress(LabError):  # MNIST is damaged, which the page will say
        floor.per_image_losses(twins.per_image(classic.network).losses, run)
    gc.collect()
    gc.freeze()  # or each full collection would go through all the libraries again, and hold up every pen
    allocator.give_back()


def start() -> None:
    threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
