"""The records that make up the state.

They are stored as they stand, so a field added later needs a default. A record that is no longer
`live` stays in the store and leaves memory.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from openarms.core.fleet import Check, Place


@dataclass(frozen=True, slots=True)
class Record:
    id: str

    @property
    def live(self) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class Counter(Record):
    value: int = 0


@dataclass(frozen=True, slots=True)
class Session(Record):
    seq: int = 0
    title: str = ""
    place: Place | None = None
    closed: bool = False

    @property
    def live(self) -> bool:
        return not self.closed


class RunKind(StrEnum):
    ASK = "ask"  # a person's message, for the PM
    WORK = "work"  # a round of a card, for a worker
    REVIEW = "review"  # a round's evidence, for the PM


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
    # The session in which a person hears of this run. Only a worker's run has another one of its own.
    asked_in: str
    card: str | None = None
    status: RunStatus = RunStatus.QUEUED
    # How often an agent died holding this text before it confirmed it.
    dropped: int = 0
    # The reasons for its wait that the person has been given.
    told: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        return self.status not in (RunStatus.COMPLETED, RunStatus.FAILED, RunStatus.CANCELLED)

    @property
    def turn_id(self) -> str:
        return self.id.removeprefix("run_")


class Phase(StrEnum):
    TYPING = "typing"
    TYPED = "typed"
    TAKEN = "taken"


@dataclass(frozen=True, slots=True)
class Turn:
    """A run in a pane. It outlives a cancelled run, because the agent is still at it."""

    run_id: str
    turn_id: str
    phase: Phase = Phase.TYPING
    behind_dialog: bool = False
    enters: int = 0


@dataclass(frozen=True, slots=True)
class Seat(Record):
    # Names one start of the agent. The pane, the key and every hook report carry it. Empty while down.
    launch: str = ""
    launched_at: float = 0
    fingerprint: str = ""
    pane: str | None = None
    greeted: bool = False
    turn: Turn | None = None
    # The agent is on a turn that somebody else typed.
    at_desk: bool = False
    failures: int = 0
    trouble: str = ""

    @property
    def ready(self) -> bool:
        return self.greeted and self.pane is not None

    @property
    def idle(self) -> bool:
        return self.turn is None and not self.at_desk


class Lane(StrEnum):
    INTAKE = "intake"
    DOING = "doing"
    REVIEW = "review"
    DONE = "done"
    ARCHIVE = "archive"


class Stage(StrEnum):
    QUEUED = "queued"
    SENT_BACK = "sent_back"
    WORKING = "working"
    CHECKING = "checking"
    AWAITING_VERDICT = "awaiting_verdict"
    AWAITING_RECHECK = "awaiting_recheck"
    DONE = "done"
    ARCHIVED = "archived"


LANE_OF = {
    Stage.QUEUED: Lane.INTAKE,
    Stage.SENT_BACK: Lane.DOING,
    Stage.WORKING: Lane.DOING,
    Stage.CHECKING: Lane.REVIEW,
    Stage.AWAITING_VERDICT: Lane.REVIEW,
    Stage.AWAITING_RECHECK: Lane.REVIEW,
    Stage.DONE: Lane.DONE,
    Stage.ARCHIVED: Lane.ARCHIVE,
}


class Verdict(StrEnum):
    ACCEPT = "accept"
    REWORK = "rework"
    HOLD = "hold"


@dataclass(frozen=True, slots=True)
class Report:
    """A worker's own words. Nothing follows from them."""

    summary: str
    reviewed: str = ""
    verified: str = ""
    blocked: str = ""
    next: str = ""


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: Check
    # None when the check ran out of time.
    exit_code: int | None
    output: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


@dataclass(frozen=True, slots=True)
class Round:
    run_id: str
    report: Report | None = None
    # Why the worker's turn did not end in an answer.
    mishap: str = ""
    # None until the checks have run; empty when there are none to run.
    results: tuple[CheckResult, ...] | None = None
    # An agent may have changed the folder since the checks began.
    stale: bool = False
    review_run_id: str | None = None
    verdict: Verdict | None = None
    reason: str = ""

    @property
    def failing(self) -> list[CheckResult]:
        return [result for result in self.results or () if not result.passed]


@dataclass(frozen=True, slots=True)
class Post:
    """The message that shows a card."""

    lane: Lane
    place: Place
    message: int
    text: str


@dataclass(frozen=True, slots=True)
class Card(Record):
    title: str
    instructions: str
    asked_in: str
    folder: str
    project: str | None
    # The worker that the PM named, and from the first round on the one that has the card.
    seat: str | None
    stage: Stage = Stage.QUEUED
    rounds: tuple[Round, ...] = ()
    # Names the run of the checks whose result is awaited.
    check_attempt: str = ""
    # The person knows that it waits for a worker that is not running.
    told_of_wait: bool = False
    post: Post | None = None

    @property
    def live(self) -> bool:
        return self.post is None or self.post.lane is not Lane.ARCHIVE

    @property
    def lane(self) -> Lane:
        return LANE_OF[self.stage]

    @property
    def open(self) -> bool:
        return self.stage not in (Stage.DONE, Stage.ARCHIVED)

    @property
    def held(self) -> bool:
        return bool(self.rounds) and self.round.verdict is Verdict.HOLD

    @property
    def check_status(self) -> str:
        if not self.rounds or self.round.results is None:
            return "pending"
        return "failed" if self.round.failing else "passed" if self.round.results else "unchecked"

    @property
    def round(self) -> Round:
        return self.rounds[-1]

    @property
    def session_id(self) -> str:
        return f"card:{self.id}"

    def with_round(self, **changes: Any) -> Self:
        return replace(self, rounds=(*self.rounds[:-1], replace(self.round, **changes)))


@dataclass(frozen=True, slots=True)
class LaneTopic(Record):
    """The topic of the lane named by `id`."""

    place: Place


class TimerKind(StrEnum):
    RUN_TIMEOUT = "run_timeout"
    WAIT_NOTICE = "wait_notice"
    CONFIRM = "confirm"
    ABANDONED_TURN = "abandoned_turn"
    RESTART = "restart"
    CARD_WAIT_NOTICE = "card_wait_notice"
    REPORTED = "reported"
    ARCHIVE = "archive"


@dataclass(frozen=True, slots=True)
class Timer(Record):
    kind: TimerKind
    subject: str
    due: float
