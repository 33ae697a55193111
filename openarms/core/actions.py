"""Things to do. An action is stored with the state that asked for it and may be started again after
a crash, so each one says what makes that safe.
"""

from dataclasses import dataclass, field

from openarms.core.ask import Shown
from openarms.core.card import Post
from openarms.core.chat_events import Attachment
from openarms.core.fleet import Place
from openarms.core.model import Lane
from openarms.core.notices import Button, Notice, View


@dataclass(frozen=True, slots=True)
class LaunchSeat:
    """A pane that already carries this launch is kept."""

    seat: str
    launch: str


@dataclass(frozen=True, slots=True)
class EndAgent:
    """Done only while the seat has no newer launch. An adopted agent is interrupted instead, if `busy`."""

    seat: str
    launch: str
    busy: bool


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
    # The digest of the dialog that it is to dismiss, and of no other screen.
    at_dialog: str = ""


@dataclass(frozen=True, slots=True)
class PressKeys:
    """Done only while the pane still shows what was asked. Keys that may have gone are not sent again."""

    ask: str


@dataclass(frozen=True, slots=True)
class LookAtScreen:
    seat: str
    place: Place


@dataclass(frozen=True, slots=True)
class CardAction:
    """Work on a card's files. It can be done again, and is dropped once the card awaits another attempt."""

    card: str
    attempt: str


@dataclass(frozen=True, slots=True)
class PrepareWork(CardAction):
    """Put the card's branch in its worker's copy, and the first time, run the checks on what is there."""


@dataclass(frozen=True, slots=True)
class GatherEvidence(CardAction):
    # The worker has not ended its turn, so a file that appears during the checks may be its doing.
    still_working: bool = False


@dataclass(frozen=True, slots=True)
class BuildMerge(CardAction):
    pass


@dataclass(frozen=True, slots=True)
class FastForward(CardAction):
    """A base branch that already holds the commit counts as moved."""

    commit: str


@dataclass(frozen=True, slots=True)
class SaveWork:
    """Commit what is lying in the copy that holds this branch. With nothing there, nothing is committed."""

    card: str
    project: str
    branch: str


@dataclass(frozen=True, slots=True)
class RunAfterMerge:
    """A crash runs the command again, so it has to be one that bears repeating, as a push does."""

    card: str
    project: str
    title: str
    asked_in: str


@dataclass(frozen=True, slots=True)
class PlanSchedule:
    """Work out the next firing, which takes a calendar."""

    schedule: str


@dataclass(frozen=True, slots=True)
class SendAnswer:
    """Telegram cannot tell a repeat from a new message: a crash repeats at most one part."""

    place: Place
    text: str
    # The line above a turn that OpenArms did not type.
    heading: Notice | None = None
    seat: str = ""
    silent: bool = False
    # A person is waiting for it.
    awaited: bool = False
    # It is not an agent's Markdown.
    plain: bool = False


@dataclass(frozen=True, slots=True)
class SendNotice:
    """Repeats as an answer does."""

    place: Place
    notice: Notice
    values: dict[str, str] = field(default_factory=dict)
    buttons: tuple[Button, ...] = ()
    # A reply to the message is feedback on this card. With no buttons of its own, it shows the card's.
    card: str | None = None
    # The run whose wait it explains. It is dropped once that wait is over.
    waiting: str = ""


@dataclass(frozen=True, slots=True)
class SendView:
    """Written from the state at the moment of sending. Repeats as an answer does."""

    place: Place
    view: View
    card: str = ""
    for_owner: bool = True


@dataclass(frozen=True, slots=True)
class SendFile:
    """An agent's file. It is copied at once, and repeats as an answer does."""

    place: Place
    seat: str
    conversation: str
    path: str
    awaited: bool = False


@dataclass(frozen=True, slots=True)
class SendHistory:
    """Repeats as an answer does."""

    place: Place
    file: str


@dataclass(frozen=True, slots=True)
class FetchFile:
    """Fetched again from the start. A file gets its name only once it is whole."""

    arrival: str
    place: Place
    file: Attachment


@dataclass(frozen=True, slots=True)
class DoChores:
    """Each is committed before the next. A topic that may have been made is looked for before another is."""

    batch: str


@dataclass(frozen=True, slots=True)
class RemovePost:
    """A message that is already gone counts as removed."""

    post: Post
    moved_to: Lane


@dataclass(frozen=True, slots=True)
class ShowAsk:
    """Done only while the ask is open. Of a message that a crash repeats, only the first tap counts."""

    ask: str


@dataclass(frozen=True, slots=True)
class CloseAsk:
    """Put the outcome in place of the buttons."""

    ask: str
    shown: Shown


Action = (
    LaunchSeat
    | EndAgent
    | TypeTurn
    | PressEnter
    | InterruptTurn
    | PressKeys
    | LookAtScreen
    | PrepareWork
    | GatherEvidence
    | BuildMerge
    | FastForward
    | SaveWork
    | RunAfterMerge
    | PlanSchedule
    | SendAnswer
    | SendNotice
    | SendView
    | SendFile
    | SendHistory
    | FetchFile
    | DoChores
    | RemovePost
    | ShowAsk
    | CloseAsk
)
