"""Sends answers and notices. Within a topic they keep their order, but for replies to commands, which go
first. None is given up while there is any hope of it arriving.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog
from telegram import Bot, InputMediaPhoto, Message
from telegram.error import BadRequest, TelegramError
from telegramify_markdown import split_entities

from openarms.core.actions import CloseAsk, RemovePost, SendAnswer, SendNotice, SendView, ShowAsk
from openarms.core.ask import Ask, AskKind, Shown
from openarms.core.ask_events import AskShown
from openarms.core.events import Input, MessageRefused, MessageSent
from openarms.core.fleet import Place
from openarms.core.notices import View
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import asks, buttons, client
from openarms.telegram.content import Composer, Content
from openarms.telegram.pacer import Pacer, Priority
from openarms.wording import Wording

# In UTF-16 units, the strictest way in which Telegram might count.
MAX_TEXT = 4096
_UPLOAD_SECONDS = 300

log = structlog.get_logger(__name__)


class Sender:
    def __init__(self, engine: Engine, bot: Bot, pacer: Pacer, wording: Wording, composer: Composer) -> None:
        self._composer = composer
        self._engine = engine
        self._bot = bot
        self._pacer = pacer
        self._wording = wording
        self._topics: defaultdict[tuple[Place, Priority], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def send(self, job: Job[SendAnswer | SendNotice | SendView]) -> None:
        priority = _priority(job.action)
        async with self._topics[job.action.place, priority]:
            await self._send(job, await self._composer.compose(job.action), priority)

    async def show_ask(self, job: Job[ShowAsk]) -> None:
        if not (ask := self._engine.state.asks.get(job.action.ask)):
            return
        place = self._engine.state.sessions[ask.asked_in].place or self._engine.state.fleet.general
        # An agent stands still until it is answered, and a key's picture is awaited like a command's reply.
        priority = Priority.COMMAND if ask.kind is AskKind.SCREEN or ask.shown else Priority.ANSWER
        async with self._topics[place, priority]:
            content = await asks.content(self._wording, ask)
            if ask.shown and content.photo and await self._change_picture(ask.shown, content, priority):
                return

            def shown(place: Place, message: int) -> AskShown:
                return AskShown(ask.id, Shown(place, message, bool(content.file or content.photo)))

            if self._engine.state.asks.get(ask.id):
                await self._deliver(place, content, priority, job=job, result=shown)

    async def _change_picture(self, shown: Shown, content: Content, priority: Priority) -> bool:
        assert content.photo
        media = InputMediaPhoto(content.photo, content.text)
        markup = buttons.keyboard(content.buttons, self._wording)
        try:
            await self._write(
                lambda: self._bot.edit_message_media(
                    media, shown.place.chat, shown.message, reply_markup=markup
                ),
                priority,
            )
        except BadRequest as error:
            return client.says(error, "message is not modified")
        return True

    async def close_ask(self, job: Job[CloseAsk]) -> None:
        ask, shown = await self._engine.store.find(Ask, job.action.ask), job.action.shown
        assert ask
        text = asks.text(self._wording, ask)

        async def edit() -> None:
            if shown.captioned:
                await self._bot.edit_message_caption(shown.place.chat, shown.message, caption=text)
            else:
                await client.edit(self._bot, shown.place, shown.message, text)

        with suppress(BadRequest):
            await self._write(edit)

    async def remove_post(self, job: Job[RemovePost]) -> None:
        post = job.action.post
        try:
            await self._write(lambda: self._bot.delete_message(post.place.chat, post.message), counts=False)
        except BadRequest as error:
            if client.says(error, "not found"):
                return
            # Telegram keeps a message that is over 48 hours old, so it becomes a pointer.
            lane = self._wording.lane(job.action.moved_to)
            text = self._wording.say("card", "moved", title=post.text.partition("\n")[0], lane=lane)
            with suppress(BadRequest):
                await self._write(lambda: self._bot.edit_message_text(text, post.place.chat, post.message))

    async def _send(
        self, job: Job[SendAnswer | SendNotice | SendView], whole: Content, priority: Priority
    ) -> None:
        place = job.action.place
        *first, last = [part for part, _ in split_entities(whole.text, [], MAX_TEXT)]
        for number, part in enumerate(first, 1):
            key = f"sent:{job.key}:{number}"
            if not (job.resumed and await self._engine.store.has_receipt(key)):
                place = await self._deliver(
                    place, Content(part, card=whole.card, silent=whole.silent), priority, key=key
                )
        await self._deliver(place, replace(whole, text=last), priority, job=job)

    async def _deliver(
        self,
        place: Place,
        content: Content,
        priority: Priority,
        *,
        key: str | None = None,
        job: Job[object] | None = None,
        result: Callable[[Place, int], Input] | None = None,
    ) -> Place:
        """Send one message and return where it went. Its commit leaves `key` behind, or ends `job`."""

        async def record(event: Input) -> None:
            await (job.finish(event) if job else self._engine.submit(event, key=key))

        async def send() -> None:
            try:
                message = await self._request(place, content)
            except BadRequest as error:
                if place.thread is None and client.says(error, "topic_closed"):
                    raise TelegramError("General is closed, and there is nowhere else to send") from error
                raise
            id = message.message_id
            await record(result(place, id) if result else MessageSent(place, id, content.card))

        try:
            await self._write(send, priority)
        except BadRequest as error:
            if place.thread and (client.topic_is_gone(error) or client.says(error, "topic_closed")):
                general = replace(place, thread=None)
                session = self._engine.state.sessions.get(place.session_id)
                topic = session.title if session else ""
                await self._deliver(
                    general, Content(self._wording.say("send", "detour", topic=topic)), priority
                )
                return await self._deliver(general, content, priority, key=key, job=job, result=result)
            log.error("telegram.message_refused", error=str(error))
            with suppress(BadRequest):
                word = self._wording.say("send", "refused", error=error)
                await self._write(
                    lambda: self._bot.send_message(place.chat, word, message_thread_id=place.thread),
                    priority,
                )
            await record(MessageRefused(content.text, str(error)))
        return place

    async def _request(self, place: Place, content: Content) -> Message:
        common: dict[str, Any] = {
            "message_thread_id": place.thread,
            "reply_markup": buttons.keyboard(content.buttons, self._wording),
            "disable_notification": content.silent,
        }
        if content.photo:
            return await self._bot.send_photo(place.chat, content.photo, content.text, **common)
        if content.file:
            name, data = content.file
            return await self._bot.send_document(
                place.chat, data, content.text, filename=name, write_timeout=_UPLOAD_SECONDS, **common
            )
        return await self._bot.send_message(
            place.chat, content.text, link_preview_options=client.NO_PREVIEW, **common
        )

    async def _write(
        self,
        request: Callable[[], Awaitable[object]],
        priority: Priority = Priority.BOARD,
        *,
        counts: bool = True,
    ) -> None:
        """Repeat a request until it succeeds or is refused for good."""
        backoff = Backoff()
        while True:
            try:
                async with self._pacer.turn(priority, counts=counts):
                    await request()
            except TelegramError as error:
                if client.is_final(error):
                    raise
                log.warning("telegram.write_failed", error=str(error), retry_in=backoff.next)
                await backoff.wait()
            else:
                return


def _priority(action: SendAnswer | SendNotice | SendView) -> Priority:
    if isinstance(action, SendView):
        return Priority.ANSWER if action.view is View.DIGEST else Priority.COMMAND
    return (
        Priority.COMMAND
        if isinstance(action, SendNotice) and action.notice.answers_a_command
        else Priority.ANSWER
    )
