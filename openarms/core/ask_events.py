"""The events of an ask, from the screen, the owner and Telegram."""

from dataclasses import dataclass

from openarms.core.ask import AskKind, Outcome, Shown, Sight
from openarms.core.notices import Verb


@dataclass(frozen=True, slots=True)
class ScreenSeen:
    seat: str
    launch: str
    kind: AskKind
    sight: Sight
    # Where the owner asked to see it.
    asked_in: str = ""
    # The seat's open requests, none of which is the one that the screen shows.
    beside: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AskAnswered:
    """An owner's tap."""

    ask: str
    verb: Verb
    choice: str = ""


@dataclass(frozen=True, slots=True)
class AskPressed:
    ask: str
    # False if the pane showed something else by then, and so got no key.
    pressed: bool
    # What the pane shows now, if the same message should go on to show it.
    sight: Sight | None = None


@dataclass(frozen=True, slots=True)
class AskVanished:
    ask: str


@dataclass(frozen=True, slots=True)
class AskMovedToScreen:
    """Its hook stops waiting, so that the CLI shows its own dialog to whoever is at the desk."""

    ask: str


@dataclass(frozen=True, slots=True)
class AskShown:
    ask: str
    shown: Shown


@dataclass(frozen=True, slots=True)
class AskClosed:
    ask: str
    outcome: Outcome
    # The rule that decided in a person's place.
    rule: str = ""


Input = ScreenSeen | AskAnswered | AskPressed | AskVanished | AskMovedToScreen | AskShown
