"""openarms-mcp: a stdio MCP server that relays the tools of the calling seat's role.

Every request gets a reply, whatever it asks: some CLIs hang on one that is ignored.
"""

import json
import os
import sys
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


class _RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.body = {"code": code, "message": message}


def _result(method: object, params: object) -> dict[str, Any]:
    if not isinstance(params, dict):
        raise _RpcError(INVALID_PARAMS, "params must be an object.")
    if method == "initialize":
        asked = params.get("protocolVersion")
        seat = client.describe_seat()
        return {
            "protocolVersion": asked if asked in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "openarms", "version": seat["version"]},
            "instructions": seat["instructions"],
        }
    if method == "ping":
        return {}
    if method == "tools/list":
        return {"tools": client.describe_seat()["tools"]}
    if method == "tools/call":
        text, refused = client.call_tool(str(params.get("name")), params.get("arguments") or {})
        return {"content": [{"type": "text", "text": text}], "isError": refused}
    raise _RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")


def _answer(request: object) -> dict[str, Any] | None:
    if not isinstance(request, dict):
        return _failure(None, _RpcError(INVALID_REQUEST, "A request must be one JSON object."))
    if "id" not in request or "method" not in request:
        return None  # A notification, or a reply to nothing that was asked.
    try:
        result = _result(request["method"], request.get("params") or {})
    except _RpcError as error:
        return _failure(request["id"], error)
    except client.DaemonError as error:
        return _failure(request["id"], _RpcError(INTERNAL_ERROR, str(error)))
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def _failure(id: object, error: _RpcError) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id, "error": error.body}


def main() -> None:
    # In tmux, the pane may be adopted after this has started.
    if not paths.seat_key() and not os.environ.get("TMUX_PANE"):
        sys.exit(
            f"openarms-mcp: {paths.SEAT_KEY} is not set. This MCP server runs inside a seat that "
            f"OpenArms launched, and needs that seat's OPENARMS_HOME and {paths.SEAT_KEY}."
        )
    for line in sys.stdin.buffer:
        if not line.strip():
            continue
        try:
            request = json.loads(line)
        except (ValueError, RecursionError):
            reply: dict[str, Any] | None = _failure(None, _RpcError(PARSE_ERROR, "That line is not JSON."))
        else:
            reply = _answer(request)
        if reply:
            print(json.dumps(reply), flush=True)
