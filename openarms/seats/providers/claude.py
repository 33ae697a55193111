"""Claude Code."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from openarms.core.events import HookKind
from openarms.runner import Runner
from openarms.seats import screens
from openarms.seats.providers import hooked
from openarms.seats.providers.base import Report, Setting, Start
from openarms.seats.providers.hooked import SERVER, Hooked
from openarms.seats.tmux import Screen

_SPINNER = re.compile(r"[·✢✳✶✻✽*] \S[^·]*…")
_PASTE_TAG = re.compile(r"</?pasted_content\b[^>\n]*>\n?")
# These ask the person something, for which its own dialog has the choices.
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
_EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")


class Claude(Hooked):
    name = "claude"
    default_command = ("claude",)
    process = re.compile(r"(\S*node )?\S*\bclaude(\.exe|-code/cli\.js)?( |$)")
    approval_options = ("--permission-mode", "--dangerously-skip-permissions")
    # It reads the file behind an @name, and turns tabs into spaces.
    own_syntax = re.compile(r"(?<![\w\\])@\S|\t|\[Pasted text #|\[Image #")
    events = ("UserPromptSubmit", "Stop", "StopFailure", "PermissionRequest")
    waiting_event = "PermissionRequest"
    box_sign = re.compile(r"❯\s")  # noqa: RUF001
    placeholder = re.compile(r'Try "|Press up to edit')
    ruled_box = True
    error_sign = re.compile(r"(\S|\s+⎿)\s+(?=API Error)")
    allow_choice = re.compile("Yes")
    limit_dialog = re.compile(r"What do you want to do\?"), re.compile(r"Stop and wait for .*")

    def start(self, setting: Setting) -> Start:
        home = setting.home
        settings = {
            "hooks": self.hooks(home, setting.approval_seconds),
            "disableAllHooks": False,
            # A suggestion would sit in the input box.
            "promptSuggestionEnabled": False,
            "permissions": {
                "allow": [f"mcp__{SERVER}", *(f"Read(/{f}/**)" for f in home.readable(setting.folder))]
            },
        }
        server = {"command": str(home.bin / "openarms-mcp"), "alwaysLoad": True}
        options = ["--mcp-config", hooked.write_json(setting, "mcp.json", {"mcpServers": {SERVER: server}})]
        options += ["--settings", hooked.write_json(setting, "settings.json", settings)]
        options += ["--append-system-prompt", setting.instructions]
        if self.must_ask:
            # Its own default lets a model approve.
            options += ["--permission-mode", "default"]
        return Start([*options, *(["--resume", session] if (session := self.resumed(setting)) else [])])

    def pastes(self, text: str, files: Sequence[str]) -> list[str]:
        mentions = [f'@"{file}"' for file in files if '"' not in file]
        return super().pastes("\n".join([text, *mentions]), ())

    def read_event(self, payload: Mapping[str, Any], name: str, runner: Runner) -> Report | None:
        session, said = payload["session_id"], payload.get("last_assistant_message") or ""
        if name == "UserPromptSubmit":
            text = payload["prompt"]
            return hooked.prompted(payload, "" if text.startswith("<task-") else _PASTE_TAG.sub("", text))
        if name == "Stop":
            return Report(HookKind.ANSWER, said, session)
        if name == "StopFailure":
            limit = payload.get("error") in ("rate_limit", "billing_error")
            return Report(HookKind.LIMIT if limit else HookKind.ERROR, said or str(payload["error"]), session)
        if payload["tool_name"] in _QUESTIONS:
            return None
        request = _request(payload["tool_name"], payload["tool_input"])
        # A subagent's dialog comes up only once the hook has given no decision.
        return hooked.held(request, on_screen=not payload.get("agent_id"))

    def is_busy(self, screen: Screen, box: screens.Box) -> bool:
        last = next((row for row in reversed(screen.rows[: box.top - 1]) if row[:1].strip()), "")
        return bool(_SPINNER.match(last)) or any("esc to interrupt" in row for row in screen.rows[box.end :])

    def can_save(self, draft: str) -> bool:
        # What Ctrl+C clears goes into its history.
        return True


def _request(tool: str, given: Mapping[str, Any]) -> Report:
    if tool == "Bash":
        return hooked.to_run(given["command"], given.get("description"))
    if tool in _EDITS:
        change = given.get("content") or given.get("new_string") or given.get("new_source")
        return hooked.to_edit([given.get("file_path") or given["notebook_path"]], change)
    own = tool.startswith((f"mcp__{SERVER}__", f"mcp__plugin_{SERVER}_{SERVER}__"))
    return hooked.to_use(tool, given, own=own)
