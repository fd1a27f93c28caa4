"""A queue in which visitors take turns: nobody's second run goes before anybody's first."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from core.runs.run import Run

# Runs in training at once: in all, and of one kind, long or short. So each kind always has a lane.
LANES, LANES_OF_A_KIND = 3, 2
SHORT_SECONDS = 15


@dataclass(eq=False)
class Ticket:
    run: Run
    seconds: float  # estimated
    turn: int = 0
    tries: int = 0
    measured: bool = False  # whether `seconds` comes from the run's own first steps
    is_sharing: bool = False  # whether it was started on a part of the cores

    @property
    def is_long(self) -> bool:
        return self.seconds > SHORT_SECONDS


def _first_to_start(waiting: Iterable[Ticket], running: Collection[Ticket]) -> Ticket | None:
    """A visitor has one run of each kind in training at a time."""
    rivals = {kind: [one.run.visitor for one in running if one.is_long == kind] for kind in (True, False)}
    for ticket in waiting if len(running) < LANES else ():
        if len(rivals[ticket.is_long]) < LANES_OF_A_KIND and ticket.run.visitor not in rivals[ticket.is_long]:
            return ticket
    return None


class Place(NamedTuple):
    ahead: int  # runs, those in training included
    seconds: float


class FairQueue:
    def __init__(self) -> None:
        self.waiting: list[Ticket] = []  # by turn; within a turn, first come first served
        self.running: list[Ticket] = []
        self._turn = 0

    def __iter__(self) -> Iterator[Ticket]:
        return iter([*self.running, *self.waiting])

    def add(self, run: Run, seconds: float) -> None:
        theirs = [ticket.turn + 1 for ticket in self if ticket.run.visitor == run.visitor]
        self.waiting.append(Ticket(run, seconds, max([self._turn, *theirs])))
        self.waiting.sort(key=lambda ticket: ticket.turn)

    def remove(self, run: Run) -> bool:
        """Whether it was waiting. Its visitor's later runs move up a turn."""
        gone = next((ticket for ticket in self.waiting if ticket.run.id == run.id), None)
        if gone:
            self.waiting.remove(gone)
            for ticket in self.waiting:
                if ticket.run.visitor == run.visitor and ticket.turn > gone.turn:
                    ticket.turn -= 1
            self.waiting.sort(key=lambda ticket: ticket.turn)
        return bool(gone)

    def next(self) -> Ticket | None:
        return _first_to_start(self.waiting, self.running)

    def start(self, ticket: Ticket) -> None:
        self.waiting.remove(ticket)
        self.running.append(ticket)
        self._turn = max(self._turn, ticket.turn)

    def places(self, seconds_left: Callable[[Ticket], float], slowdown: float = 1) -> dict[str, Place]:
        """Each waiting run's place, from playing the queue forward. `seconds_left` is for the runs in training."""
        ends = {ticket: seconds_left(ticket) for ticket in self.running}
        waiting, now = list(self.waiting), 0.0
        places: dict[str, Place] = {}
        while waiting:
            if ticket := _first_to_start(waiting, ends):
                places[ticket.run.id] = Place(len(self.running) + len(places) if now else 0, now)
                waiting.remove(ticket)
                ends[ticket] = now + slowdown * ticket.seconds
            else:
                now = ends.pop(min(ends, key=ends.__getitem__))
        return places
