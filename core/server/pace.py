"""How long runs really take on this machine, against their estimates."""

import statistics
import time
from collections import deque

from core.recipes.recipe import Recipe
from core.server import estimate

LEAST, MOST = 0.1, 3  # times the estimate, for a run that is alone
REMEMBERED, FRESH_SECONDS = 9, 120
# Until a crowd has been timed: a run on half the cores takes this much longer, and each visitor's pages add to that.
ON_HALF_THE_CORES, PER_VISITOR = 1.4, 0.01
A_CROWD, ENOUGH_RUNS = 10, 4  # from so many visitors, that guess can be out by a factor of two


class Pace:
    def __init__(self) -> None:
        self._alone: deque[float] = deque([1], maxlen=REMEMBERED)
        self._shared: deque[tuple[float, float]] = deque(maxlen=2 * REMEMBERED)  # when, and how much slower

    def seconds_for(self, recipe: Recipe) -> float:
        """The time of a run that has the machine to itself."""
        return estimate.seconds(recipe) * statistics.median(self._alone)

    def _measured(self) -> list[float]:
        return [factor for when, factor in self._shared if when > time.monotonic() - FRESH_SECONDS]

    def is_known(self, visitors: int) -> bool:
        return visitors < A_CROWD or len(self._measured()) >= ENOUGH_RUNS

    def slowdown(self, visitors: int) -> float:
        """The factor on that time, while so many visitors have runs in the queue."""
        if visitors < 2:
            return 1
        return statistics.fmean([ON_HALF_THE_CORES + PER_VISITOR * visitors, *self._measured()])

    def note(self, recipe: Recipe, seconds: float, was_shared: bool) -> None:
        if was_shared:
            self._shared.append((time.monotonic(), seconds / self.seconds_for(recipe)))
        elif (expected := estimate.seconds(recipe)) > 1:
            self._alone.append(min(max(seconds / expected, LEAST), MOST))
