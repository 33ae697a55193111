"""Hermes. Its turns, answers and tools go through the plugin in bridges/hermes."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from openarms.home import Home
from openarms.relay import paths
from openarms.runner import Runner
from openarms.seats import screens
from openarms.seats.providers import hermes_plugin
from openarms.seats.providers.base import Prompt, Provider, Setting, Start, images_in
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
    process = re.compile(r"(\S*python\S* )?\S*\bhermes( (?!gateway)|$)")
    approval_options = ("--yolo",)
    # At an approval or a question, the interrupt key refuses it and then interrupts.
    dismisses_dialogs = True
    allow_choice = re.compile("Allow once")
    deny_choice = re.compile("Deny")

    def start(self, setting: Setting) -> Start:
        self.before_adoption(setting.runner, setting.home, setting.environment)
        session = (setting.runner.read(setting.note) or "").strip()
        variables = {"HERMES_EPHEMERAL_SYSTEM_PROMPT": setting.instructions}
        if self.must_ask:
            variables[paths.APPROVAL_SECONDS] = str(setting.approval_seconds)
        return Start([f"--resume={session}"] if session else [], variables)

    def before_adoption(self, runner: Runner, home: Home, environment: Mapping[str, str]) -> None:
        hermes_plugin.install(runner, hermes_plugin.home_of(runner, self.command, environment), home.root)

    def pastes(self, text: str, files: Sequence[str]) -> list[str]:
        # It attaches one image, whose path leads the turn. Its @file reads only within its own folder.
        images = [f'"{file}" ' for file in images_in(files) if '"' not in file]
        return [*images[:1], text]

    def draft(self, screen: Screen) -> str:
        top = _box_top(screen)
        rows = takewhile(lambda row: not screens.is_rule(row), screen.rows[top:])
        prompt = _INPUT_PROMPT.match(screen.rows[top])
        return "\n".join(row[prompt.end() + 1 :] for row in rows).rstrip() if prompt else ""

    def dialog_rows(self, screen: Screen) -> list[str]:
        rows = screen.rows[: screen.pane.cursor_y]
        top = max((y for y, row in enumerate(rows) if row.startswith("╭─")), default=0)
        end = next((y for y in range(top, len(rows)) if rows[y].startswith("╰─")), len(rows) - _STATUS_ROWS)
        return screens.words_of(rows[top:end])

    def output_rows(self, screen: Screen) -> list[str]:
        spinner = max(0, screen.pane.cursor_y - _STATUS_ROWS)
        above = range(max(0, spinner + 1 - _WAIT_NOTICE_ROWS), spinner)
        return screen.rows[: next((y for y in above if screen.rows[y].startswith(_WAIT_NOTICE)), spinner)]

    def read_prompt(self, screen: Screen) -> Prompt:
        """The cursor rests in the input box, which opens with a sign of the state.

        The rules around the box are no guide: Hermes drops them in a narrow or resized pane.
        """
        top = _box_top(screen)
        row = screen.rows[top]
        if row.startswith(_DIALOG_ICONS):
            return Prompt.DIALOG
        if row.startswith(_BUSY_ICON):
            return Prompt.BUSY
        prompt = _INPUT_PROMPT.match(row)
        if not prompt or screen.pane.cursor_x <= prompt.end():
            return Prompt.UNKNOWN
        return Prompt.IDLE if prompt.end() == len(row) and top == screen.pane.cursor_y else Prompt.DRAFT


def _box_top(screen: Screen) -> int:
    """The further rows of a draft are indented, and lie between two rules."""
    rows, cursor = screen.rows, screen.pane.cursor_y
    top = next((y for y in range(cursor, 0, -1) if rows[y][:1].strip()), cursor)
    return top if screens.is_rule(rows[top - 1]) else cursor
