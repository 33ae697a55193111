"""What passes between OpenArms itself and a person. The words are chosen where the language is known."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Notice(StrEnum):
    # A person has just written, and is told what came of it
    OLD_MESSAGE = auto()
    OLD_COMMAND = auto()
    ATTACHMENT_LEFT_OUT = auto()
    FILE_NEEDS_LOGIN = auto()
    FILE_NOT_FETCHED = auto()
    NOT_TRANSCRIBED = auto()
    TRANSCRIPT = auto()
    EDIT_TOO_LATE = auto()
    FEEDBACK_QUEUED = auto()
    FEEDBACK_KEPT = auto()
    FEEDBACK_SENT = auto()
    NO_ANSWER = auto()
    TURN_FAILED = auto()
    USAGE_LIMIT = auto()
    SEAT_STOPPED = auto()
    NEVER_CONFIRMED = auto()
    TIMED_OUT = auto()

    NO_LANES = auto()
    CHECKS_RUN_WORKER_CODE = auto()
    SCHEDULE_FAILED = auto()

    # Teams
    MEMBER_ASKS = auto()
    TOO_MANY_REQUESTS = auto()
    VIEWERS_ONLY_READ = auto()
    OWNERS_ONLY = auto()

    # Why an agent's file was not sent
    FILE_OUTSIDE = auto()
    FILE_PRIVATE = auto()
    FILE_MISSING = auto()
    FILE_TOO_LARGE = auto()
    FILE_ONE_TOO_MANY = auto()
    FILE_NOT_SENT = auto()

    # Topics
    DELETION_NEEDS_TAP = auto()
    TOPICS_DELETED = auto()
    TOPIC_NOT_CHANGED = auto()

    # Why a turn has not reached its agent
    WAITS_FOR_START = auto()
    WAITS_FOR_RESTART = auto()
    WAITS_FOR_OWNER = auto()
    WAITS_FOR_LIMIT = auto()
    WAITS_FOR_TOPIC = auto()
    WAITS_FOR_DESK = auto()
    WAITS_FOR_DIALOG = auto()
    WAITS_FOR_PROMPT = auto()
    WAITS_FOR_CONFIRMATION = auto()

    # Seats
    SEAT_KEEPS_STOPPING = auto()
    SEAT_GIVEN_UP = auto()
    SEAT_ABSENT = auto()
    ADOPTED_SEAT_DEAF = auto()
    BRIDGE_WARNING = auto()
    SEAT_SILENT = auto()
    SEAT_QUARANTINED = auto()
    ADOPTED_SEAT_QUARANTINED = auto()

    # Headings of turns that OpenArms did not type
    TYPED_AT_DESK = auto()
    SAID_AT_DESK = auto()
    FAILED_AT_DESK = auto()

    # Cards
    CARD_WAITS_FOR_WORKER = auto()
    CARD_WAITS_FOR_DESK = auto()
    CHECKS_NEED_APPROVAL = auto()
    WORKER_RESTARTED = auto()
    CARD_PARKED = auto()
    CARD_HANDED_OVER = auto()
    VERDICT_PENDING = auto()
    DECISION_NEEDED = auto()
    PM_STOPPED_CARD = auto()
    DEPENDANTS_HELD = auto()
    EVIDENCE_VOID = auto()
    MERGE_SENT_BACK = auto()
    CARD_MERGED = auto()
    CARD_DONE = auto()
    AFTER_MERGE_FAILED = auto()

    # Replies to commands, from here to the end
    STOPPING = auto()
    STOPPED = auto()
    CANNOT_STOP = auto()
    NOTHING_TO_STOP = auto()
    MESSAGES_WITHDRAWN = auto()
    CARD_STOPPED = auto()
    CARDS_STOPPED = auto()
    RENEWED = auto()
    RENEWS_LATER = auto()
    CANNOT_RENEW = auto()
    TOPIC_SERVED_BY = auto()
    NO_SUCH_SEAT = auto()

    @property
    def answers_a_command(self) -> bool:
        notices = list(Notice)
        return notices.index(self) >= notices.index(Notice.STOPPING)

    @property
    def answers_a_message(self) -> bool:
        notices = list(Notice)
        return notices.index(self) < notices.index(Notice.NO_LANES)


class Command(StrEnum):
    STATUS = auto()
    BOARD = auto()
    WHY = auto()
    STOP = auto()
    SCREEN = auto()
    NEW = auto()
    SEAT = auto()
    SCHEDULES = auto()
    HELP = auto()


class View(StrEnum):
    STATUS = auto()
    BOARD = auto()
    WHY = auto()
    SCHEDULES = auto()
    HELP = auto()
    DIGEST = auto()
    DIFF = auto()


class Verb(StrEnum):
    """What can be asked for, by a button, a tool or the command line."""

    ACCEPT = auto()
    ACCEPT_ANYWAY = auto()
    MERGE = auto()
    REWORK = auto()
    HOLD = auto()
    QUARANTINE = auto()
    RELEASE = auto()
    REASSIGN = auto()
    ARCHIVE = auto()
    SEND_NOW = auto()
    RUN_CHECKS = auto()
    SKIP_CHECKS = auto()
    DIFF = auto()
    STOP = auto()
    RESTART = auto()
    DELIVER = auto()
    DROP = auto()
    PAUSE = auto()
    RESUME = auto()
    DELETE = auto()
    ALLOW = auto()
    ALLOW_FOR_CARD = auto()
    DENY = auto()
    CHOOSE = auto()
    KEY = auto()
    SAVE_DRAFT = auto()
    DELETE_TOPICS = auto()
    KEEP_TOPICS = auto()


@dataclass(frozen=True, slots=True)
class Button:
    verb: Verb
    card: str = ""
    # The card's version when the button was offered. A decision holds only for the evidence that was shown.
    version: int = 0
    seat: str = ""
    # A run's id, a schedule's, an ask's with the choice, or the card's situation when it was offered.
    subject: str = ""
    # A dialog's own words for a choice.
    label: str = ""
