"""A loopback model whose replies a test writes, behind the API of each agent CLI."""

import inspect
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tests.agents.apis import ChatCompletions, GenerateContent, Messages, Responses


@dataclass
class Call:
    name: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Error:
    status: int
    message: str
    type: str = "invalid_request_error"
    headers: dict = field(default_factory=dict)
    # More fields of the error object.
    more: dict = field(default_factory=dict)


@dataclass
class Request:
    body: dict
    system: str
    tools: list
    # Pairs of a role (user, assistant or tool) and a text.
    messages: list

    @property
    def turn(self):
        return next(text for role, text in reversed(self.messages) if role == "user")

    @property
    def conversation(self):
        """Everything after the system prompt, as one text."""
        return json.dumps([self.messages, self.calls], ensure_ascii=False)

    @property
    def calls(self):
        """The tool calls so far, of a Chat Completions request."""
        return [message["tool_calls"] for message in self.body.get("messages", ()) if "tool_calls" in message]

    @property
    def results(self):
        """The tool results of this turn so far."""
        start = max(index for index, (role, _) in enumerate(self.messages) if role == "user")
        return [text for role, text in self.messages[start:] if role == "tool"]


class Model:
    """`script` takes a Request and returns text, a Call, a list of Calls or an Error."""

    def __init__(self):
        self.script = None
        self.requests = []
        self.root = None

    @property
    def url(self):
        return f"{self.root}/v1"

    async def complete(self, api, http_request):
        body = await http_request.json()
        request = Request(body, api.system(body), api.tools(body), list(api.messages(body)))
        self.requests.append(request)
        number = len(self.requests)
        reply = Error(400, fault) if (fault := api.fault_in(body)) else self.script(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Error):
            return web.json_response(api.error(reply), status=reply.status, headers=reply.headers)
        text, calls = (reply, []) if isinstance(reply, str) else ("", reply)
        calls = {f"call_{number}_{n}": c for n, c in enumerate(calls if isinstance(calls, list) else [calls])}
        if not (body.get("stream") or "stream" in http_request.path):
            return web.json_response(api.whole(number, text, calls))
        return web.Response(text=api.stream(number, text, calls, body), content_type="text/event-stream")


@asynccontextmanager
async def serve_model():
    model, app = Model(), web.Application(client_max_size=1 << 26)
    for api in (ChatCompletions(), Messages(), Responses(), GenerateContent()):
        app.router.add_post(api.path, partial(model.complete, api))
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    model.root = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield model
    finally:
        await runner.cleanup()
