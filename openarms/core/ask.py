"""What a seat's CLI waits for a person to answer."""

from dataclasses import dataclass
from enum import StrEnum, auto

from openarms.core.fleet import Place
from openarms.core.model import Record


class AskKind(StrEnum):
    APPROVAL = auto()  # a hook has said exactly what is to be allowed
    DIALOG = auto()  # known only from the screen
    DRAFT = auto()  # half-typed text is in the way of a turn
    SCREEN = auto()  # the owner asked to see the pane


class Act(StrEnum):
    COMMAND = auto()
    EDIT = auto()
    OWN_TOOL = auto()
    OTHER = auto()


class Key(StrEnum):
    UP = auto()
    DOWN = auto()
    LEFT = auto()
    RIGHT = auto()
    ENTER = auto()
    ESCAPE = auto()
    TAB = auto()
    SPACE = auto()


class Outcome(StrEnum):
    ALLOWED = auto()
    ALLOWED_FOR_CARD = auto()
    DENIED = auto()
    EXPIRED = auto()
    CHOSEN = auto()
    KEY_PRESSED = auto()
    REPLIED = auto()
    SAVED = auto()
    # Answered at the desk, or overtaken by what the agent did next.
    GONE = auto()

    @property
    def allows(self) -> bool:
        return self in (Outcome.ALLOWED, Outcome.ALLOWED_FOR_CARD)

    @property
    def denies(self) -> bool:
        return self in (Outcome.DENIED, Outcome.EXPIRED)


@dataclass(frozen=True, slots=True)
class Permission:
    act: Act
    # The exact command, the files to be edited, or a tool with its arguments.
    text: str
    # The agent's reason, or what it would write. No rule looks at it.
    detail: str = ""
    # An edit that stays within the seat's folder, and out of the settings there.
    contained: bool = False
    # Its hook waits for the decision. Otherwise the decision is a key.
    held: bool = False
    # The CLI shows a dialog for it, which can be answered at the desk.
    on_screen: bool = True
    # Words that this dialog shows, and that of another request would not.
    sign: str = ""


@dataclass(frozen=True, slots=True)
class Sight:
    """A screen at one moment. A key that is chosen from it goes only to a screen with the same digest."""

    digest: str
    text: str = ""
    choices: tuple[str, ...] = ()
    # With their colours, for the picture.
    rows: tuple[str, ...] = ()
    columns: int = 0
    # The same for a dialog whose words change, as long as its choices do not.
    outline: str = ""


@dataclass(frozen=True, slots=True)
class Shown:
    place: Place
    message: int
    # It is a picture or a file, whose text is a caption.
    captioned: bool = False


@dataclass(frozen=True, slots=True)
class Ask(Record):
    kind: AskKind
    seat: str
    launch: str
    asked_in: str
    since: float
    # The turn that its agent was on.
    turn: str | None = None
    card: str | None = None
    title: str = ""
    permission: Permission | None = None
    sight: Sight | None = None
    shown: Shown | None = None
    outcome: Outcome | None = None
    # A Key, or the number of one of the sight's choices.
    choice: str = ""
    # The outcome's keys are on their way to the pane.
    pressing: bool = False

    @property
    def live(self) -> bool:
        return self.outcome is None or self.pressing

    @property
    def on_screen(self) -> bool:
        return self.permission.on_screen if self.permission else self.kind is not AskKind.SCREEN
