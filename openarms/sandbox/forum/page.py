"""The web page's endpoints. Each needs the link's token and a loopback Host; none reveals the bot token."""

import base64
import hashlib
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import TypeVar
from urllib.parse import quote

from aiohttp import web

from .file_methods import streamed
from .media import FORMATS, Document, Photo
from .model import Change, Json, Message, Tap, Topic, Typing
from .state import Forum
from .wakeup import Wakeup

T = TypeVar("T")
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Reader = Callable[[web.Request], Awaitable[Json]]

# Joined into one module, so that the page is a single response under a single digest.
_SCRIPTS = ("page_text.js", "page.js", "page_composer.js")


async def _read_json(request: web.Request) -> Json:
    return _object(await request.read())


async def _read_form(request: web.Request) -> Json:
    """A file beside a JSON object, since a form's own fields would change line breaks and names."""
    form = dict(await request.post())
    with _field(form, "file", web.FileField).file as file:
        return _object(_field(form, "message", str)) | {"content": file.read()}


class Page:
    def __init__(self, forum: Forum, token: str) -> None:
        self._forum = forum
        self._token = token.encode()
        style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
        self._html = (
            _asset("page.html")
            .replace("<style></style>", f"<style>{style}</style>")
            .replace("<script></script>", f'<script type="module">{script}</script>')
        )
        self._headers = {
            "Content-Security-Policy": (
                f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
                "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
                "frame-ancestors 'none'"
            ),
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
        }

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._guarded(self._index)),
            web.get("/events", self._guarded(self._events)),
            web.get("/documents/{message:[0-9]{1,18}}", self._guarded(self._download)),
            web.get("/photos/{message:[0-9]{1,18}}/{version}", self._guarded(self._photo)),
            web.post("/say", self._action(self._say)),
            web.post("/attach", self._action(self._attach, _read_form)),
            web.post("/tap", self._action(self._tap)),
            web.post("/topics", self._action(self._create_topic)),
        ]

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            # Another site can point its own name at 127.0.0.1. The port is free, for the sake of tunnels.
            if request.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
                return web.Response(status=403, text="Open this page at 127.0.0.1.", headers=self._headers)
            token = request.query.get("token", "").encode(errors="replace")
            if not secrets.compare_digest(token, self._token):
                text = "This page needs its full link, with the token. The link changes at each start."
                return web.Response(status=403, text=text, headers=self._headers)
            return await handler(request)

        return guarded

    def _action(self, act: Callable[[Json], Json], read: Reader = _read_json) -> Handler:
        async def handler(request: web.Request) -> web.Response:
            try:
                return web.json_response(act(await read(request)), headers=self._headers)
            except ValueError as error:
                return web.Response(status=400, text=str(error), headers=self._headers)

        return self._guarded(handler)

    async def _index(self, request: web.Request) -> web.Response:
        return web.Response(text=self._html, content_type="text/html", headers=self._headers)

    async def _download(self, request: web.Request) -> web.Response:
        message = self._forum.message(int(request.match_info["message"]))
        if message is None or message.document is None:
            return web.Response(status=404, text="That file is gone.", headers=self._headers)
        # Never the file's own type: HTML shown from this address could read the token in it.
        disposition = f"attachment; filename*=UTF-8''{quote(_file_name(message.document), safe='')}"
        return streamed(message.document, self._headers | {"Content-Disposition": disposition})

    async def _photo(self, request: web.Request) -> web.Response:
        """The version is in the address only so that a browser fetches an edited photo anew."""
        message = self._forum.message(int(request.match_info["message"]))
        if message is None or not isinstance(photo := message.media, Photo):
            return web.Response(status=404, text="That photo is gone.", headers=self._headers)
        return streamed(photo, self._headers | {"Content-Type": photo.mime_type})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        """Send the whole forum, then what changes. A slow page gets a thing's latest state, once."""
        forum = self._forum
        unsent: dict[Change, None] = dict.fromkeys(forum.topics.values())
        for topic in (None, *forum.topics):
            unsent |= dict.fromkeys(forum.messages(topic))
        news = Wakeup()

        def note(change: Change) -> None:
            if not (isinstance(change, Message) and change.service):
                unsent[change] = None
                news.notify()

        response = web.StreamResponse(headers=self._headers | {"Content-Type": "text/event-stream"})
        forum.watchers.append(note)
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                event = "snapshot"
                while True:
                    data = json.dumps([self._view(change) for change in unsent])
                    unsent.clear()
                    await response.write(f"event: {event}\ndata: {data}\n\n".encode())
                    event = "changes"
                    if not unsent:
                        await news.wait()
        finally:
            forum.watchers.remove(note)
        return response

    def _view(self, change: Change) -> Json:
        match change:
            case Topic(topic_id, name, closed=closed, deleted=deleted):
                return {"kind": "topic", "id": topic_id, "name": name, "closed": closed, "deleted": deleted}
            case Tap(tap_id, answer=answer, alert=alert):
                return {"kind": "answer", "id": tap_id, "text": answer, "alert": alert}
            case Typing(topic):
                return {"kind": "typing", "topic": topic}
            case Message(document=document, reply_to=replied):
                return {
                    "kind": "message",
                    "id": change.id,
                    "topic": change.topic,
                    "sender": change.sender.first_name,
                    "mine": change.sender == self._forum.owner,
                    "date": change.date,
                    "text": change.text,
                    "entities": change.entities,
                    "keyboard": change.keyboard,
                    "file": _file_view(document) if document else None,
                    "photo": _photo_view(change.media) if isinstance(change.media, Photo) else None,
                    "replyTo": replied.id if replied and not replied.service else None,
                    "quoted": change.quote,
                    "forwardedFrom": change.forwarded_from,
                    "pinned": change.pinned,
                    "reaction": change.reaction,
                    "silent": change.silent,
                    "edited": change.edited,
                    "deleted": change.deleted,
                }

    def _say(self, body: Json) -> Json:
        topic, replied = self._place(body)
        return {"id": self._forum.say(_field(body, "text", str), topic, reply_to=replied).id}

    def _attach(self, body: Json) -> Json:
        topic, replied = self._place(body)
        message = self._forum.send(
            "photo" if body.get("asPhoto") else "document",
            body["content"],
            topic,
            name=_field(body, "name", str),
            caption=_field(body, "text", str),
            reply_to=replied,
        )
        return {"id": message.id}

    def _place(self, body: Json) -> tuple[int | None, Message | None]:
        topic = None if body.get("topic") is None else _field(body, "topic", int)
        replied = None
        if body.get("replyTo") is not None:
            replied = self._forum.message(_field(body, "replyTo", int))
            if replied is None:
                raise ValueError("the message that this answers is gone")
        return topic, replied

    def _tap(self, body: Json) -> Json:
        message, data = self._forum.message(_field(body, "message", int)), _field(body, "data", str)
        if message is None or not any(
            b.get("callback_data") == data for row in message.keyboard for b in row
        ):
            raise ValueError("that button is gone")
        return {"id": self._forum.press(message, data, self._forum.owner).id}

    def _create_topic(self, body: Json) -> Json:
        return {"id": self._forum.create_topic(_field(body, "name", str))}


def _file_name(document: Document) -> str:
    return document.name or document.kind + FORMATS[document.kind].suffix


def _file_view(document: Document) -> Json:
    return {"name": _file_name(document), "size": document.size, "kind": document.kind}


def _photo_view(photo: Photo) -> Json:
    return {"version": photo.unique_id, "width": photo.width, "height": photo.height}


def _object(source: str | bytes) -> Json:
    if not isinstance(body := json.loads(source), dict):
        raise ValueError("the body must be a JSON object")
    return body


def _field(body: Json, name: str, kind: type[T]) -> T:
    if not isinstance(value := body.get(name), kind):
        raise ValueError(f"{name} must be of type {kind.__name__}")
    return value


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
