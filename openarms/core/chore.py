"""Changes to topics that a tool call has asked for, and their events."""

from dataclasses import dataclass
from enum import StrEnum, auto

from openarms.core.fleet import Place
from openarms.core.model import Record


class Op(StrEnum):
    CREATE = auto()
    RENAME = auto()
    ARCHIVE = auto()
    REOPEN = auto()
    DELETE = auto()
    REBUILD = auto()


class Progress(StrEnum):
    PENDING = auto()
    NEEDS_TAP = auto()
    DONE = auto()
    REFUSED = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Chore:
    op: Op
    # The topic's title, or the one that it is to get.
    title: str
    number: int = 0
    session: str = ""
    progress: Progress = Progress.PENDING
    detail: str = ""
    approved: bool = False


@dataclass(frozen=True, slots=True)
class Batch(Record):
    """All that one call has asked for."""

    seat: str
    asked_in: str
    chat: int
    chores: tuple[Chore, ...]
    # The owner has been asked about those that need a tap.
    asked: bool = False

    @property
    def live(self) -> bool:
        return any(chore.progress in (Progress.PENDING, Progress.NEEDS_TAP) for chore in self.chores)


@dataclass(frozen=True, slots=True)
class ListedTopic:
    thread: int
    title: str
    closed: bool


@dataclass(frozen=True, slots=True)
class TopicsListed:
    """With no topics, only the registry is known."""

    chat: int
    topics: tuple[ListedTopic, ...] | None
    # The sessions that were known before the listing began, and so are gone if they are not in it.
    known: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TopicsRequested:
    batch: str
    caller: str
    op: Op
    numbers: tuple[int, ...] = ()
    title: str = ""


@dataclass(frozen=True, slots=True)
class HistorySaved:
    session: str
    file: str


@dataclass(frozen=True, slots=True)
class ChoreEnded:
    batch: str
    index: int
    progress: Progress
    detail: str = ""
    # The topic that was made.
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class DeletionDecided:
    batch: str
    delete: bool


@dataclass(frozen=True, slots=True)
class TopicChanged:
    """By somebody else's doing."""

    place: Place
    archived: bool = False
    deleted: bool = False


Input = TopicsListed | TopicsRequested | HistorySaved | ChoreEnded | DeletionDecided | TopicChanged
