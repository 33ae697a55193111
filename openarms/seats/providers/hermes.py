"""Hermes. Its turns, answers and tools go through the plugin in bridges/hermes."""

import re
from collections.abc import Mapping
from pathlib import Path

from openarms.runner import Runner
from openarms.seats.providers import hermes_plugin
from openarms.seats.providers.base import Prompt, Provider
from openarms.seats.tmux import Screen

_DIALOG_ICONS = ("⚠", "?", "✎", "🔐", "🔑")
_BUSY_ICON = "⚕"
# Above the input box: a rule, the status bar, a gap, and a spinner whose words change by themselves.
_STATUS_ROWS = 4
# The spinner's text while the model sends nothing. It wraps in an ordinary pane, and comes and goes.
_WAIT_NOTICE = "  ⏳ waiting on "
_WAIT_NOTICE_ROWS = 3
# The profile's name, if there is one, and the skin's prompt symbol.
_INPUT_PROMPT = re.compile(r"(?:[a-z0-9][a-z0-9_-]* )?[^\sA-Za-z0-9](?= |$)")


class Hermes(Provider):
    default_command = ("hermes",)
    # Ctrl+Q, since a second Ctrl+C within two seconds quits Hermes, even in another turn. At an idle
    # prompt either key quits it.
    default_interrupt_key = "\x11"
    own_syntax = re.compile(
        # References, which it replaces with a file, a page or a diff.
        r"(?<![\w/])@((diff|staged)\b|(file|folder|git|url):)|\[Pasted text #"
        # What looks like the remains of a terminal's escape codes, which it removes.
        r"|0[01]~|\^\[|<\d+;\d+;\d+[Mm]"
    )

    def prepare(self, runner: Runner, environment: Mapping[str, str], instructions: str) -> dict[str, str]:
        hermes_plugin.install(runner, hermes_plugin.home_of(runner, self.command, environment))
        return {"HERMES_EPHEMERAL_SYSTEM_PROMPT": instructions}

    def resume_options(self, runner: Runner, note: Path) -> list[str]:
        session = (runner.read(note) or "").strip()
        return [f"--resume={session}"] if session else []

    def can_interrupt(self, screen: Screen) -> bool:
        # At an approval or a question, the key refuses it and then interrupts.
        return self.prompt(screen) in (Prompt.BUSY, Prompt.DIALOG)

    def output_rows(self, screen: Screen) -> list[str]:
        spinner = max(0, screen.pane.cursor_y - _STATUS_ROWS)
        above = range(max(0, spinner + 1 - _WAIT_NOTICE_ROWS), spinner)
        return screen.rows[: next((y for y in above if screen.rows[y].startswith(_WAIT_NOTICE)), spinner)]

    def read_prompt(self, screen: Screen) -> Prompt:
        """The cursor rests in the input box, which opens with a sign of the state.

        The rules around the box are no guide: Hermes drops them in a narrow or resized pane.
        """
        row = screen.rows[screen.pane.cursor_y]
        if row.startswith(_DIALOG_ICONS):
            return Prompt.DIALOG
        if row.startswith(_BUSY_ICON):
            return Prompt.BUSY
        prompt = _INPUT_PROMPT.match(row)
        if not prompt or screen.pane.cursor_x <= prompt.end():
            return Prompt.UNKNOWN
        return Prompt.IDLE if prompt.end() == len(row) else Prompt.DRAFT
