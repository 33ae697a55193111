"""Things to do. An action is stored with the state that asked for it and may be started again after
a crash, so each one says what makes that safe.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from openarms.core.fleet import Check, Place
from openarms.core.model import Lane, Post


@dataclass(frozen=True, slots=True)
class LaunchSeat:
    """A pane that already carries this launch is kept."""

    seat: str
    launch: str


@dataclass(frozen=True, slots=True)
class TypeTurn:
    """The pane keeps the id of the last turn pasted into it, and takes none twice."""

    launch: str
    run_id: str


@dataclass(frozen=True, slots=True)
class PressEnter:
    """Done only while the turn is unconfirmed and no dialog is open."""

    launch: str
    run_id: str


@dataclass(frozen=True, slots=True)
class InterruptTurn:
    """Done only while the agent is seen to be busy with this turn."""

    launch: str
    run_id: str


@dataclass(frozen=True, slots=True)
class RunChecks:
    """Checks can be run again."""

    card: str
    attempt: str
    folder: str
    checks: tuple[Check, ...]


@dataclass(frozen=True, slots=True)
class SendAnswer:
    """Telegram cannot tell a repeat from a new message: a crash repeats at most one part."""

    place: Place
    text: str


class Notice(StrEnum):
    """What OpenArms says in its own voice. The words are chosen where the language is known."""

    OLD_MESSAGE = "old_message"
    ATTACHMENT_LEFT_OUT = "attachment_left_out"
    WAITS_FOR_START = "waits_for_start"
    WAITS_FOR_RESTART = "waits_for_restart"
    WAITS_FOR_TOPIC = "waits_for_topic"
    WAITS_FOR_DESK = "waits_for_desk"
    WAITS_FOR_DIALOG = "waits_for_dialog"
    WAITS_FOR_PROMPT = "waits_for_prompt"
    WAITS_FOR_CONFIRMATION = "waits_for_confirmation"
    SEAT_KEEPS_STOPPING = "seat_keeps_stopping"
    NO_ANSWER = "no_answer"
    TURN_FAILED = "turn_failed"
    USAGE_LIMIT = "usage_limit"
    SEAT_STOPPED = "seat_stopped"
    NEVER_CONFIRMED = "never_confirmed"
    TIMED_OUT = "timed_out"
    CARD_WAITS_FOR_WORKER = "card_waits_for_worker"
    VERDICT_PENDING = "verdict_pending"
    RECHECK_PASSED = "recheck_passed"
    NO_LANES = "no_lanes"


@dataclass(frozen=True, slots=True)
class SendNotice:
    """Repeats as an answer does."""

    place: Place
    notice: Notice
    values: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class RemovePost:
    """A message that is already gone counts as removed."""

    post: Post
    moved_to: Lane


Action = LaunchSeat | TypeTurn | PressEnter | InterruptTurn | RunChecks | SendAnswer | SendNotice | RemovePost
