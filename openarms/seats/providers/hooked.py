"""What Claude Code, Codex, Gemini and Antigravity share: hooks that are given JSON, tools over MCP, and a
screen with an input box that a dialog replaces.
"""

import json
import re
import shlex
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from openarms.core.ask import Act, Outcome, Permission
from openarms.core.asks import REFUSALS
from openarms.core.events import HookKind
from openarms.home import Home
from openarms.seats import screens
from openarms.seats.providers.base import ESCAPE, Prompt, Provider, Report, Setting
from openarms.seats.tmux import Screen

SERVER = "openarms"
INTERRUPTED = "The turn was interrupted."
HOOK_SECONDS = 30
# OpenArms's own timer has to run out first, since only it can say so in the forum.
APPROVAL_MARGIN_SECONDS = 120

_KEY_HINT = re.compile(
    r"\b(enter|esc|escape)\b.{0,12}\b(confirm|cancel|continue|select|submit|go back)", re.I
)
_LIMIT = re.compile(
    r"usage limit|hit your \w+ ?limit|limit (reached|exceeded)|rate.limit|quota|resource.exhausted"
    r"|credit balance|\b429\b",
    re.IGNORECASE,
)
_SIGN_CHARACTERS = 50
_ERROR_ROWS = 8


class Hooked(Provider):
    name: ClassVar[str]
    default_interrupt_key = ESCAPE
    # The first may only leave vim's insert mode, or refuse one of several calls.
    interrupt_presses = 8
    judged_by_screen = dismisses_dialogs = denial_ends_turn = True
    # The events that it reports, and the one whose hook waits for a decision.
    events: ClassVar[tuple[str, ...]] = ()
    waiting_event: ClassVar[str] = ""
    # In a hook's `timeout`.
    units_per_second: ClassVar[int] = 1
    # How its input box, an earlier prompt and an error begin.
    box_sign: ClassVar[re.Pattern[str]]
    ruled_box: ClassVar[bool] = False
    placeholder: ClassVar[re.Pattern[str] | None] = None
    error_sign: ClassVar[re.Pattern[str]]
    # The heading of its dialog about a usage limit, and the choice there that ends the turn.
    limit_dialog: ClassVar[tuple[re.Pattern[str], re.Pattern[str]] | None] = None

    @classmethod
    def hooks(cls, home: Home, approval_seconds: int, *, adopted: bool = False) -> dict[str, Any]:
        """Those in a user's own configuration are `adopted`, and keep quiet in a launched seat."""
        table = {}
        for event in cls.events:
            waits = event == cls.waiting_event
            words = [str(home.bin / "openarms-hook"), "wait" if waits else "event", cls.name, event]
            seconds = approval_seconds + APPROVAL_MARGIN_SECONDS if waits else HOOK_SECONDS
            command = shlex.join([*words, *(["--adopted"] if adopted else [])])
            hook = {"type": "command", "command": command, "timeout": seconds * cls.units_per_second}
            table[event] = [{"hooks": [hook]}]
        return table

    def resumed(self, setting: Setting) -> str | None:
        """The session to take up. Told to resume one that it has not kept, a CLI would exit."""
        session, _, transcript = (setting.runner.read(setting.note) or "").partition("\n")
        return session if session and (not transcript or setting.runner.exists(transcript)) else None

    def pastes(self, text: str, files: Sequence[str]) -> list[str]:
        # Without the space, a closing backslash or @name would take the Enter for itself.
        return [f"{text} "]

    def decision(self, outcome: Outcome) -> str:
        if not (outcome.allows or outcome.denies):
            return ""
        return json.dumps(self.answer(REFUSALS.get(outcome)))

    def answer(self, refusal: str | None) -> dict[str, Any]:
        decision = {"behavior": "deny", "message": refusal} if refusal else {"behavior": "allow"}
        return {"hookSpecificOutput": {"hookEventName": self.waiting_event, "decision": decision}}

    def box(self, screen: Screen) -> screens.Box | None:
        return screens.box(screen, self.box_sign, self.placeholder, ruled=self.ruled_box)

    @abstractmethod
    def is_busy(self, screen: Screen, box: screens.Box) -> bool: ...

    def read_prompt(self, screen: Screen) -> Prompt:
        if box := self.box(screen):
            return Prompt.BUSY if self.is_busy(screen, box) else Prompt.DRAFT if box.text else Prompt.IDLE
        words = self.dialog_rows(screen)
        asks = screens.menu(words) or any(_KEY_HINT.search(row) for row in words[-3:])
        return Prompt.DIALOG if asks else Prompt.UNKNOWN

    def draft(self, screen: Screen) -> str:
        return box.text if (box := self.box(screen)) else ""

    def dialog_rows(self, screen: Screen) -> list[str]:
        """A dialog begins at the last rule or frame that starts in the first column."""
        tops = [y for y, row in enumerate(screen.rows) if row.startswith(("───", "╭─"))]
        return screens.words_of(screen.rows[tops[-1] :]) if tops else super().dialog_rows(screen)

    def output_rows(self, screen: Screen) -> list[str]:
        return screen.rows[: box.top] if (box := self.box(screen)) else screen.rows

    def ending(self, screen: Screen) -> Report:
        rows = self.output_rows(screen)
        start = max((y for y, row in enumerate(rows) if self.box_sign.match(row)), default=0)
        signs = [y for y in range(start, len(rows)) if self.error_sign.match(rows[y])]
        if not signs:
            return Report(HookKind.ERROR, INTERRUPTED)
        block = "\n".join(rows[signs[-1] : signs[-1] + _ERROR_ROWS]).partition("\n\n")[0]
        return failure(" ".join(self.error_sign.sub("", block, 1).split()))

    def way_out_of_limit(self, screen: Screen) -> int | None:
        """Told by its heading, since a model writes the words and the choices of its own questions."""
        menu = self.menu(screen)
        if not (
            menu and self.limit_dialog and self.limit_dialog[0].match(self.dialog_rows(screen)[0].strip())
        ):
            return None
        return next(
            (n for n, label in enumerate(menu.choices) if self.limit_dialog[1].fullmatch(label)), None
        )


def failure(text: str, source: str = "") -> Report:
    return Report(HookKind.LIMIT if _LIMIT.search(text) else HookKind.ERROR, text, source)


def prompted(payload: Mapping[str, Any], text: str) -> Report:
    session = payload["session_id"]
    return Report(HookKind.PROMPT, text, session, f"{session}\n{payload.get('transcript_path') or ''}")


def to_run(command: str, reason: object) -> Report:
    permission = Permission(Act.COMMAND, command, str(reason or ""), sign=sign_of(command))
    return Report(HookKind.ASK, permission=permission)


def to_edit(paths: list[str], change: object) -> Report:
    permission = Permission(Act.EDIT, "\n".join(paths), str(change or ""), sign=Path(paths[0]).name)
    return Report(HookKind.ASK, permission=permission, paths=paths)


def to_use(tool: str, arguments: object, *, own: bool = False) -> Report:
    text = f"{tool} {json.dumps(arguments, ensure_ascii=False)}"
    permission = Permission(Act.OWN_TOOL if own else Act.OTHER, text, sign=tool.rpartition("__")[2])
    return Report(HookKind.ASK, permission=permission)


def held(report: Report, *, on_screen: bool) -> Report:
    """For a request whose hook waits. Some CLIs show their dialog meanwhile, and others only afterwards."""
    permission = report.permission and replace(report.permission, held=True, on_screen=on_screen)
    return replace(report, permission=permission)


def sign_of(command: str) -> str:
    """A dialog cuts a long command short."""
    return screens.squeezed(command)[:_SIGN_CHARACTERS]


def write_json(setting: Setting, name: str, content: object) -> str:
    setting.runner.write(setting.folder / name, json.dumps(content, indent=2))
    return str(setting.folder / name)
