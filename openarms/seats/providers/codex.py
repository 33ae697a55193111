"""Codex CLI."""

import hashlib
import json
import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from openarms.core.events import HookKind
from openarms.errors import Problem
from openarms.home import user_home
from openarms.relay import paths
from openarms.runner import Runner
from openarms.seats import screens
from openarms.seats.providers import hooked
from openarms.seats.providers.base import Report, Setting, Start, images_in
from openarms.seats.providers.hooked import SERVER, Hooked
from openarms.seats.tmux import Screen

_STATUS = re.compile(r"\S .*\(\d[\dhms ]* • \S+ to interrupt\)")
_TITLE_SPINNER = re.compile("[\u2801-\u28ff] ")
_PATCHED = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\s*$", re.MULTILINE)
# It withholds the rest of its environment from an MCP server.
MCP_VARIABLES = [paths.SEAT_KEY, "TMUX", "TMUX_PANE"]
_SESSION_FLAGS = "/<session-flags>/config.toml"


class Codex(Hooked):
    name = "codex"
    default_command = ("codex",)
    process = re.compile(r"(\S*node )?\S*\bcodex(\.js)?( |$)")
    # Its shared server gives every session's hooks the environment of the pane that first started it.
    adoption_option = "--no-daemon"
    approval_options = (
        *("-a", "--ask-for-approval", "-s", "--sandbox", "--approve-for-me", "--full-auto"),
        *("--dangerously-bypass-approvals-and-sandbox", "--yolo"),
    )
    events = ("UserPromptSubmit", "Stop", "PermissionRequest")
    waiting_event = "PermissionRequest"
    box_sign = re.compile("› ")  # noqa: RUF001
    error_sign = re.compile("■ (?!Conversation interrupted)")
    allow_choice = re.compile(r"Yes, proceed.*")

    def start(self, setting: Setting) -> Start:
        hooks = self.hooks(setting.home, setting.approval_seconds)
        server = {
            "command": str(setting.home.bin / "openarms-mcp"),
            "env_vars": MCP_VARIABLES,
            "default_tools_approval_mode": "approve",
            "required": True,
        }
        values: dict[str, object] = {f"hooks.{event}": groups for event, groups in hooks.items()}
        values["hooks.state"] = dict(trust(_SESSION_FLAGS, e, 0, groups[0]) for e, groups in hooks.items())
        values |= {f"mcp_servers.{SERVER}": server, "developer_instructions": _instructions(setting)}
        options = [] if self.adoption_option in self.command else [self.adoption_option]
        if self.must_ask:
            values["approvals_reviewer"] = "user"
            # In a sandbox that may write, no hook would see what is edited or deleted.
            options += ["--ask-for-approval", "on-request", "--sandbox", "read-only"]
        options += [word for key, value in values.items() for word in ("-c", f"{key}={_toml(value)}")]
        return Start([*options, *(["resume", session] if (session := self.resumed(setting)) else [])])

    def pastes(self, text: str, files: Sequence[str]) -> list[str]:
        # A paste of nothing but an image's path attaches it.
        return [*map(shlex.quote, images_in(files)), *super().pastes(text, ())]

    def read_event(self, payload: Mapping[str, Any], name: str, runner: Runner) -> Report | None:
        if name == "UserPromptSubmit":
            return None if payload.get("agent_id") else hooked.prompted(payload, payload["prompt"])
        if name == "Stop":
            return Report(HookKind.ANSWER, payload.get("last_assistant_message") or "", payload["session_id"])
        request = _request(payload["tool_name"], payload["tool_input"], payload["cwd"])
        return hooked.held(request, on_screen=False)

    def box(self, screen: Screen) -> screens.Box | None:
        # The chosen row of a menu begins with the same sign, but the cursor is hidden there.
        return super().box(screen) if screen.pane.cursor_shown else None

    def settling_seconds(self, screen: Screen) -> float:
        """While it loads, it shows a box with a bare footer, which a trust dialog may yet replace."""
        box = self.box(screen)
        footer = screens.words_of(screen.rows[box.end :]) if box else []
        return 10 if [row.strip() for row in footer] in ([], ["? for shortcuts"]) else 0.2

    def is_busy(self, screen: Screen, box: screens.Box) -> bool:
        # The status row goes while an answer streams, and the title can be configured away.
        rows = [row for row in screen.rows[: box.top] if row[:1].strip() and not screens.is_rule(row)]
        hinted = any(re.search("esc( twice)? to interrupt", row) for row in screen.rows[box.end :])
        return bool(hinted or _TITLE_SPINNER.match(screen.title) or any(map(_STATUS.match, rows[-2:])))

    def dialog_rows(self, screen: Screen) -> list[str]:
        """A dialog has no frame. It is all that is indented after the last entry of the conversation."""
        rows = screen.rows
        entries = (y + 1 for y, row in enumerate(rows) if row[:1].strip() and not re.match(r". \d\. ", row))
        return screens.words_of(rows[max(entries, default=0) :]) or super().dialog_rows(screen)

    def can_save(self, draft: str) -> bool:
        # What Ctrl+C clears goes into its history.
        return True


def _instructions(setting: Setting) -> str:
    """After the user's own, whose place the option takes."""
    environment = setting.environment
    home = environment.get("CODEX_HOME") or Path(user_home(environment), ".codex")
    try:
        theirs = tomllib.loads(setting.runner.read(Path(home, "config.toml")) or "")
    except ValueError as error:
        raise Problem(f"{home}/config.toml is not valid TOML ({error})") from None
    return f"{theirs.get('developer_instructions', '')}\n\n{setting.instructions}".lstrip()


def _request(tool: str, given: Mapping[str, Any], cwd: str) -> Report:
    if tool == "Bash":
        return hooked.to_run(given["command"], given.get("description"))
    if tool == "apply_patch" and (names := _PATCHED.findall(given["command"])):
        return hooked.to_edit([os.path.join(cwd, name) for name in names], given["command"])
    return hooked.to_use(tool, given, own=tool.startswith(f"mcp__{SERVER}__"))


def trust(file: str, event: str, index: int, group: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """The entry in `hooks.state` by which one hook of ours needs no review. The user's own still do."""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    identity = {"event_name": name, "hooks": [{"async": False} | hook for hook in group["hooks"]]}
    compact = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"{file}:{name}:{index}:0", {
        "trusted_hash": f"sha256:{hashlib.sha256(compact.encode()).hexdigest()}"
    }


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
