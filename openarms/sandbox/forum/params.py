"""A call's parameters. They come out the same whether they came as a query, a form, multipart or JSON.

Telegram reads every value as a string and then parses it by its name, and so does this.
"""

import json
import re
from contextlib import suppress

from aiohttp import web

from .model import Document, Json
from .refusals import bad_request, too_large

MAX_UPLOAD_BYTES = 50 * 1024 * 1024
ATTACHED = "attach://"

_BOOLEANS = frozenset({
    "allow_paid_broadcast", "allow_sending_without_reply", "disable_notification", "disable_web_page_preview",
    "drop_pending_updates", "has_spoiler", "is_big", "protect_content", "show_alert",
    "show_caption_above_media",
})  # fmt: skip
_INTEGERS = frozenset({
    "cache_time", "chat_id", "icon_color", "limit", "message_id", "message_thread_id", "offset",
    "reply_to_message_id", "timeout", "user_id",
})  # fmt: skip
_STRUCTURES = frozenset({
    "allowed_updates", "caption_entities", "commands", "entities", "link_preview_options", "media",
    "reaction", "reply_markup", "reply_parameters", "scope",
})  # fmt: skip


async def read_params(request: web.Request) -> Json:
    """Values that do not parse stay strings, for the method to refuse in its own words.

    A file (`document`, `photo`, or `media` within `media`) is a Document if it came with the request, and
    is absent if it names a part that did not.
    """
    try:
        fields, uploads = await _body(request)
        raw = {**request.query, **fields}
        params = {name: _parse(name, value) for name, value in raw.items() if value not in (None, "")}
        # JSON can spell half a surrogate pair, which no later step could encode.
        json.dumps([params, [upload.name for upload in uploads.values()]], ensure_ascii=False).encode()
    except web.HTTPRequestEntityTooLarge:
        raise too_large() from None
    except UnicodeError:
        raise bad_request("strings must be encoded in UTF-8") from None
    except (ValueError, LookupError):
        raise bad_request("can't parse the request body") from None
    _attach(params, "document", uploads)
    _attach(params, "photo", uploads)
    if isinstance(media := params.get("media"), dict):
        _attach(media, "media", uploads)
    return params


def integer(params: Json, name: str, default: int = 0) -> int:
    value = params.get(name)
    return value if isinstance(value, int) else default


async def _body(request: web.Request) -> tuple[Json, dict[str, Document]]:
    if request.content_type == "application/json":
        body = json.loads(await request.read() or b"{}")
        if not isinstance(body, dict):
            raise ValueError("not an object")
        return body, {}
    fields: Json = {}
    uploads: dict[str, Document] = {}
    for name, value in (await request.post()).items():
        if isinstance(value, web.FileField):
            uploads[name] = _upload(value)
            # Clients put a file in the parameter's own part, or in another one that the parameter names.
            fields.setdefault(name, ATTACHED + name)
        else:
            fields[name] = value if isinstance(value, str) else value.decode()
    return fields, uploads


def _attach(fields: Json, name: str, uploads: dict[str, Document]) -> None:
    if (source := str(fields.get(name))).startswith(ATTACHED):
        del fields[name]
        if upload := uploads.get(source.removeprefix(ATTACHED)):
            fields[name] = upload


def _upload(part: web.FileField) -> Document:
    with part.file as file:
        content = file.read()
    if len(content) > MAX_UPLOAD_BYTES:
        raise too_large()
    # Telegram keeps no directories in a file's name.
    return Document(re.split(r"[/\\]", part.filename)[-1] or "file", content)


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
