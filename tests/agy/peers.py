"""What agy talks to: shell commands, MCP servers and the Gemini API."""

import asyncio
import json
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from contextlib import suppress
from urllib.parse import urlsplit


class Failed(Exception):
    pass


async def shell(command, cwd, env, stdin=None):
    """The exit status and the output. Only a hook is given input, and its errors are not output."""
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL if stdin else STDOUT}
    process = await asyncio.create_subprocess_shell(
        command, cwd=cwd, env=os.environ | env, process_group=0, **pipes
    )
    try:
        output, _ = await process.communicate(stdin or b"\n")
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise
    return process.returncode, output.decode(errors="replace")


class Server:
    async def start(self, config):
        command, env = [config["command"], *config.get("args", ())], os.environ | config.get("env", {})
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, "limit": 1 << 24}
        self.process, self.count = await asyncio.create_subprocess_exec(*command, env=env, **pipes), 0
        with suppress(Failed):  # With no time limit: a server that ignores this hangs agy.
            await self.ask("server/discover", _meta={"io.modelcontextprotocol/protocolVersion": "2026-07-28"})
        self.send(method="notifications/roots/list_changed")
        client = {"name": "antigravity-client", "version": "v1.0.0"}
        await self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")
        self.tools = {tool["name"]: tool for tool in (await self.ask("tools/list"))["tools"]}
        return self

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")

    async def ask(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        async for line in self.process.stdout:
            if (reply := json.loads(line)).get("id") == self.count:
                if "error" in reply:
                    raise Failed(reply["error"]["message"])
                return reply["result"]
        raise OSError("the MCP server closed the connection")


async def generate(model, request):
    """The parts of the reply. A socket and not urllib, so that an interrupt hangs up."""
    url, body = urlsplit(os.environ["GOOGLE_GEMINI_BASE_URL"]), json.dumps(request)
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    try:
        writer.write(
            f"POST {url.path.rstrip('/')}/v1beta/models/{model}:streamGenerateContent?alt=sse HTTP/1.0\r\n"
            f"Host: {url.netloc}\r\nx-goog-api-key: {os.environ['GEMINI_API_KEY']}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head, _, text = (await reader.read()).decode().partition("\r\n\r\n")
    finally:
        writer.close()
    if (status := head[9:12]) != "200":
        error = json.loads(text)["error"] if text.startswith("{") else {"message": text}
        raise Failed(f"Error {status}, Message: {error['message']}, Status: {error.get('status', '')}")
    events = [json.loads(line[5:]) for line in text.split("\n") if line.startswith("data:")]
    return [part for event in events for part in event["candidates"][0]["content"].get("parts", ())]
