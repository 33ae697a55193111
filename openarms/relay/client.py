"""Calls the daemon on its Unix socket: one JSON frame a line, each way."""

import json
import os
import socket
import time
from typing import Any

from . import paths

MAX_FRAME_BYTES = 4 << 20
# Long enough for a daemon to be restarted, short enough for the agent CLIs' own tool timeouts.
PATIENCE_SECONDS = 25


class DaemonError(Exception):
    """The daemon is away, or turned the request down. The text says which."""


def call(method: str, params: dict[str, Any] | None = None, *, home: str = "", patience: float = 0) -> Any:
    """The reply's payload. A request that finds no daemon is repeated for `patience` seconds."""
    home = home or paths.home()
    request = {"type": "req", "id": "1", "method": method, "params": params or {}}
    frame = json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n"
    if len(frame) > MAX_FRAME_BYTES:
        raise DaemonError("That request is over 4 MiB. Put long material in a file and give its path.")
    deadline = time.monotonic() + patience
    while True:
        try:
            reply = _exchange(paths.socket(home), frame)
        except OSError as error:
            if time.monotonic() >= deadline:
                raise DaemonError(
                    f"OpenArms is not answering on {home} ({error.strerror or error}). "
                    "It is started with `openarms serve`."
                ) from error
            time.sleep(0.1)
        else:
            if not reply["ok"]:
                raise DaemonError(reply["error"])
            return reply["payload"]


def _exchange(path: str, frame: bytes) -> Any:
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(paths.address(path))
        connection.sendall(frame)
        line = replies.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError("it stopped before it replied")
    return json.loads(line)


def describe_seat(patience: float = PATIENCE_SECONDS) -> Any:
    """The calling seat's `instructions` and `tools`."""
    return call("seat.describe", {"key": paths.seat_key()}, patience=patience)


def call_tool(name: str, arguments: Any) -> tuple[str, bool]:
    """A tool's text, and whether it is a refusal. The call's id makes a repeat across a restart safe."""
    key = paths.seat_key()
    params = {"key": key, "call_id": os.urandom(16).hex(), "name": name, "arguments": arguments}
    try:
        result = call("tool.call", params, patience=PATIENCE_SECONDS)
    except DaemonError as error:
        return str(error), True
    return result["text"], result["refused"]
