"""Sends answers and notices. Within a topic they keep their order, and none is given up while there is
any hope of it arriving.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import structlog
from telegram import Bot, InlineKeyboardMarkup, LinkPreviewOptions
from telegram.error import BadRequest, TelegramError
from telegramify_markdown import split_entities

from openarms.core.actions import RemovePost, SendAnswer, SendNotice
from openarms.core.events import MessageRefused, MessageSent
from openarms.core.fleet import Place
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import buttons, client
from openarms.telegram.pacer import Pacer
from openarms.wording import Wording

# In UTF-16 units, the strictest way in which Telegram might count.
MAX_TEXT = 4096
# A preview would have Telegram fetch any address that an agent writes.
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)

log = structlog.get_logger(__name__)


class Sender:
    def __init__(self, engine: Engine, bot: Bot, pacer: Pacer, wording: Wording) -> None:
        self._engine = engine
        self._bot = bot
        self._pacer = pacer
        self._wording = wording
        self._topics: defaultdict[Place, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def send_answer(self, job: Job[SendAnswer]) -> None:
        await self._send(job, job.action.text, None)

    async def send_notice(self, job: Job[SendNotice]) -> None:
        text = self._wording.notice(job.action.notice, job.action.values)
        await self._send(job, text, buttons.under(job.action, self._wording))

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
        self, job: Job[SendAnswer | SendNotice], text: str, markup: InlineKeyboardMarkup | None
    ) -> None:
        place = job.action.place
        parts = [part for part, _ in split_entities(text, [], MAX_TEXT)]
        async with self._topics[place]:
            for number, part in enumerate(parts, 1):
                key = f"sent:{job.key}:{number}"
                if job.resumed and await self._engine.store.has_receipt(key):
                    continue
                last = number == len(parts)
                place = await self._deliver(
                    place,
                    part,
                    markup if last else None,
                    key=None if last else key,
                    job=job if last else None,
                )

    async def _deliver(
        self,
        place: Place,
        text: str,
        markup: InlineKeyboardMarkup | None = None,
        *,
        key: str | None = None,
        job: Job[object] | None = None,
    ) -> Place:
        """Send one message and return where it went. Its commit leaves `key` behind, or ends `job`."""

        async def record(result: MessageSent | MessageRefused) -> None:
            await (job.finish(result) if job else self._engine.submit(result, key=key))

        async def send() -> None:
            try:
                message = await self._bot.send_message(
                    place.chat,
                    text,
                    message_thread_id=place.thread,
                    reply_markup=markup,
                    link_preview_options=NO_PREVIEW,
                )
            except BadRequest as error:
                if place.thread is None and client.says(error, "topic_closed"):
                    raise TelegramError("General is closed, and there is nowhere else to send") from error
                raise
            await record(MessageSent(place, message.message_id))

        try:
            await self._write(send, urgent=True)
        except BadRequest as error:
            if place.thread and (client.topic_is_gone(error) or client.says(error, "topic_closed")):
                general = replace(place, thread=None)
                topic = self._engine.state.sessions[place.session_id].title
                await self._deliver(general, self._wording.say("send", "detour", topic=topic))
                return await self._deliver(general, text, markup, key=key, job=job)
            log.error("telegram.message_refused", error=str(error))
            with suppress(BadRequest):
                word = self._wording.say("send", "refused", error=error)
                await self._write(
                    lambda: self._bot.send_message(place.chat, word, message_thread_id=place.thread),
                    urgent=True,
                )
            await record(MessageRefused(text, str(error)))
        return place

    async def _write(
        self, request: Callable[[], Awaitable[object]], *, urgent: bool = False, counts: bool = True
    ) -> None:
        """Repeat a request until it succeeds or is refused for good."""
        backoff = Backoff()
        while True:
            try:
                async with self._pacer.turn(urgent=urgent, counts=counts):
                    await request()
            except TelegramError as error:
                if client.is_final(error):
                    raise
                log.warning("telegram.write_failed", error=str(error), retry_in=backoff.next)
                await backoff.wait()
            else:
                return
