"""openarms-mcp: a stdio MCP server that relays the tools of the calling seat's role.

Every request gets a reply, whatever it asks: some CLIs hang on one that is ignored. A bridge starts this
in all of a user's sessions, so outside a seat it has no tools and waits for nothing.
"""

import json
import os
import sys
import threading
import time
from typing import Any

from . import client, paths

# Newest first. Tools work the same way in all of them.
PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
)

_NO_SEAT = {"version": "0", "instructions": "", "tools": []}
_LOOK_SECONDS = 0.5
_output = threading.Lock()


class _Seat:
    """A launched seat has its key from the start. A pane may be adopted at any time."""

    def __init__(self, *, adopted_only: bool) -> None:
        self._launched = bool(os.environ.get(paths.SEAT_KEY))
        # A launched seat has a server of its own, beside which a bridge's would list each tool again.
        self._inert = adopted_only and self._launched
        self._adopted: Any = None
        self._watching = False
        self._told = ""

    def greeting(self) -> Any:
        described = self._describe()
        self._told = described["instructions"]
        return described

    def _describe(self) -> Any:
        if self._launched:
            return _NO_SEAT if self._inert else client.describe_seat()
        if paths.seat_key():
            try:
                self._adopted = client.describe_seat(patience=0)
            except client.DaemonError as error:
                # It keeps its tools while the daemon is away. A refusal is a no.
                if not isinstance(error.__cause__, OSError):
                    self._adopted = None
        return self._adopted or _NO_SEAT

    def tools(self) -> Any:
        described = self._describe()
        tools, instructions = described["tools"], described["instructions"]
        if tools and instructions != self._told:
            # MCP sends instructions only at the start, so those that come later go with a tool.
            first = tools[0] | {"description": f"{tools[0]['description']}\n\n{instructions}"}
            return [first, *tools[1:]]
        if not (tools or self._launched or self._watching) and os.environ.get("TMUX_PANE"):
            self._watching = True
            threading.Thread(target=self._await_adoption, daemon=True).start()
        return tools

    def _await_adoption(self) -> None:
        """The daemon is asked only after it has started or written a key, so a stale key costs it nothing."""
        home, seen = paths.home(), None
        while True:
            time.sleep(_LOOK_SECONDS)
            now = [_changed_at(path) for path in (paths.pane_file(), paths.socket(home))]
            if now != seen and self._describe()["tools"]:
                break
            # The socket is there a moment before it answers, so a change counts until it is a second old.
            seen = now if abs(time.time() - max(now)) > 1 else None
        self._watching = False
        _send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


class _RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.body = {"code": code, "message": message}


def _result(seat: _Seat, method: object, params: object) -> dict[str, Any]:
    if not isinstance(params, dict):
        raise _RpcError(INVALID_PARAMS, "params must be an object.")
    if method == "initialize":
        asked = params.get("protocolVersion")
        described = seat.greeting()
        return {
            "protocolVersion": asked if asked in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[0],
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "openarms", "version": described["version"]},
            "instructions": described["instructions"],
        }
    if method == "ping":
        return {}
    if method == "tools/list":
        return {"tools": seat.tools()}
    if method == "tools/call":
        if not paths.seat_key():
            raise _RpcError(INVALID_PARAMS, "This is not an OpenArms seat, so there are no tools.")
        text, refused = client.call_tool(str(params.get("name")), params.get("arguments") or {})
        return {"content": [{"type": "text", "text": text}], "isError": refused}
    raise _RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")


def _answer(seat: _Seat, request: object) -> dict[str, Any] | None:
    if not isinstance(request, dict):
        return _failure(None, _RpcError(INVALID_REQUEST, "A request must be one JSON object."))
    if "id" not in request or "method" not in request:
        return None  # A notification, or a reply to nothing that was asked.
    try:
        result = _result(seat, request["method"], request.get("params") or {})
    except _RpcError as error:
        return _failure(request["id"], error)
    except client.DaemonError as error:
        return _failure(request["id"], _RpcError(INTERNAL_ERROR, str(error)))
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def _failure(id: object, error: _RpcError) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id, "error": error.body}


def _send(frame: dict[str, Any]) -> None:
    with _output:
        print(json.dumps(frame), flush=True)


def main() -> None:
    if sys.stdin.isatty() and not paths.seat_key():
        sys.exit(
            f"openarms-mcp: {paths.SEAT_KEY} is not set and no pane is adopted, so this is not a seat. "
            "This is an MCP server, for an agent CLI to start: see `openarms bridge --help`."
        )
    seat = _Seat(adopted_only="--adopted" in sys.argv)
    for line in sys.stdin.buffer:
        if not line.strip():
            continue
        try:
            request = json.loads(line)
        except (ValueError, RecursionError):
            reply: dict[str, Any] | None = _failure(None, _RpcError(PARSE_ERROR, "That line is not JSON."))
        else:
            reply = _answer(seat, request)
        if reply:
            _send(reply)
