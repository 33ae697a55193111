"""A call's parameters. They come out the same whether they came as a query, a form, multipart or JSON.

Telegram reads every value as a string and then parses it by its name, and so does this.
"""

import json
from contextlib import suppress

from aiohttp import web

from .model import Json
from .refusals import bad_request

_BOOLEANS = frozenset({
    "allow_paid_broadcast", "allow_sending_without_reply", "disable_notification", "disable_web_page_preview",
    "drop_pending_updates", "is_big", "protect_content", "show_alert",
})  # fmt: skip
_INTEGERS = frozenset({
    "cache_time", "chat_id", "icon_color", "limit", "message_id", "message_thread_id", "offset",
    "reply_to_message_id", "timeout", "user_id",
})  # fmt: skip
_STRUCTURES = frozenset(
    {"allowed_updates", "entities", "link_preview_options", "reaction", "reply_markup", "reply_parameters"}
)


async def read_params(request: web.Request) -> Json:
    """Values that do not parse stay strings, for the method to refuse in its own words."""
    try:
        raw = {**request.query, **await _body(request)}
        params = {name: _parse(name, value) for name, value in raw.items() if value not in (None, "")}
        # JSON can spell half a surrogate pair, which no later step could encode.
        json.dumps(params, ensure_ascii=False).encode()
    except UnicodeError:
        raise bad_request("strings must be encoded in UTF-8") from None
    except (ValueError, LookupError):
        raise bad_request("can't parse the request body") from None
    return params


def integer(params: Json, name: str, default: int = 0) -> int:
    value = params.get(name)
    return value if isinstance(value, int) else default


async def _body(request: web.Request) -> Json:
    if request.content_type == "application/json":
        body = json.loads(await request.read() or b"{}")
        if not isinstance(body, dict):
            raise ValueError("not an object")
        return body
    fields: Json = {}
    for name, value in (await request.post()).items():
        if isinstance(value, web.FileField):
            value.file.close()
            fields[name] = f"attach://{value.filename}"
        else:
            fields[name] = value if isinstance(value, str) else value.decode()
    return fields


def _parse(name: str, value: object) -> object:
    text = value if isinstance(value, str) else json.dumps(value)
    if name in _BOOLEANS:
        return text.strip().lower() in ("true", "yes", "1")
    with suppress(ValueError):
        if name in _INTEGERS:
            return int(text.partition(".")[0])  # A timeout may come as 30.0.
        if name in _STRUCTURES:
            return json.loads(text)
    return text
