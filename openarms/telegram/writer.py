"""Gets one message into a chat. It is not given up while there is any hope of it arriving."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import structlog
from telegram import Bot, InputFile, Message
from telegram.error import BadRequest, ChatMigrated, TelegramError

from openarms.core import chat_events
from openarms.core.chore import TopicChanged
from openarms.core.fleet import Place
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.telegram import buttons, client
from openarms.telegram.content import Content
from openarms.telegram.markdown import Rich
from openarms.telegram.pacer import Pacer, Pacers, Priority, Unwanted
from openarms.wording import Wording

_UPLOAD_SECONDS = 300
# A file up to this size takes its turn like a message.
_SMALL_BYTES = 1 << 20

log = structlog.get_logger(__name__)
T = TypeVar("T")


class Writer:
    def __init__(
        self, engine: Engine, bot: Bot, pacers: Pacers, wording: Wording, is_quiet: Callable[[], bool]
    ) -> None:
        self.bot = bot
        self.pacers = pacers
        self.is_quiet = is_quiet
        self._engine = engine
        self._wording = wording

    async def deliver(
        self,
        place: Place,
        content: Content,
        priority: Priority,
        record: Callable[[Place, int], Awaitable[object]],
        update: Callable[[], Content] | None = None,
    ) -> Place:
        """Send a message, `record` it within the same turn, and return where it went.

        If the budget held it up, `update` says what there is to send by then, or raises Unwanted. A message
        that Telegram refuses for good raises BadRequest.
        """

        async def send(held_up: bool) -> None:
            nonlocal content
            content = update() if update and held_up else content
            try:
                message = await self._request(place, content)
            except BadRequest as error:
                if place.thread is None and client.says(error, "topic_closed"):
                    raise TelegramError("General is closed, and there is nowhere else to send") from error
                raise
            await record(place, message.message_id)

        long = content.file is not None and _size(content.file[1]) > _SMALL_BYTES
        while True:
            try:
                await self.insist(self.pacers.writes(place.chat), priority, send, long=long)
            except ChatMigrated as moved:
                await self._engine.submit(chat_events.ChatMigrated(place.chat, moved.new_chat_id))
                place = Place(moved.new_chat_id)
            except BadRequest as error:
                gone = client.topic_is_gone(error)
                if place.thread and (gone or client.says(error, "topic_closed")):
                    place = await self.detour(place, priority, gone=gone)
                elif content.photo and client.refuses_files(error):
                    content, update = replace(content, photo=None), None
                elif content.rich.entities and client.says(error, "entit", "url"):
                    content, update = replace(content, rich=_without_formatting(content.rich)), None
                else:
                    raise
            except Unwanted:
                return place
            else:
                return place

    async def detour(self, place: Place, priority: Priority, *, gone: bool) -> Place:
        await self._engine.submit(TopicChanged(place, archived=not gone, deleted=gone))
        topic = self._engine.state.sessions[place.session_id].name
        return await self.say(Place(place.chat), self._wording.say("send", "detour", topic=topic), priority)

    async def say(self, place: Place, text: str, priority: Priority) -> Place:
        """A word about a message, which is not itself worth an outbox entry."""

        async def unrecorded(place: Place, message: int) -> None:
            return

        with suppress(BadRequest):
            return await self.deliver(place, Content(Rich(text)), priority, unrecorded)
        return place

    async def insist(
        self, pacer: Pacer, priority: Priority, request: Callable[[bool], Awaitable[T]], *, long: bool = False
    ) -> T:
        """Repeat a request until it succeeds or is refused for good."""
        backoff = Backoff()
        while True:
            try:
                async with pacer.turn(priority, long=long) as held_up:
                    return await request(held_up)
            except TelegramError as error:
                if client.is_final(error) or isinstance(error, ChatMigrated):
                    raise
                log.warning("telegram.write_failed", error=str(error), retry_in=backoff.next)
                await backoff.wait()

    async def _request(self, place: Place, content: Content) -> Message:
        text, entities = content.rich.text, content.rich.entities
        common: dict[str, Any] = {
            "message_thread_id": place.thread,
            "reply_markup": buttons.keyboard(content.buttons, self._wording),
            "disable_notification": content.silent or self.is_quiet(),
        }
        if content.photo:
            return await self.bot.send_photo(place.chat, content.photo, text, **common)
        if not content.file:
            return await self.bot.send_message(
                place.chat, text, entities=entities, link_preview_options=client.NO_PREVIEW, **common
            )
        name, source = content.file
        with ExitStack() as stack:
            data = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
            return await self.bot.send_document(
                place.chat,
                InputFile(data, name, read_file_handle=False),
                text,
                caption_entities=entities,
                write_timeout=_UPLOAD_SECONDS,
                read_timeout=_UPLOAD_SECONDS,
                **common,
            )


def _size(source: bytes | Path) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)


def _without_formatting(rich: Rich) -> Rich:
    return Rich("\n".join([rich.text, *(entity.url for entity in rich.entities if entity.url)]))
