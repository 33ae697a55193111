"""A card's record. What an agent said (Report, Note) and what OpenArms saw (Evidence) never share a field."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any, Self

from openarms.core.fleet import Check, Place
from openarms.core.model import Actor, Lane, Part, Pause, Record
from openarms.core.notices import Button, Verb


class Stage(StrEnum):
    QUEUED = auto()
    # Begun, and waiting for a worker again: sent back, answered, interrupted or parked.
    RESUMING = auto()
    PREPARING = auto()
    WORKING = auto()
    ASKING = auto()
    CHECKING = auto()
    AWAITING_VERDICT = auto()
    # Accepted, and waiting for the owner's tap.
    ACCEPTED = auto()
    # Waiting for its turn to be merged or, in place, to be looked at once more.
    APPROVED = auto()
    MERGING = auto()
    # The base branch is being moved, which nothing can call back.
    LANDING = auto()
    DONE = auto()
    ARCHIVED = auto()


LANE_OF = {
    Stage.QUEUED: Lane.INTAKE,
    Stage.RESUMING: Lane.DOING,
    Stage.PREPARING: Lane.DOING,
    Stage.WORKING: Lane.DOING,
    Stage.ASKING: Lane.DOING,
    Stage.CHECKING: Lane.REVIEW,
    Stage.AWAITING_VERDICT: Lane.REVIEW,
    Stage.ACCEPTED: Lane.REVIEW,
    Stage.APPROVED: Lane.REVIEW,
    Stage.MERGING: Lane.REVIEW,
    Stage.LANDING: Lane.REVIEW,
    Stage.DONE: Lane.DONE,
    Stage.ARCHIVED: Lane.ARCHIVE,
}


class Verdict(StrEnum):
    ACCEPT = auto()
    REWORK = auto()
    HOLD = auto()


@dataclass(frozen=True, slots=True)
class Report:
    """A worker's own words. Nothing follows from them."""

    summary: str
    reviewed: str = ""
    verified: str = ""
    blocked: str = ""
    next: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    """Something for the worker's next turn."""

    by: Actor
    text: str


@dataclass(frozen=True, slots=True)
class CheckResult:
    check: Check
    # None when the check ran out of time.
    exit_code: int | None
    output: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class Doubt(StrEnum):
    """Why passing checks may not mean what they seem to, so that only the owner can accept the work."""

    TEST_DELETED = auto()
    TEST_EDITED = auto()
    CHECK_EDITED = auto()
    # In the repository, but beyond the folder that the project's checks are for.
    OUTSIDE = auto()
    # In a repository inside the worker's copy, and so not on the card's branch.
    LEFT_OUT = auto()
    # It lay in the worker's copy before the work, and has been committed unchanged.
    NOT_ITS_OWN = auto()
    # It was in conflict, and one side's version stands without anybody having chosen it.
    ONE_SIDED = auto()


@dataclass(frozen=True, slots=True)
class Touched:
    how: Doubt
    path: str
    # Names the new content, so that an approval does not cover a later edit.
    digest: str = ""


@dataclass(frozen=True, slots=True)
class Evidence:
    # Names the content that was checked. Empty if it could not be named, and then it matches nothing.
    tree: str
    results: tuple[CheckResult, ...] = ()
    missing: tuple[str, ...] = ()
    # Files that still hold the marks of a merge conflict.
    unresolved: tuple[str, ...] = ()
    touched: tuple[Touched, ...] = ()
    # How many files changed, and the first few.
    files: int = 0
    paths: tuple[str, ...] = ()
    # The rest is known only in git: lines added and removed, and the two ends of the diff.
    added: int = 0
    removed: int = 0
    start: str = ""
    commit: str = ""
    # Tracked files that only the setup command has changed. They are not in the commit.
    set_aside: tuple[str, ...] = ()

    @property
    def failing(self) -> list[CheckResult]:
        return [result for result in self.results if not result.passed]

    @property
    def faults(self) -> tuple[str, ...]:
        """What stands against acceptance, by name."""
        return (*(result.check.name for result in self.failing), *self.missing, *self.unresolved)

    def is_of(self, tree: str | None) -> bool:
        return bool(self.tree) and self.tree == tree


@dataclass(frozen=True, slots=True)
class Round:
    """From a contract to a verdict. It may take several turns, and more than one worker."""

    seat: str
    started_at: float
    ended_at: float | None = None
    # The worker's latest turn.
    run_id: str | None = None
    notes: tuple[Note, ...] = ()
    questions: tuple[str, ...] = ()
    proposals: tuple[str, ...] = ()
    restarts: int = 0
    # How often its files have changed after they were checked.
    voids: int = 0
    report: Report | None = None
    # Why the worker's turn did not end in an answer.
    mishap: str = ""
    evidence: Evidence | None = None
    # The PM's latest turn on the question or the evidence.
    pm_run_id: str | None = None
    verdict: Verdict | None = None
    verdict_by: Actor | None = None
    reason: str = ""
    # The faults in spite of which the owner accepted it.
    override: tuple[str, ...] = ()
    # What went wrong when it was merged with the base branch.
    conflicts: tuple[str, ...] = ()
    merge_failures: tuple[CheckResult, ...] = ()

    @property
    def may_be_the_bases_fault(self) -> bool:
        """Then the next round starts by bringing the base branch in."""
        return bool(self.conflicts or self.merge_failures or (self.evidence and self.evidence.failing))


@dataclass(frozen=True, slots=True)
class Post:
    """The message that shows a card."""

    lane: Lane
    place: Place
    # 0 once somebody has deleted it.
    message: int
    text: str
    buttons: tuple[Button, ...] = ()


@dataclass(frozen=True, slots=True)
class Card(Record):
    title: str
    instructions: str
    asked_in: str
    folder: str
    project: str | None
    # The worker that the PM named, and from the start of the work on the one that has the card.
    seat: str | None
    deliverables: tuple[str, ...] = ()
    # Paths of OpenArms's own copies of the attached files.
    files: tuple[str, ...] = ()
    # Commands from a model. They are run only once the owner has moved them to `checks`.
    proposed_checks: tuple[Check, ...] = ()
    checks: tuple[Check, ...] = ()
    after: tuple[str, ...] = ()
    # Those of `after` that are not done yet.
    waits_for: tuple[str, ...] = ()

    stage: Stage = Stage.QUEUED
    # When it came to this stage, or was last paused or released.
    since: float = 0
    hold: Pause | None = None
    quarantine: Pause | None = None
    # Names the action whose result is awaited. Empty when none is.
    attempt: str = ""
    # Goes up whenever the evidence is replaced.
    version: int = 0

    # Empty for work that is done in place.
    branch: str = ""
    base: str = ""
    conversation: str = ""
    # Every seat that has had it. A round names only its latest.
    workers: tuple[str, ...] = ()
    # The checks' results before the work. None until they have run.
    baseline: tuple[CheckResult, ...] | None = None
    rounds: tuple[Round, ...] = ()
    # How many rounds there had been when the owner last said to go on.
    rounds_forgiven: int = 0
    notes: tuple[Note, ...] = ()
    # The messages that gave it feedback, each with its chat, in case one is edited.
    replies: tuple[tuple[int, Part], ...] = ()
    # What the owner has allowed its workers for good.
    allowed: tuple[str, ...] = ()
    # Why the base branch could not be moved.
    obstacle: str = ""
    merged: str = ""
    after_merge_failed: bool = False
    finished_at: float | None = None

    # The person knows that it waits for a worker that is not running.
    told_of_wait: bool = False
    post: Post | None = None
    # The latest other messages about it, to which a reply is feedback too.
    mentions: tuple[tuple[int, int], ...] = ()

    @property
    def live(self) -> bool:
        return self.post is None or self.post.lane is not Lane.ARCHIVE

    @property
    def open(self) -> bool:
        return self.stage not in (Stage.DONE, Stage.ARCHIVED)

    @property
    def lane(self) -> Lane:
        return LANE_OF[self.stage]

    @property
    def pause(self) -> Pause | None:
        return self.quarantine or self.hold

    @property
    def can_be_stopped(self) -> bool:
        return self.open and not self.pause and self.stage is not Stage.LANDING

    @property
    def finishes_by_itself(self) -> bool:
        """It needs nobody's word any more, and can still be called back."""
        looked_at_again = self.stage is Stage.CHECKING and self.round.verdict is Verdict.ACCEPT
        return looked_at_again or self.stage in (Stage.APPROVED, Stage.MERGING)

    @property
    def round(self) -> Round:
        return self.rounds[-1]

    @property
    def evidence(self) -> Evidence | None:
        return self.round.evidence if self.rounds else None

    @property
    def check_status(self) -> str:
        if not (evidence := self.evidence):
            return "pending"
        return "failed" if evidence.faults else "passed" if evidence.results else "unchecked"

    @property
    def session_id(self) -> str:
        return f"card:{self.id}"

    @property
    def situation(self) -> str:
        return f"{self.lane}.{self.pause.cause if self.pause else ''}"

    def button(self, verb: Verb, seat: str = "") -> Button:
        return Button(verb, self.id, self.version, seat, self.situation)

    def passed_before(self, check: Check) -> bool | None:
        return next((result.passed for result in self.baseline or () if result.check == check), None)

    def with_round(self, **changes: Any) -> Self:
        return replace(self, rounds=(*self.rounds[:-1], replace(self.round, **changes)))

    def with_note(self, by: Actor, text: str) -> Self:
        return replace(self, notes=(*self.notes, Note(by, text))) if text.strip() else self
