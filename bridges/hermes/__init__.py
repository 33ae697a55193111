"""The OpenArms plugin for Hermes: reports each turn, and offers the seat's tools as native ones.

It runs in Hermes's own environment, so it uses only the standard library and the copy of relay/ that
is installed beside it.
"""

import json
import math
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from openarms.relay import client, hook, paths
else:
    from .relay import client, hook, paths

# A Hermes that the agent itself starts inherits the seat's key, and must not speak for the seat.
_SEATED_PROCESS = "OPENARMS_HERMES_PID"


def _in_foreground(facts: dict[str, Any]) -> bool:
    """Subagents, memory reviews and /background fire the same hooks.

    The session's id is no guide, since compression may change it before the turn starts.
    """
    return facts.get("platform") == "cli" and not threading.current_thread().name.startswith("bg-")


class _Turns:
    """Gives each foreground turn one `prompt` report and exactly one ending."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: str | None = None
        self._error = ""

    def started(self, *, turn_id: str, user_message: object, **facts: Any) -> None:
        if not _in_foreground(facts):
            return
        self._end(self._open, "error", self._error)
        with self._lock:
            self._open, self._error = turn_id, ""
            hook.report("prompt", str(user_message).encode(errors="replace"))
        threading.Thread(
            target=self._outlive, args=(threading.current_thread(), turn_id), daemon=True
        ).start()

    def answered(self, *, turn_id: str, assistant_response: str, **_: Any) -> None:
        self._end(turn_id, "answer", assistant_response)

    def request_failed(self, *, turn_id: str, error: dict[str, str], **_: Any) -> None:
        # Not yet the end: Hermes may retry, compress the conversation or turn to another model.
        if turn_id == self._open:
            self._error = f"Its model failed: {error.get('message')}"

    def ended(self, *, turn_id: str = "", interrupted: bool = False, **_: Any) -> None:
        self._end(turn_id, "error", "The turn was interrupted." if interrupted else self._error)

    def _outlive(self, turn_thread: threading.Thread, turn_id: str) -> None:
        # After a model error Hermes fires no closing hook, but the thread that ran the turn ends.
        turn_thread.join()
        self._end(turn_id, "error", self._error)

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
    if not os.environ.get(paths.SEAT_KEY) or os.environ.setdefault(_SEATED_PROCESS, pid) != pid:
        return
    # Hermes loads a plugin only once, so this outwaits a daemon that is down.
    for tool in client.describe_seat(patience=math.inf)["tools"]:
        schema = {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
        ctx.register_tool(tool["name"], "openarms", schema, _handler(tool["name"]))
    turns = _Turns()
    ctx.register_hook("pre_llm_call", turns.started)
    ctx.register_hook("post_llm_call", turns.answered)
    ctx.register_hook("api_request_error", turns.request_failed)
    ctx.register_hook("on_session_end", turns.ended)
    # The prompt comes up later than this, so the daemon also reads the screen before it types.
    hook.report("ready")
