"""The live records, and drafts of them.

A draft reads through to its base and keeps its own writes, so making one costs nothing, throwing
one away undoes it, and its writes are exactly what has to be stored.
"""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from openarms.core.arrival import Arrival
from openarms.core.ask import Ask
from openarms.core.card import Card
from openarms.core.chore import Batch
from openarms.core.fleet import Fleet, Place
from openarms.core.model import (
    Counter,
    LaneTopic,
    Phase,
    Record,
    Run,
    Schedule,
    Seat,
    Session,
    Summary,
    Timer,
    Told,
)

R = TypeVar("R", bound=Record)

RECORD_TYPES: tuple[type[Record], ...] = (
    Session,
    Run,
    Seat,
    Card,
    Ask,
    Arrival,
    Batch,
    LaneTopic,
    Summary,
    Told,
    Schedule,
    Timer,
    Counter,
)


class Table(Generic[R]):
    """Live records of one type, oldest first."""

    __slots__ = ("_base", "_open", "written")

    def __init__(self, base: "Table[R] | None" = None) -> None:
        self._base = base
        # None marks a removal.
        self.written: dict[str, R | None] = {}
        # Kept by the table at the bottom, so that finished records cost the machines nothing.
        self._open: dict[str, R | None] = {}

    def get(self, id: str | None) -> R | None:
        if id in self.written:
            record = self.written[id]
            return record if record and record.live else None
        return self._base.get(id) if self._base else None

    def __getitem__(self, id: str) -> R:
        if (record := self.get(id)) is None:
            raise KeyError(id)
        return record

    def __iter__(self) -> Iterator[R]:
        # A copy, so that the caller may write while it iterates.
        return iter([record for record in self._merged().values() if record and record.live])

    def open(self) -> list[R]:
        return [record for record in self._merged(only_open=True).values() if record and record.open]

    def _merged(self, *, only_open: bool = False) -> dict[str, R | None]:
        if self._base:
            return self._base._merged(only_open=only_open) | self.written
        return self._open if only_open else self.written

    def put(self, record: R) -> R:
        self._write(record.id, record)
        return record

    def remove(self, id: str) -> None:
        if self.get(id):
            self._write(id, None)

    def absorb(self, draft: "Table[R]") -> None:
        for id, record in draft.written.items():
            self._write(id, record)

    def _write(self, id: str, record: R | None) -> None:
        if self._base or (record and record.live):
            self.written[id] = record
        else:
            self.written.pop(id, None)
        if not self._base and record and record.open:
            self._open[id] = record
        else:
            self._open.pop(id, None)


class State:
    def __init__(self, fleet: Fleet, base: "State | None" = None) -> None:
        self.fleet = fleet
        self.tables: dict[type[Record], Table[Any]] = {
            kind: Table(base.tables[kind] if base else None) for kind in RECORD_TYPES
        }
        self.sessions: Table[Session] = self.tables[Session]
        self.runs: Table[Run] = self.tables[Run]
        self.seats: Table[Seat] = self.tables[Seat]
        self.cards: Table[Card] = self.tables[Card]
        self.asks: Table[Ask] = self.tables[Ask]
        self.arrivals: Table[Arrival] = self.tables[Arrival]
        self.batches: Table[Batch] = self.tables[Batch]
        self.lanes: Table[LaneTopic] = self.tables[LaneTopic]
        self.summaries: Table[Summary] = self.tables[Summary]
        self.told: Table[Told] = self.tables[Told]
        self.schedules: Table[Schedule] = self.tables[Schedule]
        self.timers: Table[Timer] = self.tables[Timer]
        self.counters: Table[Counter] = self.tables[Counter]

    @property
    def general(self) -> Place:
        """Of the configured chat or, if that has become a supergroup since, of that."""
        moved = self.told.get(f"moved:{self.fleet.general.chat}")
        return Place(int(moved.about)) if moved else self.fleet.general

    def draft(self) -> "State":
        return State(self.fleet, self)

    def absorb(self, draft: "State") -> None:
        for kind, table in self.tables.items():
            table.absorb(draft.tables[kind])

    def run_taken_by(self, seat: str) -> Run | None:
        """The run that this agent is on. One that it has not confirmed is not yet its own."""
        turn = self.seats[seat].turn
        return self.runs.get(turn.run_id) if turn and turn.phase is Phase.TAKEN else None

    def run_in(self, seat: Seat) -> Run | None:
        """The run that holds this seat, confirmed or not."""
        return self.runs.get(seat.turn.run_id) if seat.turn else None

    def seats_working_on(self, card: Card) -> list[Seat]:
        """Also those whose run has ended, and who have not yet left the turn."""
        return [seat for seat in self.seats if seat.turn and seat.turn.card == card.id]

    def seat_serving(self, session: Session) -> str:
        return session.seat if session.seat and session.seat in self.fleet.seats else self.fleet.pm.name

    def seat_of(self, launch: str) -> Seat | None:
        """The seat that this launch still fills."""
        return next((seat for seat in self.seats if launch and seat.launch == launch), None)
