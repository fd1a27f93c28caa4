"""A queue in which visitors take turns: nobody's second run goes before anybody's first."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from core.runs import Run


@dataclass(eq=False)
class Ticket:
    run: Run
    seconds: float  # estimated
    turn: int = 0
    tries: int = 0


class Turns:
    def __init__(self) -> None:
        self.waiting: list[Ticket] = []  # in the order in which they will run
        self.current: Ticket | None = None
        self._turn = 0

    def __iter__(self) -> Iterator[Ticket]:
        return iter([self.current, *self.waiting] if self.current else self.waiting)

    def add(self, run: Run, seconds: float) -> None:
        theirs = [ticket.turn + 1 for ticket in self if ticket.run.visitor == run.visitor]
        self.waiting.append(Ticket(run, seconds, max(theirs, default=self._turn)))
        self.waiting.sort(key=lambda ticket: ticket.turn)  # stable, so within a turn it is first come, first served

    def remove(self, run: Run) -> bool:
        """Whether it was waiting. Its visitor's later runs move up a turn."""
        gone = next((ticket for ticket in self.waiting if ticket.run.id == run.id), None)
        if gone:
            self.waiting.remove(gone)
            for ticket in self.waiting:
                ticket.turn -= ticket.run.visitor == run.visitor and ticket.turn > gone.turn
            self.waiting.sort(key=lambda ticket: ticket.turn)
        return bool(gone)

    def start_next(self) -> Ticket:
        self.current = self.waiting.pop(0)
        self._turn = self.current.turn
        return self.current

    def ahead_of(self, run: Run) -> list[Ticket]:
        return list(takewhile(lambda ticket: ticket.run.id != run.id, self))
