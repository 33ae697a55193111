"""Reports a seat's own turns. What Hermes runs out of sight is never reported."""

import sys
import threading
from typing import Any

from . import sessions, texts
from .relay import hook
from .seat import Seat

# Hermes's names for the errors that mean a quota has run out.
_LIMITS = ("rate_limit", "upstream_rate_limit", "billing")
# The daemon looks for a reset time only near the start of a report.
_LIMIT_CHARACTERS = 1500
# Hermes puts this in place of an answer that the model did not give.
_NO_REPLY = "⚠️ No reply: "
# Hermes joins an unanswered message to the next one, where it reads like part of the new request.
_AFTER_INTERRUPT = "The turn before this one was stopped. Do not go on with it, unless this turn asks you to."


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


class Turns:
    """Gives each foreground turn one `prompt` report and exactly one ending."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._prompt = ""
        self._interrupted = False
        self._lock = threading.Lock()
        self._open: str | None = None
        self._failure = ("error", "")

    def started(self, *, turn_id: str, user_message: object, **facts: Any) -> dict[str, str] | None:
        if not _in_foreground(facts) or not self._seat.take():
            return None
        self._end(self._open, *self._failure)
        sessions.remember(facts.get("session_id"))
        with self._lock:
            self._open, self._failure = turn_id, ("error", "")
            self._prompt = texts.typed(user_message)
            hook.report("prompt", self._prompt.encode(errors="replace"))
        threading.Thread(
            target=self._outlive, args=(threading.current_thread(), turn_id), daemon=True
        ).start()
        # At the pane, a person interrupts by typing, and may only mean to add something.
        stopped = self._interrupted and self._prompt.startswith("[OpenArms")
        self._interrupted = False
        context = [*self._seat.context, *([_AFTER_INTERRUPT] if stopped else [])]
        return {"context": "\n\n".join(context)} if context else None

    def answering(self, *, response_text: str, **facts: Any) -> str | None:
        if not (self._open and _in_foreground(facts)):
            return None
        # Hermes takes the first plugin's text, so an unchanged one would shut out the others.
        answer = texts.without_labels(response_text, self._prompt)
        return answer if answer != response_text else None

    def answered(self, *, turn_id: str, assistant_response: str, **facts: Any) -> None:
        if turn_id == self._open:
            sessions.remember(facts.get("session_id"))
        # Another plugin may have had its way with the text, in place of ours.
        kind = "error" if assistant_response.startswith(_NO_REPLY) else "answer"
        self._end(turn_id, kind, texts.without_labels(assistant_response, self._prompt))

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
