"""Offers each Telegram message to OpenArms. Hermes skips it only when OpenArms says that it is committed."""

import json
import queue
import re
import threading
import time
from typing import Any

from .host import Host, log
from .relay import client

# The hook runs on the gateway's one thread, so every chat waits this long for a daemon that hangs.
PATIENCE_SECONDS = 3
# The end of that time is kept for the commit, so that OpenArms takes nothing that Hermes goes on to serve.
_COMMIT_SECONDS = 1
_REPLY_NOTE = re.compile(r"\n+\[Replied-to [^\n]*\]")


class Handover:
    def __init__(self, host: Host) -> None:
        self._host = host

    def dispatching(self, *, event: Any = None, **_: Any) -> dict[str, str] | None:
        try:
            if event.source.platform.value == "telegram" and _hand_over(_update_of(event)):
                return {"action": "skip", "reason": "OpenArms has taken it"}
        except Exception as error:
            log.warning("OpenArms: a message could not be handed over: %r", error)
        # None allows it too, and unlike the word it does not overrule another plugin's skip.
        return None if self._host.has_other_listeners("pre_gateway_dispatch") else {"action": "allow"}


def _update_of(event: Any) -> dict[str, Any]:
    """The message as Telegram sent it. The event's own text has lost mentions and gained notes."""
    message = json.loads(event.raw_message.to_json())
    kind = "edited_message" if "edit_date" in message else "message"
    update = {"update_id": event.platform_update_id or 0, kind: message}
    if "text" in message and (more := _merged_text(event, message["text"])):
        update["merged_text"] = more
    return update


def _merged_text(event: Any, first: str) -> str:
    """Texts that follow quickly are joined to the first, and nothing else of their messages is kept."""
    mention = rf"(?i)@{re.escape(event.raw_message.get_bot().username)}\b[,:\-]*\s*"
    _, found, more = str(event.text).partition(re.sub(mention, "", first).strip() or first)
    return _REPLY_NOTE.sub("", more).strip() if found else ""


def _hand_over(update: dict[str, Any]) -> bool:
    # The monotonic clock is shared by all processes.
    expires = time.monotonic() + PATIENCE_SECONDS - _COMMIT_SECONDS
    outcome: queue.SimpleQueue[bool] = queue.SimpleQueue()
    threading.Thread(target=lambda: outcome.put(_offer(update, expires)), daemon=True).start()
    try:
        return outcome.get(timeout=PATIENCE_SECONDS)
    except queue.Empty:
        log.warning("OpenArms did not reply in time, so Hermes serves this message.")
        return False


def _offer(update: dict[str, Any], expires: float) -> bool:
    params = {"update": update, "expires": expires}
    for patience in (0, expires - time.monotonic()):
        try:
            return client.call("update.hand_over", params, patience=patience)["taken"] is True
        except client.DaemonError as error:
            # Only a lost reply is worth a wait: the message may be committed, and a repeat is harmless.
            if isinstance(error.__cause__, FileNotFoundError | ConnectionRefusedError | None):
                break
    return False
