"""Whether this Hermes is a seat. A pane may be adopted at any time, so each turn asks, and nothing polls."""

import json
import math
import os
import sys
from collections.abc import Callable
from typing import Any

from .host import Host
from .relay import client, hook, paths

_SEATED_PROCESS = "OPENARMS_HERMES_PID"
_ADOPTED_KEY = "pane"
_DEFAULT_APPROVAL_SECONDS = 8 * 3600


def is_inherited() -> bool:
    """A Hermes that the agent itself starts can find the seat's key, and must not speak for the seat."""
    return os.environ.get(_SEATED_PROCESS) not in (None, str(os.getpid()))


class Seat:
    def __init__(self, host: Host) -> None:
        self._host = host
        key = paths.seat_key()
        self.launched = bool(key) and not key.startswith(_ADOPTED_KEY)
        self.taken = False
        # What to add to each turn.
        self.context: list[str] = []
        self._described_for = ""
        self._greeted = False

    @property
    def approval_seconds(self) -> float:
        """How long to wait for a person, or 0 where Hermes keeps its own policy."""
        # A command that clears its environment has lost the seat's choice, so the safe one is made.
        lost = self.launched and paths.SEAT_KEY not in os.environ and "--yolo" not in sys.argv
        return float(os.environ.get(paths.APPROVAL_SECONDS) or (_DEFAULT_APPROVAL_SECONDS if lost else 0))

    def greet(self) -> None:
        # The prompt comes up later than this, so the daemon also reads the screen before it types.
        if self.take():
            hook.report("ready")
        self._greeted = True

    def take(self) -> bool:
        key = paths.seat_key()
        self.taken = bool(key) and (key == self._described_for or self._describe(key))
        if self.taken:
            os.environ[_SEATED_PROCESS] = str(os.getpid())
            self._host.report_warnings()
        return self.taken

    def _describe(self, key: str) -> bool:
        try:
            # A person's own Hermes is not kept waiting for a daemon that may never come back.
            seat = client.describe_seat(patience=math.inf if self.launched else 0)
        except client.DaemonError as error:
            # Reports count while the daemon is away, and the next turn asks again. A refusal is a no.
            return isinstance(error.__cause__, OSError)
        self._described_for = key
        for tool in seat["tools"]:
            schema = {"name": tool["name"], "description": tool["description"]}
            self._host.add_tool(schema | {"parameters": tool["inputSchema"]}, _handler(tool["name"]))
        if self._greeted:
            self._host.reload_tools()
        # With the launch's environment came a system prompt that holds them.
        self.context = [] if paths.SEAT_KEY in os.environ else [seat["instructions"]]
        return True


def _handler(name: str) -> Callable[..., str]:
    def handle(arguments: dict[str, Any], **_: Any) -> str:
        text, refused = client.call_tool(name, arguments)
        return json.dumps({"error" if refused else "result": text}, ensure_ascii=False)

    return handle
