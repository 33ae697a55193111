"""Any terminal program that takes a bracketed paste and calls openarms-hook."""

import re
from collections.abc import Mapping

from openarms.runner import Runner
from openarms.seats.providers.base import Prompt, Provider
from openarms.seats.tmux import Screen

_QUESTION = re.compile(
    r"([\[(]y(es)?\s*/\s*n(o)?\b[^\])]*[\])]|\[yes\]\s+no|yes\s+\[no\]|pass(word|phrase)[^:]*:)[\s?:>]*$",
    re.IGNORECASE,
)


class Custom(Provider):
    def prepare(self, runner: Runner, environment: Mapping[str, str], instructions: str) -> dict[str, str]:
        return {}

    def read_prompt(self, screen: Screen) -> Prompt:
        # Only the cursor's row: a question higher up has been answered, or is part of an answer.
        return Prompt.DIALOG if _QUESTION.search(screen.rows[screen.pane.cursor_y]) else Prompt.IDLE

    def can_interrupt(self, screen: Screen) -> bool:
        # With no pattern for it, the only sign of being busy is that its turn has not ended.
        return self.prompt(screen) is (Prompt.BUSY if self.seat.busy_pattern else Prompt.IDLE)
