"""What differs from one agent CLI to the next. Everything else about a seat is shared."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from openarms.config import SeatConfig
from openarms.runner import Runner
from openarms.seats.tmux import Screen

_KEYS = {"ctrl-c": "\x03", "escape": "\x1b"}
# Spinners and clocks move while nothing else does.
_NOT_WORDS = re.compile(r"\d[\d.:,]* ?(ms|[smh]\b)?|[\W_]")


class Prompt(Enum):
    IDLE = auto()
    # Text is waiting in the input box: Enter is safe, and a paste would be glued to it.
    DRAFT = auto()
    BUSY = auto()
    # Enter would answer it.
    DIALOG = auto()
    UNKNOWN = auto()


class Provider(ABC):
    default_command: tuple[str, ...] = ()
    default_interrupt_key: str | None = None
    # Text that the CLI would expand or alter even inside a paste. A turn that holds any goes by file.
    own_syntax: re.Pattern[str] | None = None

    def __init__(self, seat: SeatConfig) -> None:
        self.seat = seat
        self.command = seat.command or list(self.default_command)
        self.interrupt_key = _KEYS[seat.interrupt_key] if seat.interrupt_key else self.default_interrupt_key

    @abstractmethod
    def prepare(self, runner: Runner, environment: Mapping[str, str], instructions: str) -> dict[str, str]:
        """Set up what the CLI needs before a launch, and return the variables to add."""

    @abstractmethod
    def read_prompt(self, screen: Screen) -> Prompt: ...

    def resume_options(self, runner: Runner, note: Path) -> list[str]:
        """What to add to the command to take up a conversation, of which its bridge keeps this note."""
        return []

    def can_interrupt(self, screen: Screen) -> bool:
        return self.prompt(screen) is Prompt.BUSY

    def progress(self, screen: Screen) -> str:
        """Changes whenever the agent shows that it is getting somewhere. Repeating a line is not that."""
        return " ".join(
            dict.fromkeys(filter(None, (_NOT_WORDS.sub("", r) for r in self.output_rows(screen))))
        )

    def output_rows(self, screen: Screen) -> list[str]:
        return screen.rows

    def would_alter(self, text: str) -> bool:
        return self.own_syntax is not None and self.own_syntax.search(text) is not None

    def prompt(self, screen: Screen) -> Prompt:
        """The seat's own patterns come before the provider's reading."""
        if _shows(screen, self.seat.dialog_pattern):
            return Prompt.DIALOG
        if _shows(screen, self.seat.busy_pattern):
            return Prompt.BUSY
        return self.read_prompt(screen) if screen.pane.takes_input else Prompt.UNKNOWN


def _shows(screen: Screen, pattern: re.Pattern[str] | None) -> bool:
    return pattern is not None and any(pattern.search(row) for row in screen.rows)
