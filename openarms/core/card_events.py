"""Things that happened to a card. A result names its attempt, and counts only if the card still awaits it."""

from dataclasses import dataclass
from enum import StrEnum, auto

from openarms.core.card import CheckResult, Evidence, Report, Verdict
from openarms.core.fleet import Place
from openarms.core.model import Actor
from openarms.core.notices import Verb

# Inputs from agents and people


@dataclass(frozen=True, slots=True)
class WorkDelegated:
    caller: str
    title: str
    instructions: str
    seat: str | None = None
    project: str | None = None
    files: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    deliverables: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class WorkReported:
    caller: str
    report: Report


@dataclass(frozen=True, slots=True)
class QuestionAsked:
    caller: str
    question: str


@dataclass(frozen=True, slots=True)
class ActionProposed:
    caller: str
    action: str
    reason: str


@dataclass(frozen=True, slots=True)
class VerdictGiven:
    """By the PM."""

    card: str
    verdict: Verdict
    reason: str
    # The content of the work at this moment, if it could be looked at.
    tree: str | None = None


@dataclass(frozen=True, slots=True)
class CardRequested:
    verb: Verb
    card: str
    by: Actor
    text: str = ""
    seat: str = ""
    # Set by a button: where it was pressed, and the version and situation that it was offered for.
    place: Place | None = None
    version: int | None = None
    situation: str = ""


# Inputs from the work on a card's files


@dataclass(frozen=True, slots=True)
class Result:
    card: str
    attempt: str


@dataclass(frozen=True, slots=True)
class WorkPrepared(Result):
    base: str = ""
    # Empty if the card's own still holds.
    baseline: tuple[CheckResult, ...] = ()
    # Files that were left in conflict for the worker, when the base branch was brought in.
    conflicts: tuple[str, ...] = ()
    setup_failure: str = ""


@dataclass(frozen=True, slots=True)
class EvidenceGathered(Result):
    evidence: Evidence


@dataclass(frozen=True, slots=True)
class MergeBuilt(Result):
    # The content of the card's branch. Nothing was built if it is not what the evidence is of.
    tree: str
    commit: str = ""
    conflicts: tuple[str, ...] = ()
    results: tuple[CheckResult, ...] = ()


@dataclass(frozen=True, slots=True)
class MergeLanded(Result):
    commit: str


@dataclass(frozen=True, slots=True)
class MergeOvertaken(Result):
    """The base branch moved while the merge was being checked."""


@dataclass(frozen=True, slots=True)
class WorkFailed(Result):
    """git or the setup command did not do it. That is no verdict on the work."""

    error: str


@dataclass(frozen=True, slots=True)
class WorkSaved:
    card: str
    tree: str


@dataclass(frozen=True, slots=True)
class AfterMergeRan:
    card: str
    title: str
    asked_in: str
    result: CheckResult


# The outcome from which a card's story is told


class Change(StrEnum):
    CREATED = auto()
    CHECKS_APPROVED = auto()
    CHECKS_SKIPPED = auto()
    STARTED = auto()
    CONTINUED = auto()
    ASKED = auto()
    ANSWERED = auto()
    PROPOSED = auto()
    FEEDBACK = auto()
    REPORTED = auto()
    SILENT = auto()
    MISHAP = auto()
    WORKER_STOPPED = auto()
    PARKED = auto()
    LATE_RESULT = auto()
    PASSED = auto()
    FAILED = auto()
    UNCHECKED = auto()
    TAMPERED = auto()
    VOIDED = auto()
    ACCEPTED = auto()
    OVERRIDDEN = auto()
    APPROVED = auto()
    SENT_BACK = auto()
    CONFLICTED = auto()
    MERGE_FAILED = auto()
    MERGE_REFUSED = auto()
    MERGED = auto()
    AFTER_MERGE_FAILED = auto()
    DONE = auto()
    PAUSED = auto()
    RELEASED = auto()
    REASSIGNED = auto()
    ARCHIVED = auto()


@dataclass(frozen=True, slots=True)
class CardChanged:
    change: Change
    by: Actor = Actor.OPENARMS
    detail: str = ""
    seat: str = ""
    round: int = 0
    # For PAUSED.
    cause: str = ""


Input = (
    WorkDelegated
    | WorkReported
    | QuestionAsked
    | ActionProposed
    | VerdictGiven
    | CardRequested
    | WorkPrepared
    | EvidenceGathered
    | MergeBuilt
    | MergeLanded
    | MergeOvertaken
    | WorkFailed
    | WorkSaved
    | AfterMergeRan
)
