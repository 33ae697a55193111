"""The records that make up the state, apart from cards.

They are stored as they stand, so a field added later needs a default. A record that is no longer
`live` stays in the store and leaves memory.
"""

from dataclasses import dataclass
from enum import StrEnum

from openarms.core.fleet import Place, Rank


@dataclass(frozen=True, slots=True)
class Record:
    id: str

    @property
    def live(self) -> bool:
        return True

    @property
    def open(self) -> bool:
        """Whether the machines still have to look at it. A live record may be merely on show."""
        return self.live


class Actor(StrEnum):
    OWNER = "owner"
    PM = "pm"
    WORKER = "worker"
    OPENARMS = "openarms"


class Cause(StrEnum):
    """Why something is paused."""

    ASKED = "asked"
    QUARANTINE = "quarantine"
    ROUND_LIMIT = "round_limit"
    SAME_DIFF = "same_diff"
    KEEPS_CHANGING = "keeps_changing"
    QUESTION = "question"
    NEEDS_FEEDBACK = "needs_feedback"
    DEPENDENCY_GONE = "dependency_gone"
    TROUBLE = "trouble"


@dataclass(frozen=True, slots=True)
class Pause:
    cause: Cause
    by: Actor
    reason: str = ""
    # The seat along with which a card was quarantined.
    seat: str = ""


@dataclass(frozen=True, slots=True)
class Counter(Record):
    value: int = 0


@dataclass(frozen=True, slots=True)
class Session(Record):
    seq: int = 0
    title: str = ""
    place: Place | None = None
    closed: bool = False
    # The seat that answers here in the PM's place.
    seat: str | None = None

    # What the thread tools call it. 0 until it has been listed.
    number: int = 0
    # Its title in Telegram's list. A stranger may have given it, so it is never in a turn's header.
    listed_as: str = ""
    made_by: str = ""
    made_at: float = 0
    # How many messages of people's have been seen in it.
    heard: int = 0
    archived: bool = False
    deleted: bool = False
    # The files that hold its history from before its deletion, and that of the topic which it replaces.
    history: str = ""
    inherited: str = ""

    @property
    def live(self) -> bool:
        return not self.closed

    @property
    def name(self) -> str:
        return self.listed_as or self.title


@dataclass(frozen=True, slots=True)
class Part:
    """One of the Telegram messages that a run was made of."""

    message: int
    text: str


class RunKind(StrEnum):
    ASK = "ask"  # a person's message, for the seat that serves the topic
    WORK = "work"  # a round of a card, for a worker
    REVIEW = "review"  # a round's evidence, for the PM
    QUESTION = "question"  # a worker's question, for the PM, whose answer goes to that worker
    PROPOSAL = "proposal"  # what a worker may not do itself, for the PM
    SCHEDULED = "scheduled"  # a schedule's text, for the PM
    NOTE = "note"  # word to an agent that a file of its own was refused. Its answer goes nowhere


class RunStatus(StrEnum):
    WAITING_HUMAN = "WAITING_HUMAN"
    QUEUED = "QUEUED"
    WAITING_LLM = "WAITING_LLM"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


@dataclass(frozen=True, slots=True)
class Run(Record):
    session_id: str
    seat: str
    kind: RunKind
    sender: str
    text: str
    # The session in which a person hears of this run. It is not its own if the answer is for no person.
    asked_in: str
    card: str | None = None
    status: RunStatus = RunStatus.QUEUED
    # How often an agent died holding this text before it confirmed it.
    dropped: int = 0
    # The reasons for its wait that the person has been given.
    told: tuple[str, ...] = ()
    # Set on a run that was already waiting when its seat was told to start a new conversation.
    conversation: str = ""
    # The schedule that it is a firing of. A one-off is gone by then, so its title is kept here.
    schedule: str = ""
    schedule_title: str = ""
    # Paths of the files that come with it.
    files: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    rank: Rank = Rank.OWNER
    author: int = 0
    # The files that its agent has asked to send.
    media: tuple[str, ...] = ()
    # How often a refusal has ended its turn, and what the agent is told in order to go on.
    sequels: int = 0
    sequel: str = ""

    @property
    def live(self) -> bool:
        return self.status not in (RunStatus.COMPLETED, RunStatus.FAILED, RunStatus.CANCELLED)

    @property
    def turn_id(self) -> str:
        return self.id.removeprefix("run_") + (f"x{self.sequels}" if self.sequels else "")


class Phase(StrEnum):
    TYPING = "typing"
    TYPED = "typed"
    TAKEN = "taken"


@dataclass(frozen=True, slots=True)
class Turn:
    """A run in a pane. It outlives a cancelled run, because the agent is still at it."""

    run_id: str
    turn_id: str
    card: str | None = None
    since: float = 0
    phase: Phase = Phase.TYPING
    behind_dialog: bool = False
    enters: int = 0
    silent: bool = False
    # OpenArms is ending it to refuse something, and the run goes on with these words.
    sequel: str = ""
    # The waiting run that holds a person's reply, which the sequel delivers in its place.
    reply: str = ""


@dataclass(frozen=True, slots=True)
class Seat(Record):
    # Names one start of the agent. The pane, the key and every hook report carry it. Empty while down.
    launch: str = ""
    launched_at: float = 0
    fingerprint: str = ""
    provider: str = ""
    pane: str | None = None
    # Its CLI has loaded its hooks and its session, which may be before or after it shows a prompt.
    started: bool = False
    greeted: bool = False
    turn: Turn | None = None
    # The agent is on a turn that somebody else typed.
    at_desk: bool = False
    # Enough of its last answer to tell a repeated report of that from another answer.
    answered: str = ""
    # The CLI's name for the session of its last turn. Subagents and nested CLIs report under others.
    source: str = ""
    # Where its last turn was asked for. Empty after one from the desk.
    topic: str = ""
    failures: int = 0
    trouble: str = ""
    # It failed so often that it is not started again until somebody asks.
    given_up: bool = False
    # The conversation that the agent should be in, and the one that it was launched into.
    conversation: str = ""
    loaded: str = ""
    # Nothing has been said in that conversation, and no card has it.
    blank: bool = True
    limited_until: float | None = None
    # The person has heard of its limit since it last answered.
    limit_told: bool = False
    quarantine: Pause | None = None
    # The sessions that wait to hear that it is idle.
    stopping_for: tuple[str, ...] = ()

    @property
    def ready(self) -> bool:
        return self.greeted and self.pane is not None

    @property
    def running_turn(self) -> str | None:
        """The id of the turn that its agent is on. One from the desk has an empty id."""
        if self.turn and self.turn.phase is Phase.TAKEN:
            return self.turn.turn_id
        return "" if self.at_desk else None

    @property
    def idle(self) -> bool:
        return self.turn is None and not self.at_desk


class Lane(StrEnum):
    INTAKE = "intake"
    DOING = "doing"
    REVIEW = "review"
    DONE = "done"
    ARCHIVE = "archive"


@dataclass(frozen=True, slots=True)
class LaneTopic(Record):
    """The topic of the lane named by `id`."""

    place: Place


@dataclass(frozen=True, slots=True)
class Summary(Record):
    """The message that is pinned in General."""

    place: Place
    message: int
    text: str
    pinned: bool = False


@dataclass(frozen=True, slots=True)
class Told(Record):
    """Something that the owner is told once, and again only if `about` changes."""

    about: str


@dataclass(frozen=True, slots=True)
class Schedule(Record):
    """With neither `every` nor `cron`, it fires once."""

    title: str
    prompt: str
    asked_in: str
    # The next firing. None while it is being worked out.
    due: float | None
    every: float | None = None
    cron: str = ""
    # The instant from which `every` counts.
    anchor: float = 0
    timezone: str = ""
    paused: bool = False
    ended: bool = False
    # The instant for which it last fired.
    fired_for: float | None = None

    @property
    def live(self) -> bool:
        return not self.ended


class TimerKind(StrEnum):
    RUN_TIMEOUT = "run_timeout"
    WAIT_NOTICE = "wait_notice"
    CONFIRM = "confirm"
    ABANDONED_TURN = "abandoned_turn"
    RESTART = "restart"
    CARD_WAIT_NOTICE = "card_wait_notice"
    REPORTED = "reported"
    ARCHIVE = "archive"
    LIMIT = "limit"
    SCHEDULE = "schedule"
    ASK = "ask"
    JOIN = "join"


@dataclass(frozen=True, slots=True)
class Timer(Record):
    kind: TimerKind
    subject: str
    due: float
