"""The things in a forum. Each is one live object: an edit shows through every reference to it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from .media import Document as Document
from .media import Media as Media
from .media import Photo as Photo

Json = dict[str, Any]
Keyboard = list[list[Json]]


@dataclass(frozen=True, slots=True)
class User:
    id: int
    first_name: str
    is_bot: bool = False


@dataclass(frozen=True, slots=True)
class Peer:
    """Which chat a message is in. A group that is upgraded becomes another peer."""

    id: int
    kind: Literal["private", "group", "supergroup"]
    name: str


@dataclass(eq=False, slots=True)
class Message:
    id: int
    topic: int | None
    sender: User
    text: str
    date: int = field(repr=False)
    chat: Peer = field(repr=False, kw_only=True)
    entities: list[Json] = field(default_factory=list, repr=False)
    keyboard: Keyboard = field(default_factory=list)
    silent: bool = False
    pinned: bool = False
    # With media, `text` and `entities` are its caption's, and may be empty.
    media: Media | None = None
    reply_to: Message | None = field(default=None, repr=False)
    quote: str | None = field(default=None, repr=False)
    forwarded_from: str | None = field(default=None, repr=False)
    album: str | None = field(default=None, repr=False)
    # What a service message carries in place of text, such as {"forum_topic_closed": {}}.
    service: Json | None = field(default=None, repr=False)
    edit_date: int | None = field(default=None, repr=False)
    reaction: str | None = field(default=None, repr=False)
    deleted: bool = field(default=False, repr=False)

    @property
    def buttons(self) -> list[str]:
        """The labels of the inline buttons, in reading order."""
        return [button["text"] for row in self.keyboard for button in row]

    @property
    def document(self) -> Document | None:
        return self.media if isinstance(self.media, Document) else None

    @property
    def photo(self) -> bytes | None:
        """The image as it was uploaded."""
        return self.media.content if isinstance(self.media, Photo) else None

    @property
    def file_id(self) -> str | None:
        """For a photo, that of its largest size."""
        return self.media.file_id if self.media else None

    @property
    def edited(self) -> bool:
        return self.edit_date is not None


@dataclass(eq=False, slots=True)
class Topic:
    id: int
    name: str
    creation: Message = field(repr=False)
    closed: bool = False
    deleted: bool = field(default=False, repr=False)


@dataclass(eq=False, slots=True)
class Tap:
    """A press of an inline button. `answer` is None until the bot answers, and may then be empty."""

    id: str
    date: float
    answer: str | None = None
    alert: bool = False


@dataclass(frozen=True, slots=True)
class Typing:
    topic: int | None


@dataclass(eq=False, slots=True)
class Call:
    """One Bot API request. `status` is None while in flight, and 0 if it ended without a reply."""

    method: str
    params: Json
    at: float
    status: int | None = None


Change = Message | Topic | Tap | Typing
