"""Inputs from people and from Telegram."""

from dataclasses import dataclass

from openarms.core.card import Post
from openarms.core.fleet import Place, Rank
from openarms.core.model import Actor, Lane, Part, Summary
from openarms.core.notices import Command, Notice, Verb


@dataclass(frozen=True, slots=True)
class Attachment:
    id: str
    name: str
    # 0 if Telegram does not say.
    size: int
    # The message that holds it.
    message: int
    spoken: bool = False


@dataclass(frozen=True, slots=True)
class UserMessageReceived:
    text: str
    sender: str
    place: Place
    sent_at: float
    topic: str = ""
    # The message also held something that no agent gets, such as a poll.
    left_out: bool = False
    # The id of the message that it answers, the start of that, and the words that were picked from it.
    reply_to: int | None = None
    quoted: str = ""
    quote: str = ""
    message: int = 0
    author: int = 0
    rank: Rank = Rank.OWNER
    attachments: tuple[Attachment, ...] = ()
    album: str = ""
    forwarded: bool = False
    # It is the comment on a forward that came with it.
    leads: bool = False
    # Once it is whole: its files, and the messages that it was made of.
    paths: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True, slots=True)
class MessageEdited:
    place: Place
    message: int
    text: str


@dataclass(frozen=True, slots=True)
class FileFetched:
    arrival: str
    id: str
    name: str
    path: str = ""
    transcript: str = ""
    trouble: Notice | None = None
    detail: str = ""


@dataclass(frozen=True, slots=True)
class FileRefused:
    """One that an agent wanted to send."""

    place: Place
    seat: str
    conversation: str
    path: str
    reason: Notice
    detail: str = ""


@dataclass(frozen=True, slots=True)
class ChatMigrated:
    old: int
    new: int


@dataclass(frozen=True, slots=True)
class CommandReceived:
    command: Command
    argument: str
    place: Place
    sent_at: float
    reply_to: int | None = None
    quoted: str = ""
    sender: str = ""
    author: int = 0
    rank: Rank = Rank.OWNER


@dataclass(frozen=True, slots=True)
class SeatRequested:
    verb: Verb
    seat: str
    by: Actor
    reason: str = ""
    # Where a button was pressed, and the turn that it was offered for.
    place: Place | None = None
    run_id: str = ""


@dataclass(frozen=True, slots=True)
class OldMessageDecided:
    run_id: str
    deliver: bool


@dataclass(frozen=True, slots=True)
class RunCancelRequested:
    run_id: str


@dataclass(frozen=True, slots=True)
class TopicNamed:
    place: Place
    title: str
    # The bot, or the account that it is logged in to, has just made it.
    made_by_us: bool = False


@dataclass(frozen=True, slots=True)
class UpdateIgnored:
    reason: str
    # The update as it came, when it could not be read.
    raw: str = ""
    # Where a person wrote it.
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class MessageSent:
    place: Place
    message: int
    card: str | None = None


@dataclass(frozen=True, slots=True)
class MessageRefused:
    text: str
    error: str


@dataclass(frozen=True, slots=True)
class LaneOpened:
    lane: Lane
    place: Place


@dataclass(frozen=True, slots=True)
class LaneLost:
    lane: Lane


@dataclass(frozen=True, slots=True)
class LanesRefused:
    error: str


@dataclass(frozen=True, slots=True)
class CardPosted:
    card: str
    post: Post


@dataclass(frozen=True, slots=True)
class SummaryPosted:
    summary: Summary


Input = (
    UserMessageReceived
    | MessageEdited
    | FileFetched
    | FileRefused
    | ChatMigrated
    | CommandReceived
    | SeatRequested
    | OldMessageDecided
    | RunCancelRequested
    | TopicNamed
    | UpdateIgnored
    | MessageSent
    | LaneOpened
    | LaneLost
    | LanesRefused
    | CardPosted
    | SummaryPosted
)
