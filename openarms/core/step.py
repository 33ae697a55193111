"""What the reducer hands back for one input: what to store, what to log, what to do, what to reply.

The caller must store the first three in one transaction, and only then act or reply.
"""

from dataclasses import dataclass, replace

from openarms.core.actions import Action, SendNotice
from openarms.core.events import Event, SessionCreated
from openarms.core.fleet import Place
from openarms.core.model import Counter, Run, Session, Timer, TimerKind, Told
from openarms.core.notices import Button, Notice
from openarms.core.state import State

# Holds the events that belong to no conversation and no card.
SYSTEM_SESSION = "system"


class Refusal(Exception):
    """A request that cannot be granted. Its text is a plain sentence for whoever asked."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    refused: bool = False


@dataclass(frozen=True, slots=True)
class Logged:
    session_id: str
    run_id: str
    seq: int
    at: float
    event: Event


@dataclass(frozen=True, slots=True)
class Ending:
    """A run that ended in this step, with its answer or the reason that there is none."""

    run: Run
    answer: str = ""
    mishap: str = ""
    cause: Notice | None = None


class Step(State):
    """A draft of the state. `nonce` must be unique: every new id is made from it."""

    def __init__(self, base: State, now: float, nonce: str) -> None:
        super().__init__(base.fleet, base)
        self.now = now
        self.log: list[Logged] = []
        self.actions: dict[str, Action] = {}
        self.reply = Reply()
        self.endings: list[Ending] = []
        # Cards whose worker has left a turn in this step, whatever had become of its run.
        self.left: list[str] = []
        self._nonce = nonce
        self._minted = 0

    def mint(self) -> str:
        self._minted += 1
        return f"{self._nonce}{self._minted}"

    def next_number(self, name: str) -> str:
        counter = self.counters.get(name) or Counter(name)
        return str(self.counters.put(replace(counter, value=counter.value + 1)).value)

    def record(self, event: Event, session_id: str = SYSTEM_SESSION, run_id: str = "") -> None:
        if not self.sessions.get(session_id):
            self.sessions.put(Session(session_id))
            self.record(SessionCreated(), session_id)
        session = self.sessions[session_id]
        self.sessions.put(replace(session, seq=session.seq + 1))
        self.log.append(Logged(session_id, run_id, session.seq + 1, self.now, event))

    def record_for(self, run: Run, *events: Event) -> None:
        for event in events:
            self.record(event, run.session_id, run.id)

    def session_at(self, place: Place) -> Session:
        if not self.sessions.get(place.session_id):
            self.sessions.put(Session(place.session_id, place=place))
            self.record(SessionCreated(), place.session_id)
        return self.sessions[place.session_id]

    def topic_of(self, seat: str) -> str:
        """The session for which this agent is acting. What is done at the desk belongs to General."""
        run = self.run_taken_by(seat)
        return run.asked_in if run else self.session_at(self.general).id

    def desk_topic(self, seat: str) -> str:
        """Where what happens in a seat's pane is shown: in a topic bound to it, or else in General."""
        bound = next(
            (session for session in self.sessions if session.seat == seat and not session.deleted), None
        )
        return (bound or self.session_at(self.general)).id

    def do(self, action: Action) -> None:
        """Ask for an action, under an idempotency key of its own."""
        self.actions[self.mint()] = action

    def tell(
        self, session_id: str, notice: Notice, *buttons: Button, card: str | None = None, **values: str
    ) -> None:
        if place := self.sessions[session_id].place:
            self.do(SendNotice(place, notice, values, buttons, card))

    def tell_once_a_day(self, session_id: str, person: int, notice: Notice) -> None:
        """For somebody who is not an owner, and must not be able to use up the chat's writes."""
        told = Told(f"{notice}:{person}", str(int(self.now // 86400)))
        if self.told.get(told.id) != told:
            self.told.put(told)
            self.tell(session_id, notice)

    def start_timer(self, kind: TimerKind, subject: str, seconds: float) -> None:
        self.timers.put(Timer(timer_id(kind, subject), kind, subject, self.now + seconds))

    def stop_timer(self, kind: TimerKind, subject: str) -> None:
        self.timers.remove(timer_id(kind, subject))


def timer_id(kind: TimerKind, subject: str) -> str:
    return f"{kind}:{subject}"
