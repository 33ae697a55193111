"""The least that makes a program a `custom` provider: read pastes, call the hook, call tools over MCP."""

import json
import os
import subprocess
import tty
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"


def submissions() -> Iterator[str]:
    """What is submitted in this terminal. Enter submits, except inside a bracketed paste."""
    data = typed = b""
    while chunk := os.read(0, 1 << 16):
        data += chunk
        while data and not _PASTE_START.startswith(data):
            if data.startswith(_PASTE_START):
                pasted, end, rest = data.removeprefix(_PASTE_START).partition(_PASTE_END)
                if not end:
                    break
                typed, data = typed + pasted, rest
            elif data.startswith(b"\r"):
                text, typed, data = typed, b"", data[1:]
                if text:
                    yield text.decode(errors="replace")
            else:
                typed, data = typed + data[:1], data[1:]


def show(text: str) -> None:
    print(text.replace("\n", "\r\n"), end="\r\n", flush=True)


def hook(kind: str, text: str = "") -> None:
    subprocess.run(["openarms-hook", kind], input=text.encode(), check=True)


def sit(banner: str, answer: Callable[[str], str]) -> None:
    """Take turns until the pane closes."""
    tty.setraw(0)
    show(banner)
    hook("ready")
    for turn in submissions():
        hook("prompt", turn)
        reply = answer(turn)
        hook("answer", reply)
        show(f"\n{turn}\n\n{reply}")


class Tools:
    """A client of openarms-mcp."""

    def __init__(self, command: str = "openarms-mcp", environment: Mapping[str, str] | None = None) -> None:
        self._server = subprocess.Popen(
            [command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", env=environment
        )
        self._id = 0
        client = {"name": "scripted", "version": "1"}
        self._request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def call(self, name: str, /, **arguments: object) -> tuple[str, bool]:
        """The tool's text, and whether it is a refusal."""
        result = self._request("tools/call", name=name, arguments=arguments)
        return result["content"][0]["text"], result["isError"]

    def close(self) -> None:
        self._server.communicate()

    def _request(self, method: str, **params: object) -> Any:
        assert self._server.stdout
        self._id += 1
        self._send(id=self._id, method=method, params=params)
        return json.loads(self._server.stdout.readline())["result"]

    def _send(self, **frame: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **frame}), file=self._server.stdin, flush=True)
