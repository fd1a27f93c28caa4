"""A queue in which visitors take turns: nobody's second run goes before anybody's first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from core.runs import Run

LANES = 2  # runs in training at once, each of a different visitor


@dataclass(eq=False)
class Ticket:
    run: Run
    seconds: float  # estimated
    turn: int = 0
    tries: int = 0


class Place(NamedTuple):
    ahead: int  # runs, those in training included
    seconds: float


class Turns:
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
                ticket.turn -= ticket.run.visitor == run.visitor and ticket.turn > gone.turn
            self.waiting.sort(key=lambda ticket: ticket.turn)
        return bool(gone)

    def next(self) -> Ticket | None:
        busy = {ticket.run.visitor for ticket in self.running}
        return next((ticket for ticket in self.waiting if ticket.run.visitor not in busy), None)

    def start(self, ticket: Ticket) -> None:
        self.waiting.remove(ticket)
        self.running.append(ticket)
        self._turn = max(self._turn, ticket.turn)

    def place(self, run: Run, seconds_left: Callable[[Ticket], float]) -> Place:
        """Plays the queue forward. `seconds_left` is for the runs in training."""
        ends = {ticket.run.visitor: seconds_left(ticket) for ticket in self.running}
        waiting, ahead, now = list(self.waiting), len(ends), 0.0
        while any(ticket.run.id == run.id for ticket in waiting):
            ticket = next((one for one in waiting if one.run.visitor not in ends), None)
            if not ticket or len(ends) == LANES:
                now = ends.pop(min(ends, key=ends.__getitem__))
            elif ticket.run.id == run.id:
                return Place(ahead if now else 0, now)
            else:
                waiting.remove(ticket)
                ends[ticket.run.visitor], ahead = now + ticket.seconds, ahead + 1
        return Place(0, 0)
