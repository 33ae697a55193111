"""Any terminal program that takes a bracketed paste and calls openarms-hook."""

import re
from unicodedata import east_asian_width

from openarms.seats import screens
from openarms.seats.providers.base import Prompt, Provider, line_clearing_keys
from openarms.seats.tmux import Screen

_QUESTION = re.compile(
    r"([\[(]y(es)?\s*/\s*n(o)?\b[^\])]*[\])]|\[yes\]\s+no|yes\s+\[no\]|pass(word|phrase)[^:]*:)[\s?:>]*$",
    re.IGNORECASE,
)
_INPUT = re.compile(r"[\w-]{0,20}[>❯›]{1,3} (\S.*)")  # noqa: RUF001


class Custom(Provider):
    def read_prompt(self, screen: Screen) -> Prompt:
        # Only the cursor's row: a question higher up has been answered, or is part of an answer.
        if _QUESTION.search(screen.rows[screen.pane.cursor_y]):
            return Prompt.DIALOG
        return Prompt.DRAFT if self.draft(screen) else Prompt.IDLE

    def draft(self, screen: Screen) -> str:
        rows, pane = screen.rows, screen.pane
        top = pane.cursor_y
        while top and _cells(rows[top - 1]) >= pane.width - 1 and not _INPUT.match(rows[top]):
            top -= 1
        typed = _INPUT.match("".join(rows[top : pane.cursor_y + 1]))
        # With the cursor before them, the words are a placeholder.
        return typed[1] if typed and (top < pane.cursor_y or pane.cursor_x > typed.start(1)) else ""

    def clearing_keys(self, draft: str) -> str:
        return line_clearing_keys(draft)

    def menu(self, screen: Screen) -> screens.Menu | None:
        asked = screen.rows[screen.pane.cursor_y]
        return screens.menu([asked]) if _QUESTION.search(asked) else super().menu(screen)

    def can_interrupt(self, screen: Screen) -> bool:
        # With no pattern for it, the only sign of being busy is that its turn has not ended.
        busy = (Prompt.BUSY,) if self.seat.busy_pattern else (Prompt.IDLE, Prompt.DRAFT)
        return self.prompt(screen) in busy


def _cells(row: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in row)
