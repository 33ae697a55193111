"""The OpenArms plugin for Hermes: reports each turn, and offers the seat's tools as native ones.

It runs in Hermes's own environment, so it uses only the standard library and the copy of relay/ that
is installed beside it.
"""

import json
import math
import os
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from .approvals import ManualMode, Panels
from .host import Host
from .relay import client, hook, paths

# A Hermes that the agent itself starts inherits the seat's key, and must not speak for the seat.
_SEATED_PROCESS = "OPENARMS_HERMES_PID"
# Hermes's names for the errors that mean a quota has run out.
_LIMITS = ("rate_limit", "upstream_rate_limit", "billing")
# The daemon looks for a reset time only near the start of a report.
_LIMIT_CHARACTERS = 1500
# Hermes joins an unanswered message to the next one, where it reads like part of the new request.
_AFTER_INTERRUPT = "The turn before this one was stopped. Do not go on with it, unless this turn asks you to."


def _remember(facts: dict[str, Any]) -> None:
    """Note the session that a later launch has to resume. Compression may give it a new id in any turn."""
    if (conversation := os.environ.get(paths.CONVERSATION)) and facts.get("session_id"):
        file = Path(paths.conversation(paths.home(), conversation))
        file.parent.mkdir(exist_ok=True)
        file.with_suffix(".part").write_text(facts["session_id"])
        file.with_suffix(".part").replace(file)


def _has_session(session: str) -> bool:
    database = Path(__file__).parents[2] / "state.db"
    if not database.exists():
        return False
    try:
        with closing(sqlite3.connect(database)) as connection:
            return bool(connection.execute("SELECT 1 FROM sessions WHERE id = ?", (session,)).fetchone())
    except sqlite3.Error:
        return True  # A conversation is not given up on a doubt.


def _start_afresh_if_session_is_gone() -> None:
    """Told to resume a session that it does not have, Hermes shows its prompt and then drops every turn."""
    *command, last = sys.orig_argv
    option, _, session = last.partition("=")
    if os.environ.get(paths.CONVERSATION) and option == "--resume" and not _has_session(session):
        os.execv(sys.executable, command)


def _limit_text(message: str) -> str:
    # The hook is given no headers, but it is called while the request's exception is being handled.
    headers = getattr(getattr(sys.exception(), "response", None), "headers", None) or {}
    wait = headers.get("retry-after")
    return message[:_LIMIT_CHARACTERS] + (f" (Retry-After: {wait})" if wait else "")


def _in_foreground(facts: dict[str, Any]) -> bool:
    """Subagents, memory reviews and /background fire the same hooks.

    The session's id is no guide, since compression may change it before the turn starts.
    """
    return facts.get("platform") == "cli" and not threading.current_thread().name.startswith("bg-")


class _Turns:
    """Gives each foreground turn one `prompt` report and exactly one ending."""

    def __init__(self, instructions: str) -> None:
        # A Hermes that OpenArms launched has them in its system prompt. An adopted one gets them each turn.
        self._context = [] if os.environ.get(paths.SEAT_KEY) else [instructions]
        self._interrupted = False
        self._lock = threading.Lock()
        self._open: str | None = None
        self._failure = ("error", "")

    def started(self, *, turn_id: str, user_message: object, **facts: Any) -> dict[str, str] | None:
        if not _in_foreground(facts):
            return None
        self._end(self._open, *self._failure)
        _remember(facts)
        with self._lock:
            self._open, self._failure = turn_id, ("error", "")
            hook.report("prompt", str(user_message).encode(errors="replace"))
        threading.Thread(
            target=self._outlive, args=(threading.current_thread(), turn_id), daemon=True
        ).start()
        # At the pane, a person interrupts by typing, and may only mean to add something.
        stopped = self._interrupted and str(user_message).startswith("[OpenArms")
        self._interrupted = False
        context = [*self._context, *([_AFTER_INTERRUPT] if stopped else [])]
        return {"context": "\n\n".join(context)} if context else None

    def answered(self, *, turn_id: str, assistant_response: str, **facts: Any) -> None:
        if turn_id == self._open:
            _remember(facts)
        self._end(turn_id, "answer", assistant_response)

    def request_failed(self, *, turn_id: str, error: dict[str, str], **facts: Any) -> None:
        # Not yet the end: Hermes may retry, compress the conversation or turn to another model.
        if turn_id != self._open:
            return
        if facts.get("reason") in _LIMITS:
            self._failure = ("limit", _limit_text(str(error.get("message"))))
        else:
            self._failure = ("error", f"Its model failed: {error.get('message')}")

    def request_succeeded(self, *, turn_id: str, **_: Any) -> None:
        # An error that a retry got past is not why the turn ends.
        if turn_id == self._open:
            self._failure = ("error", "")

    def ended(self, *, turn_id: str = "", interrupted: bool = False, **_: Any) -> None:
        if turn_id == self._open:
            self._interrupted = interrupted
        self._end(turn_id, *(("error", "The turn was interrupted.") if interrupted else self._failure))

    def _outlive(self, turn_thread: threading.Thread, turn_id: str) -> None:
        # After a model error Hermes fires no closing hook, but the thread that ran the turn ends.
        turn_thread.join()
        self._end(turn_id, *self._failure)

    def _end(self, turn_id: str | None, kind: str, text: str) -> None:
        with self._lock:
            if turn_id and turn_id == self._open:
                hook.report(kind, text.encode(errors="replace"))
                self._open = None


def _handler(name: str) -> Callable[..., str]:
    def handle(arguments: dict[str, Any], **_: Any) -> str:
        text, refused = client.call_tool(name, arguments)
        return json.dumps({"error" if refused else "result": text}, ensure_ascii=False)

    return handle


def register(ctx: Any) -> None:
    pid = str(os.getpid())
    if not paths.seat_key() or os.environ.setdefault(_SEATED_PROCESS, pid) != pid:
        return
    _start_afresh_if_session_is_gone()
    host, panels = Host(ctx), Panels()
    if seconds := os.environ.get(paths.APPROVAL_SECONDS):
        ManualMode(host, float(seconds)).impose()
    host.listen(pre_approval_request=panels.opened, post_approval_response=panels.closed)
    # Hermes loads a plugin only once, so this outwaits a daemon that is down.
    seat = client.describe_seat(patience=math.inf)
    for tool in seat["tools"]:
        schema = {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
        ctx.register_tool(tool["name"], "openarms", schema, _handler(tool["name"]))
    turns = _Turns(seat["instructions"])
    host.listen(pre_llm_call=turns.started)
    host.listen(post_llm_call=turns.answered)
    host.listen(post_api_request=turns.request_succeeded)
    host.listen(api_request_error=turns.request_failed)
    host.listen(on_session_end=turns.ended)
    # The prompt comes up later than this, so the daemon also reads the screen before it types.
    hook.report("ready")
