"""Things that happened. An event's class name is its name in the log.

Inputs come from outside and drive the reducer. Outcomes are what the reducer made of them. More are in
chat_events (from Telegram), card_events, ask_events and chore (changes to topics).
"""

from dataclasses import dataclass
from enum import StrEnum

from openarms.core import ask_events, card_events, chat_events, chore
from openarms.core.ask import Permission
from openarms.core.model import Lane, RunStatus, TimerKind
from openarms.core.notices import Verb

# Inputs from seats


class HookKind(StrEnum):
    READY = "ready"
    PROMPT = "prompt"
    ANSWER = "answer"
    ERROR = "error"
    LIMIT = "limit"
    STARTED = "started"
    ASK = "ask"
    SETTLED = "settled"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class HookReported:
    launch: str
    kind: HookKind
    text: str = ""
    # When a usage limit ends, if the text says.
    resets_at: float | None = None
    # The CLI's name for the session that it came from.
    source: str = ""
    # With ASK: what is asked for, and the id by which the hook awaits the decision.
    permission: Permission | None = None
    ask: str = ""


@dataclass(frozen=True, slots=True)
class TurnFaded:
    """The screen shows that a turn is over, of whose end no hook has told. With no id, it was the desk's."""

    turn_id: str
    report: HookReported


@dataclass(frozen=True, slots=True)
class SeatLaunched:
    launch: str
    pane: str


@dataclass(frozen=True, slots=True)
class SeatLost:
    launch: str
    reason: str


@dataclass(frozen=True, slots=True)
class TurnTyped:
    launch: str
    run_id: str


@dataclass(frozen=True, slots=True)
class TurnMetDialog:
    launch: str
    run_id: str


@dataclass(frozen=True, slots=True)
class TurnWithdrawn:
    """The turn was no longer wanted, and nothing was typed."""

    launch: str
    run_id: str


@dataclass(frozen=True, slots=True)
class TurnWatched:
    """The pane of a confirmed turn has shown nothing new for long, or is moving again."""

    launch: str
    run_id: str
    silent: bool


# Inputs from tools and schedules


@dataclass(frozen=True, slots=True)
class ScheduleAdded:
    caller: str
    title: str
    prompt: str
    due: float
    every: float | None = None
    cron: str = ""


@dataclass(frozen=True, slots=True)
class ScheduleRequested:
    verb: Verb
    schedule: str


@dataclass(frozen=True, slots=True)
class SchedulePlanned:
    schedule: str
    due: float


@dataclass(frozen=True, slots=True)
class ToolCallRejected:
    caller: str
    tool_name: str
    reason_code: str
    error: str


# Inputs from the runtime


@dataclass(frozen=True, slots=True)
class DaemonStarted:
    pass


@dataclass(frozen=True, slots=True)
class TimerFired:
    kind: TimerKind
    subject: str
    due: float


@dataclass(frozen=True, slots=True)
class EventSetAside:
    """The reducer raised on an event, which is kept here in place of its effects."""

    event: str
    error: str


# Outcomes


@dataclass(frozen=True, slots=True)
class SessionCreated:
    pass


@dataclass(frozen=True, slots=True)
class RunStarted:
    pass


@dataclass(frozen=True, slots=True)
class RunStatusChanged:
    status: RunStatus


@dataclass(frozen=True, slots=True)
class LLMCallStarted:
    """The agent confirmed the turn."""


@dataclass(frozen=True, slots=True)
class LLMResponseReceived:
    text: str


@dataclass(frozen=True, slots=True)
class LLMCallFailed:
    error: str


@dataclass(frozen=True, slots=True)
class FinalAnswerEmitted:
    text: str


@dataclass(frozen=True, slots=True)
class RunCompleted:
    pass


@dataclass(frozen=True, slots=True)
class RunFailed:
    error: str


@dataclass(frozen=True, slots=True)
class RunCancelled:
    pass


@dataclass(frozen=True, slots=True)
class CardMoved:
    lane: Lane


@dataclass(frozen=True, slots=True)
class RequestRefused:
    request: str
    reason: str


# Inputs that are only there to be on record.
Note = chat_events.MessageRefused | ToolCallRejected | EventSetAside

Input = (
    chat_events.Input
    | chore.Input
    | HookReported
    | SeatLaunched
    | SeatLost
    | TurnTyped
    | TurnMetDialog
    | TurnWithdrawn
    | TurnWatched
    | TurnFaded
    | ask_events.Input
    | ScheduleAdded
    | ScheduleRequested
    | SchedulePlanned
    | card_events.Input
    | DaemonStarted
    | TimerFired
    | Note
)

Outcome = (
    SessionCreated
    | RunStarted
    | RunStatusChanged
    | LLMCallStarted
    | LLMResponseReceived
    | LLMCallFailed
    | FinalAnswerEmitted
    | RunCompleted
    | RunFailed
    | RunCancelled
    | CardMoved
    | card_events.CardChanged
    | ask_events.AskClosed
    | RequestRefused
)

Event = Input | Outcome
