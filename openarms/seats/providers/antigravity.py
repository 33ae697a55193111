"""Antigravity CLI (agy). Its hooks and tools come with the plugin in bridges/antigravity."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from openarms.core.events import HookKind
from openarms.runner import Runner
from openarms.seats import screens, transcripts
from openarms.seats.providers import antigravity_plugin, hooked
from openarms.seats.providers.base import Report, Setting, Start, line_clearing_keys
from openarms.seats.providers.hooked import SERVER, Hooked
from openarms.seats.tmux import Screen

_REQUEST = re.compile(r"<USER_REQUEST>\n?(.*?)\n?</USER_REQUEST>", re.DOTALL)
_SPINNER = re.compile("\\s*[\u2801-\u28ff] ")


class Antigravity(Hooked):
    name = "antigravity"
    default_command = ("agy",)
    default_submit_delay = 0.5
    process = re.compile(r"(\S*python\S* )?\S*\bagy( |$)")
    approval_options = ("--dangerously-skip-permissions",)
    own_syntax = re.compile(r"(?<![\w\\])@\S")
    box_sign = re.compile("> ")
    ruled_box = True
    error_sign = re.compile("⚠ ")
    allow_choice = re.compile(r"Yes(, (?!and\b).*)?")

    def start(self, setting: Setting) -> Start:
        antigravity_plugin.install(
            setting.runner, setting.home, setting.environment, setting.approval_seconds
        )
        folders = setting.home.readable(setting.folder)
        # It reads AGENTS.md in each of its folders, and has no other way to be given instructions.
        setting.runner.write(folders[0] / "AGENTS.md", setting.instructions)
        options = [word for folder in folders for word in ("--add-dir", str(folder))]
        settings = {"permissions": {"allow": [f"mcp({SERVER}_{SERVER}/*)"]}}
        if "--settings" not in self.command:
            options += ["--settings", hooked.write_json(setting, "settings.json", settings)]
        return Start([*options, *(["--conversation", session] if (session := self.resumed(setting)) else [])])

    def read_event(self, payload: Mapping[str, Any], name: str, runner: Runner) -> Report | None:
        session = payload["conversationId"]
        if name == "PreToolUse":
            request = _request(payload["toolCall"]["name"], payload["toolCall"]["args"])
            return hooked.held(request, on_screen=False) if self.must_ask else None
        if name == "Stop" and payload.get("error"):
            return hooked.failure(str(payload["error"]), session)
        if name == "PreInvocation" and payload.get("invocationNum"):
            return None
        # The file that the hook names may have its long fields cut short.
        file = Path(payload["transcriptPath"]).with_name("transcript_full.jsonl")
        asked, answer = _exchange(runner, file, _typed(payload.get("lastUserInput") or ""))
        if name == "PreInvocation":
            return Report(HookKind.PROMPT, asked, session, session)
        return Report(HookKind.ANSWER, payload.get("finalModelOutput") or answer, session)

    def briefing(self, instructions: str) -> str:
        return json.dumps({"injectSteps": [{"ephemeralMessage": instructions}]})

    def answer(self, refusal: str | None) -> dict[str, Any]:
        # Its `allow` only leaves the call to the usual policy.
        return {"decision": "deny", "reason": refusal} if refusal else {"decision": "auto_approve"}

    def is_busy(self, screen: Screen, box: screens.Box) -> bool:
        above = [row for row in screen.rows[: box.top - 1] if row.strip()][-2:]
        return any(map(_SPINNER.match, above)) or any("esc to cancel" in r for r in screen.rows[box.end :])

    def clearing_keys(self, draft: str) -> str:
        return line_clearing_keys(draft)


def _request(tool: str, given: Mapping[str, Any]) -> Report:
    """Its hook comes before its own policy, so OpenArms is asked about every command and edit."""
    if tool == "run_command":
        return hooked.to_run(given["CommandLine"], given.get("Cwd") and f"In {given['Cwd']}")
    if path := given.get("Path") or given.get("TargetFile"):
        change = given.get("Content") or given.get("CodeContent") or given.get("Replacement")
        return hooked.to_edit([path], change)
    return hooked.to_use(tool, given)


def _typed(content: str) -> str:
    return found[1] if (found := _REQUEST.search(content)) else content


def _exchange(runner: Runner, file: Path, typed: str) -> tuple[str, str]:
    """What was typed last, and its answer. If the hook says which input it means, later ones are left."""
    exchanges = [["", ""]]
    for step in transcripts.tail(runner, file):
        if step.get("type") == "USER_INPUT":
            exchanges.append([_typed(step.get("content") or ""), ""])
        elif (step.get("source"), step.get("type")) == ("MODEL", "PLANNER_RESPONSE"):
            exchanges[-1][1] = "" if step.get("tool_calls") else step.get("content") or ""
    meant = [exchange for exchange in exchanges if typed and exchange[0].strip() == typed.strip()]
    asked, answer = (meant or exchanges)[-1]
    return typed or asked, answer
