"""Judge what a run will cost from its first steps, since an estimate can be far out."""

JUDGED_AFTER_SECONDS = 2


class OverBudget(Exception):
    """The run goes back to the queue, which decides what becomes of it."""


class Budget:
    """Goes by the loop's CPU time, which is what the run would take on an idle machine, however busy this one is."""

    def __init__(self, seconds: float, share_of_cores: float) -> None:
        self._seconds, self._share_of_cores = seconds, share_of_cores
        self._first: tuple[float, float] | None = None
        self._judged = False
        self.overrun: float | None = None  # the whole run's seconds on all the cores, if they are too many

    def check(self, share_done: float, cpu_seconds: float) -> None:
        if self._judged:
            return
        self._first = self._first or (cpu_seconds, share_done)  # the first step has costs that do not recur
        first_time, first_share = self._first
        if (used := cpu_seconds - first_time) > JUDGED_AFTER_SECONDS:
            self._judged = True
            if (cost := used / (share_done - first_share) * self._share_of_cores) > self._seconds:
                self.overrun = cost
                raise OverBudget
