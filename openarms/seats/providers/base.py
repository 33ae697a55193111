"""What differs from one agent CLI to the next. Everything else about a seat is shared."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from openarms.config import SeatConfig
from openarms.core.ask import Ask, Outcome, Permission, Sight
from openarms.core.events import HookKind
from openarms.home import Home
from openarms.runner import Runner
from openarms.seats import screens
from openarms.seats.tmux import Screen

CTRL_C, ESCAPE = "\x03", "\x1b"
_KEYS = {"ctrl-c": CTRL_C, "escape": ESCAPE}
# Spinners and clocks move while nothing else does.
_NOT_WORDS = re.compile(r"\d[\d.:,]* ?(ms|[smh]\b)?|[\W_]")
_RESTLESS = re.compile(r"\(\d+s\b[^)]*\)|[\u2800-\u28ff·✢✳✶✻✽◐◓◑◒◴◵◶◷]")
_DIALOG_ROWS = 14
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class Prompt(Enum):
    IDLE = auto()
    # Text is waiting in the input box: Enter is safe, and a paste would be glued to it.
    DRAFT = auto()
    BUSY = auto()
    # Enter would answer it.
    DIALOG = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, slots=True)
class Setting:
    """What a launch has to work with."""

    runner: Runner
    home: Home
    # The seat's own, for the files that configure it.
    folder: Path
    environment: Mapping[str, str]
    instructions: str
    # Holds the CLI's name for the conversation to take up, once anything has been said in it.
    note: Path
    approval_seconds: int


@dataclass(frozen=True, slots=True)
class Start:
    options: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Report:
    """What one of the CLI's own hook events, or its screen, amounts to."""

    kind: HookKind
    text: str = ""
    source: str = ""
    # What a later launch needs in order to resume this conversation.
    note: str = ""
    permission: Permission | None = None
    # The files that the permission is to edit.
    paths: Sequence[str] = ()


class Provider(ABC):
    default_command: tuple[str, ...] = ()
    default_interrupt_key: str | None = None
    # How often the key may be pressed for one turn, while the agent is still busy or asking.
    interrupt_presses = 1
    default_submit_delay: float = 0
    # Text that the CLI would expand or alter even inside a paste. A turn that holds any goes by file.
    own_syntax: re.Pattern[str] | None = None
    # Its command line, as `ps` shows it. With none, a pane is adopted only once its agent says `ready`.
    process: re.Pattern[str] | None = None
    # It cannot be adopted without this in its command line.
    adoption_option = ""
    # With one of these in its command, the seat's configuration has chosen how it is to ask.
    approval_options: tuple[str, ...] = ()
    # No hook says when it is ready, or that a turn was cut short, and its screen can be trusted to.
    judged_by_screen = False
    # It shows its prompt before it has loaded its conversation, and says by a hook when it has.
    says_started = False
    dismisses_dialogs = False
    denial_ends_turn = False
    # Labels in its permission dialog.
    allow_choice: re.Pattern[str] | None = None
    deny_choice: re.Pattern[str] | None = None

    def __init__(self, seat: SeatConfig) -> None:
        self.seat = seat
        self.command = seat.command or list(self.default_command)
        self.interrupt_key = _KEYS[seat.interrupt_key] if seat.interrupt_key else self.default_interrupt_key
        self.submit_delay = self.default_submit_delay if seat.submit_delay is None else seat.submit_delay
        chosen = any(word.partition("=")[0] in self.approval_options for word in self.command)
        self.must_ask = seat.approvals != "own" and not chosen

    def start(self, setting: Setting) -> Start:
        """Set up what the CLI needs before a launch."""
        return Start()

    def before_adoption(self, runner: Runner, home: Home, environment: Mapping[str, str]) -> None:
        """Set up what an agent that a person starts needs in order to report."""
        return

    def pastes(self, text: str, files: Sequence[str]) -> list[str]:
        """A turn, with those of its files that the CLI can attach. The text names them all by path."""
        return [text]

    def would_alter(self, text: str) -> bool:
        return self.own_syntax is not None and self.own_syntax.search(text) is not None

    def read_event(self, payload: Mapping[str, Any], name: str, runner: Runner) -> Report | None:
        return None

    def decision(self, outcome: Outcome) -> str:
        """What a hook that has waited is to print."""
        return ""

    def briefing(self, instructions: str) -> str:
        """What a hook is to print, in order to give an adopted agent its role."""
        return ""

    @abstractmethod
    def read_prompt(self, screen: Screen) -> Prompt: ...

    def prompt(self, screen: Screen) -> Prompt:
        """The seat's own patterns come before the provider's reading."""
        if _shows(screen, self.seat.dialog_pattern):
            return Prompt.DIALOG
        if _shows(screen, self.seat.busy_pattern):
            return Prompt.BUSY
        return self.read_prompt(screen) if screen.pane.takes_input else Prompt.UNKNOWN

    def settling_seconds(self, screen: Screen) -> float:
        """How long its first prompt has to stand still in order to be taken for the real one."""
        return 0.2

    def can_interrupt(self, screen: Screen) -> bool:
        prompt = self.prompt(screen)
        return prompt is Prompt.BUSY or (prompt is Prompt.DIALOG and self.dismisses_dialogs)

    @abstractmethod
    def draft(self, screen: Screen) -> str:
        """What the input box shows, while the prompt is a DRAFT."""

    def can_save(self, draft: str) -> bool:
        """Whether this is all of the draft. A long one scrolls, and a long paste shows as a placeholder."""
        return draft.count("\n") < 6 and "[pasted " not in draft.lower()

    def clearing_keys(self, draft: str) -> str:
        return CTRL_C

    def ending(self, screen: Screen) -> Report:
        """Why the turn is over, going by a prompt that is free again."""
        return Report(HookKind.ANSWER)

    def way_out_of_limit(self, screen: Screen) -> int | None:
        """If this dialog announces a usage limit, the choice that just ends the turn."""
        return None

    def dialog_rows(self, screen: Screen) -> list[str]:
        return screens.words_of(screen.rows)[-_DIALOG_ROWS:]

    def menu(self, screen: Screen) -> screens.Menu | None:
        return screens.menu(self.dialog_rows(screen)) if self.prompt(screen) is Prompt.DIALOG else None

    def may_be_asking(self, screen: Screen, permission: Permission) -> bool:
        """Whether the dialog could be the one for this request."""
        return screens.squeezed(permission.sign) in screens.squeezed("".join(self.dialog_rows(screen)))

    def asked_for(self, screen: Screen, open_asks: Sequence[Ask]) -> list[Ask]:
        """The requests that the dialog is for. If it could be for different things, there are none."""
        shown = open_asks if self.prompt(screen) is Prompt.DIALOG else ()
        fits = [a for a in shown if a.permission and a.on_screen and self.may_be_asking(screen, a.permission)]
        return fits if len({ask.permission and ask.permission.text for ask in fits}) == 1 else []

    def sight(self, screen: Screen) -> Sight:
        prompt, menu = self.prompt(screen), self.menu(screen)
        text = self.draft(screen) if prompt is Prompt.DRAFT else "\n".join(self.dialog_rows(screen))
        steady = "" if prompt is Prompt.BUSY else screens.squeezed(_RESTLESS.sub("", text))
        digest = hashlib.sha256(f"{prompt} {steady}".encode()).hexdigest()[:16]
        choices = menu.choices if menu else ()
        return Sight(digest, text, choices, tuple(screen.styled), screen.pane.width, f"{prompt} {choices}")

    def progress(self, screen: Screen) -> str:
        """Changes whenever the agent shows that it is getting somewhere. Repeating a line is not that."""
        return " ".join(
            dict.fromkeys(filter(None, (_NOT_WORDS.sub("", r) for r in self.output_rows(screen))))
        )

    def output_rows(self, screen: Screen) -> list[str]:
        return screen.rows


def line_clearing_keys(draft: str) -> str:
    """To the end, then Ctrl+U for each line and a backspace between them."""
    return "\x05\x15" + "\x7f\x15" * draft.count("\n")


def images_in(files: Sequence[str]) -> list[str]:
    return [file for file in files if file.lower().endswith(_IMAGES)]


def _shows(screen: Screen, pattern: re.Pattern[str] | None) -> bool:
    return pattern is not None and any(pattern.search(row) for row in screen.rows)
