"""A loopback Chat Completions endpoint whose replies a test writes. It refuses what the real one does."""

import inspect
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web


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


@dataclass
class Request:
    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def turn(self):
        return next(m["content"] for m in reversed(self.body["messages"]) if m["role"] == "user")

    @property
    def conversation(self):
        """Everything after the system prompt, as one text."""
        return json.dumps(self.body["messages"][1:], ensure_ascii=False)

    @property
    def results(self):
        """The tool results of this turn so far."""
        messages = self.body["messages"]
        start = max(index for index, message in enumerate(messages) if message["role"] == "user")
        return [message["content"] for message in messages[start:] if message["role"] == "tool"]


def fault_in(body):
    for tool in body.get("tools", ()):
        function = tool["function"]
        if not re.fullmatch(r"[\w-]{1,64}", function["name"], re.ASCII):
            return f"Invalid tool name {function['name']}"
        if function["parameters"].get("type") != "object":
            return f"Invalid schema for function {function['name']}"
    asked = {call["id"] for message in body["messages"] for call in message.get("tool_calls") or ()}
    answered = {message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"}
    return "Each tool call needs one tool message" if asked != answered else None


class Model:
    """`script` takes a Request and returns text, a Call or an Error."""

    def __init__(self):
        self.script = None
        self.requests = []
        self.url = None

    async def complete(self, http_request):
        request = Request(await http_request.json())
        self.requests.append(request)
        reply = Error(400, fault) if (fault := fault_in(request.body)) else self.script(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Error):
            error = {"message": reply.message, "type": reply.type}
            return web.json_response({"error": error}, status=reply.status, headers=reply.headers)
        delta, finish = {"role": "assistant", "content": reply}, "stop"
        if isinstance(reply, Call):
            function = {"name": reply.name, "arguments": json.dumps(reply.arguments, ensure_ascii=False)}
            call = {"index": 0, "id": f"call_{len(self.requests)}", "type": "function", "function": function}
            delta, finish = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        common = {"id": f"chatcmpl-{len(self.requests)}", "created": 0, "model": "scripted"}
        if not request.body.get("stream"):
            choice = {"index": 0, "message": delta, "finish_reason": finish}
            return web.json_response(common | {"object": "chat.completion", "choices": [choice]})
        choices = [{"delta": delta, "finish_reason": None}, {"delta": {}, "finish_reason": finish}]
        chunks = [
            common | {"object": "chat.completion.chunk", "choices": [{"index": 0} | c]} for c in choices
        ]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        return web.Response(text=events + "data: [DONE]\n\n", content_type="text/event-stream")


@asynccontextmanager
async def serve_model():
    model, app = Model(), web.Application(client_max_size=1 << 24)
    app.router.add_post("/v1/chat/completions", model.complete)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    model.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        yield model
    finally:
        await runner.cleanup()
