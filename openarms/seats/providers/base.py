"""What differs from one agent CLI to the next. Everything else about a seat is shared."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum, auto

from openarms.config import SeatConfig
from openarms.runner import Runner
from openarms.seats.tmux import Screen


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
    # Sent only while the prompt reads BUSY.
    interrupt_key: str | None = None
    # Text that the CLI would expand or alter even inside a paste. A turn that holds any goes by file.
    own_syntax: re.Pattern[str] | None = None

    def __init__(self, seat: SeatConfig) -> None:
        self.seat = seat
        self.command = seat.command or list(self.default_command)

    @abstractmethod
    def prepare(self, runner: Runner, environment: Mapping[str, str], instructions: str) -> dict[str, str]:
        """Set up what the CLI needs before a launch, and return the variables to add."""

    @abstractmethod
    def read_prompt(self, screen: Screen) -> Prompt: ...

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
