"""The wire formats of four model APIs. Each refuses bad tools and unanswered calls, as the real one does."""

import json
import re


def _text(content):
    """An image shows as <image>."""
    if not isinstance(content, list):
        return content or ""
    return "\n".join(
        "<image>" if "image" in part.get("type", "") else part.get("text", "") for part in content
    )


def _events(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class _Api:
    def tools(self, body):
        return list(self.schemas(body))

    def fault_in(self, body):
        for name, schema in self.schemas(body).items():
            if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
                return f"Invalid tool name {name}"
            if schema and str(schema.get("type")).lower() != "object":
                return f"Invalid schema for function {name}"
        asked, answered = self.calls_and_results(body)
        return "Each tool call needs one result" if sorted(asked) != sorted(answered) else None

    def error(self, error):
        return {"error": {"message": error.message, "type": error.type} | error.more}


class ChatCompletions(_Api):
    path = "/v1/chat/completions"

    def system(self, body):
        return body["messages"][0]["content"]

    def schemas(self, body):
        return {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", ())}

    def messages(self, body):
        return ((m["role"], _text(m.get("content"))) for m in body["messages"] if m["role"] != "system")

    def calls_and_results(self, body):
        asked = [call["id"] for message in body["messages"] for call in message.get("tool_calls") or ()]
        return asked, [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]

    def whole(self, number, text, calls):
        message = {"role": "assistant", "content": text or None}
        for index, (id, call) in enumerate(calls.items()):
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            made = {"index": index, "id": id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(made)
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        common = {"id": f"chatcmpl-{number}", "created": 0, "model": "scripted"}
        return common | {"object": "chat.completion", "choices": [choice]}

    def stream(self, number, text, calls, body):
        whole = self.whole(number, text, calls)
        [choice] = whole["choices"]
        steps = [(choice["message"], None), ({}, choice["finish_reason"])]
        choices = ([{"index": 0, "delta": delta, "finish_reason": finish}] for delta, finish in steps)
        chunks = (whole | {"object": "chat.completion.chunk", "choices": one} for one in choices)
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


class Messages(_Api):
    path = "/v1/messages"

    def system(self, body):
        return _text(body.get("system"))

    def schemas(self, body):
        return {tool["name"]: tool.get("input_schema") for tool in body.get("tools", ())}

    def _blocks(self, message):
        content = message["content"]
        return content if isinstance(content, list) else [{"type": "text", "text": content}]

    def messages(self, body):
        for message in body["messages"]:
            for block in self._blocks(message):
                if block["type"] == "tool_result":
                    yield "tool", _text(block.get("content"))
                elif block["type"] != "tool_use":
                    yield message["role"], _text([block])

    def calls_and_results(self, body):
        blocks = [block for message in body["messages"] for block in self._blocks(message)]
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        return asked, [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]

    def error(self, error):
        return {"type": "error"} | super().error(error)

    def whole(self, number, text, calls):
        uses = [
            {"type": "tool_use", "id": id, "name": c.name, "input": c.arguments} for id, c in calls.items()
        ]
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": uses or [{"type": "text", "text": text}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def stream(self, number, text, calls, body):
        whole = self.whole(number, text, calls)
        events = [{"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}]
        for index, block in enumerate(whole["content"]):
            empty, delta = {"text": ""}, {"type": "text_delta", "text": text}
            if calls:
                empty = {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events += [
                {"type": "content_block_start", "index": index, "content_block": block | empty},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        end = {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"]},
            "usage": whole["usage"],
        }
        return _events([*events, end, {"type": "message_stop"}])


class Responses(_Api):
    """A tool in a namespace goes by the two names joined."""

    path = "/v1/responses"

    def system(self, body):
        more = (_text(item["content"]) for item in body["input"] if item.get("role") == "developer")
        return "\n".join([body.get("instructions") or "", *more])

    def _places(self, body):
        for tool in body.get("tools", ()):
            for inner in tool.get("tools", ()):
                yield f"{tool['name'].rstrip('_')}__{inner['name']}", inner, {"namespace": tool["name"]}
            if "name" in tool and "tools" not in tool:
                yield tool["name"], tool, {}

    def schemas(self, body):
        return {name: tool.get("parameters") for name, tool, _ in self._places(body)}

    def messages(self, body):
        for item in body["input"]:
            if item.get("role") in ("user", "assistant"):
                yield item["role"], _text(item["content"])
            elif "output" in item:
                yield "tool", _text(item["output"])

    def calls_and_results(self, body):
        items = [item for item in body["input"] if "call_id" in item]
        return [i["call_id"] for i in items if "output" not in i], [
            i["call_id"] for i in items if "output" in i
        ]

    def stream(self, number, text, calls, body):
        places = {name: {"name": tool["name"]} | namespace for name, tool, namespace in self._places(body)}
        items = [
            {"type": "function_call", "call_id": id, "arguments": json.dumps(call.arguments)}
            | places.get(call.name, {"name": call.name})
            for id, call in calls.items()
        ]
        content = [{"type": "output_text", "text": text}]
        said = {"type": "message", "role": "assistant", "id": f"msg_{number}", "content": content}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return _events(
            [
                {"type": "response.created", "response": {"id": f"resp_{number}"}},
                *({"type": "response.output_item.done", "item": item} for item in items or [said]),
                {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
            ]
        )


class GenerateContent(_Api):
    path = r"/v1beta/models/{model}:{method:(streamG|g)enerateContent}"

    def system(self, body):
        return _text(body.get("systemInstruction", {}).get("parts"))

    def schemas(self, body):
        declared = (one for tool in body.get("tools", ()) for one in tool.get("functionDeclarations", ()))
        return {one["name"]: one.get("parametersJsonSchema") or one.get("parameters") for one in declared}

    def messages(self, body):
        for content in body["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    yield "tool", json.dumps(part["functionResponse"]["response"], ensure_ascii=False)
                elif "functionCall" not in part:
                    role = "assistant" if content.get("role") == "model" else "user"
                    yield role, "<image>" if "inlineData" in part else part.get("text", "")

    def calls_and_results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return tuple(
            [part[kind]["name"] for part in parts if kind in part]
            for kind in ("functionCall", "functionResponse")
        )

    def error(self, error):
        status = "RESOURCE_EXHAUSTED" if error.status == 429 else "INVALID_ARGUMENT"
        return {"error": {"code": error.status, "message": error.message, "status": status} | error.more}

    def whole(self, number, text, calls):
        parts = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls.values()]
        content = {"role": "model", "parts": parts or [{"text": text}]}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        return {
            "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }

    def stream(self, number, text, calls, body):
        *first, last = [
            self.whole(number, part, calls) for part in (text[:3], text[3:6], text[6:]) if part
        ] or [self.whole(number, "", calls)]
        for chunk in first:
            del chunk["candidates"][0]["finishReason"]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in (*first, last))
