"""Gemini CLI."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from openarms.core.ask import Act, Permission
from openarms.core.events import HookKind
from openarms.errors import Problem
from openarms.home import Home, user_home
from openarms.relay import paths
from openarms.runner import Runner
from openarms.seats import screens, transcripts
from openarms.seats.providers import hooked
from openarms.seats.providers.base import Report, Setting, Start, images_in
from openarms.seats.providers.hooked import SERVER, Hooked
from openarms.seats.tmux import Screen

_INLINED = "\n--- Content from referenced files ---"
_TRUST = "trustedFolders.json"
_NO_TEXT = "[no response text]"
_STATUS = re.compile(r"\(esc to cancel, \d")
_HIDDEN = re.compile(r"[│ ]*\.\.\. .*\d+ .*hidden")
_POLICY = f'[[rule]]\nmcpName = "{SERVER}"\ntoolName = "*"\ndecision = "allow"\npriority = 200\n'
# Made beforehand, so that a seat's sessions are kept with the user's own.
_SHARED_FOLDERS = ("tmp", "history")


class Gemini(Hooked):
    name = "gemini"
    default_command = ("gemini",)
    # For 40 ms after it has dealt with a paste, Enter adds a line.
    default_submit_delay = 0.3
    process = re.compile(r"(\S*node( -\S+)* )?\S*\bgemini(\.js)?( |$)")
    approval_options = ("--approval-mode", "--yolo", "-y")
    # It searches for a file like any @name, even in a mail address.
    own_syntax = re.compile(r"@\S|\[Pasted Text: ")
    says_started = True
    events = ("SessionStart", "BeforeAgent", "AfterAgent", "Notification")
    units_per_second = 1000
    box_sign = re.compile(r" [>*] ")
    placeholder = re.compile(r"\s*(Type your message|Press '\w+' for \w+ mode)")
    error_sign = re.compile("✕ ")
    allow_choice = re.compile("Allow once")
    limit_dialog = re.compile("Usage limit reached"), re.compile("Stop")

    @classmethod
    def extension(cls, home: Home, variables: Mapping[str, str], *, adopted: bool) -> dict[str, str]:
        """The files of the extension that connects it. It withholds most of its environment from them."""
        server = {"command": str(home.bin / "openarms-mcp"), "env": dict(variables)}
        manifest = {"name": SERVER, "version": "1.0.0", "mcpServers": {SERVER: server}}
        hooks = {"hooks": cls.hooks(home, 0, adopted=adopted)}
        return {"gemini-extension.json": json.dumps(manifest), "hooks/hooks.json": json.dumps(hooks)}

    def start(self, setting: Setting) -> Start:
        """No option names a settings file, so the seat gets a home of links to the user's, and our own."""
        runner, environment, mirror = setting.runner, setting.environment, setting.folder / "gemini/.gemini"
        theirs = Path(environment.get("GEMINI_CLI_HOME") or user_home(environment), ".gemini")
        for name in _SHARED_FOLDERS:
            runner.make_folder(theirs / name)
        runner.link_entries(theirs, mirror, but=("extensions", "policies", _TRUST))
        _trust_own_folders(setting, theirs / _TRUST, mirror / _TRUST)
        for name in ("extensions", "policies"):
            runner.link_entries(theirs / name, mirror / name, but=(SERVER, f"{SERVER}.toml"))
        files = self.extension(setting.home, {paths.SEAT_KEY: environment[paths.SEAT_KEY]}, adopted=False)
        for name, content in (files | {"GEMINI.md": setting.instructions}).items():
            runner.write(mirror / "extensions" / SERVER / name, content)
        runner.write(mirror / "policies" / f"{SERVER}.toml", _POLICY)
        options = [f"--include-directories={folder}" for folder in setting.home.readable(setting.folder)]
        if self.must_ask:
            options.append("--approval-mode=default")
        if session := self.resumed(setting):
            options.append(f"--resume={session}")
        return Start(options, {"GEMINI_CLI_HOME": str(mirror.parent)})

    def pastes(self, text: str, files: Sequence[str]) -> list[str]:
        # It passes over an image that is named this way, and opens it by its path instead.
        texts = (file for file in files if file not in images_in(files))
        mentions = ["@" + re.sub(r"([^\w/.-])", r"\\\1", file) for file in texts]
        return super().pastes("\n".join([text, *mentions]), ())

    def read_event(self, payload: Mapping[str, Any], name: str, runner: Runner) -> Report | None:
        if name == "SessionStart":
            return Report(HookKind.STARTED)
        if name == "BeforeAgent":
            return hooked.prompted(payload, payload["prompt"].partition(_INLINED)[0])
        if name == "AfterAgent":
            return replace(_ending(payload, runner), source=payload["session_id"])
        given = payload.get("details") or {}
        if payload.get("notification_type") != "ToolPermission":
            return None
        if given["type"] == "exec":
            return hooked.to_run(given["command"], "")
        if given["type"] == "edit":
            return hooked.to_edit([given["filePath"]], given.get("fileDiff"))
        if given["type"] == "mcp" and given["serverName"] == SERVER:
            return hooked.to_use(given["toolName"], {}, own=True)
        # The event does not hold the arguments, so the owner has to see the screen.
        return None

    def settling_seconds(self, screen: Screen) -> float:
        # It resumes a conversation just after its hook, and a turn that overtakes that is not in it.
        return 0.7

    def may_be_asking(self, screen: Screen, permission: Permission) -> bool:
        """It reports parallel calls all at once and in any order, so a command has to match in full."""
        words = self.dialog_rows(screen)
        if permission.act is not Act.COMMAND:
            tool = next((row for row in words[:2] if row.startswith("? ")), "")
            named = re.search(rf"(?<![\w.-]){re.escape(permission.sign)}(?![\w.-])", tool)
            return named is not None and not tool.startswith("? Shell")
        inner = [y for y, row in enumerate(screen.rows) if row.startswith(("│ ╭─", "│ ╰─"))]
        top = max((y for y, row in enumerate(screen.rows) if row.startswith("╭─")), default=-1)
        edges, command = [y for y in inner if y > top], screens.squeezed(permission.text)
        if not any(row.startswith("Allow execution of") for row in words[-8:]) or not edges:
            return False
        rows = screen.rows[edges[0] + 1 if edges[1:] else 0 : edges[-1]]
        # The start of a tall command is left out, or has scrolled off the screen.
        hidden = bool(rows and _HIDDEN.match(rows[0]))
        shown = screens.squeezed("".join(rows[hidden:]))
        is_cut = (hidden or not edges[1:]) and 0 < len(shown) < len(command)
        return command.endswith(shown) if is_cut else screens.squeezed("".join(rows)) == command

    def is_busy(self, screen: Screen, box: screens.Box) -> bool:
        return "Working" in screen.title[:12] or any(map(_STATUS.search, screen.rows[box.top - 6 : box.top]))

    def dialog_rows(self, screen: Screen) -> list[str]:
        tops = [y for y, row in enumerate(screen.rows) if row[:3].lstrip().startswith("╭─")]
        return screens.words_of(screen.rows[tops[-1] :]) if tops else super().dialog_rows(screen)


def _trust_own_folders(setting: Setting, theirs: Path, seats: Path) -> None:
    """Or it would ask about them at each launch. What the owner has answered in this seat is kept."""
    trust: dict[str, str] = {}
    for file in (seats, theirs):
        try:
            trust |= json.loads(setting.runner.read(file) or "{}")
        except (ValueError, TypeError) as error:
            raise Problem(f"{file} is not a plain JSON object ({error})") from None
    ours = {str(folder): "TRUST_FOLDER" for folder in setting.home.readable(setting.folder)}
    setting.runner.write(seats, json.dumps(trust | ours))


def _ending(payload: Mapping[str, Any], runner: Runner) -> Report:
    """From the transcript. The hook fires after a model error too, and repeats parts of a streamed answer."""

    def in_this_turn(entry: Mapping[str, Any]) -> bool:
        return entry.get("type") != "user" or entry["timestamp"] <= payload["timestamp"]

    entries = takewhile(in_this_turn, transcripts.tail(runner, payload.get("transcript_path") or ""))
    said = [entry for entry in entries if entry.get("type") in ("user", "gemini", "error")]
    if said and said[-1]["type"] == "error":
        return hooked.failure(str(said[-1]["content"]))
    text = payload["prompt_response"]
    if said and isinstance(content := said[-1]["content"], str):
        text = content if said[-1]["type"] == "gemini" else ""
    return Report(HookKind.ANSWER, "" if text == _NO_TEXT else text)
