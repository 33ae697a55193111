"""Sends answers, notices and views. Those of one priority keep their order within a topic, and each topic
has one place in the line for the budget, so none starves another.

What has waited for the budget is brought up to date: it is dropped if it no longer holds, and takes along
whatever has gathered behind it.
"""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field, replace

import structlog
from telegram.error import BadRequest

from openarms.core.actions import SendAnswer, SendNotice, SendView
from openarms.core.chat_events import MessageRefused, MessageSent
from openarms.core.fleet import Place
from openarms.core.lengths import MAX_TEXT
from openarms.core.notices import View
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import markdown
from openarms.telegram.content import WITH_ITS_BUTTONS, Composer, Content
from openarms.telegram.pacer import Priority, Unwanted
from openarms.telegram.writer import Writer
from openarms.wording import Wording

_BETWEEN = "\n\n⸻\n\n"

log = structlog.get_logger(__name__)
Sending = Job[SendAnswer | SendNotice | SendView]


@dataclass(slots=True)
class _Line:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    jobs: list[Sending] = field(default_factory=list)


class Sender:
    def __init__(self, engine: Engine, writer: Writer, wording: Wording, composer: Composer) -> None:
        self._composer = composer
        self._engine = engine
        self._writer = writer
        self._wording = wording
        self._lines: defaultdict[tuple[Place, Priority], _Line] = defaultdict(_Line)

    def line(self, place: Place, priority: Priority) -> asyncio.Lock:
        return self._lines[place, priority].lock

    async def send(self, job: Sending) -> None:
        priority = _priority(job.action)
        line = self._lines[job.action.place, priority]
        line.jobs.append(job)
        try:
            async with line.lock:
                repeated = isinstance(job.action, SendView) and any(
                    j.action == job.action for j in line.jobs[1:]
                )
                if not (job.finished or repeated) and (content := await self._composer.compose(job.action)):
                    await self._send(job, content, priority, line)
        finally:
            line.jobs.remove(job)

    async def _send(self, job: Sending, whole: Content, priority: Priority, line: _Line) -> None:
        place = job.action.place
        *first, last = [whole.rich] if whole.file else markdown.split(whole.rich, MAX_TEXT) or [whole.rich]
        for number, part in enumerate(first, 1):
            key = f"sent:{job.key}:{number}"
            if not (job.resumed and await self._engine.store.has_receipt(key)):
                place = await self._part(place, replace(whole, rich=part, buttons=()), priority, key)
        first_draft = replace(whole, rich=last)
        taken, sent = [job], first_draft

        def update() -> Content:
            nonlocal sent
            current = self._composer.notice(job.action) if isinstance(job.action, SendNotice) else first_draft
            if not current:
                raise Unwanted
            del taken[1:]
            sent = self._with_followers(current if _fits(current) else first_draft, line.jobs[1:], taken)
            return sent

        async def record(place: Place, message: int) -> None:
            others = (other.finish() for other in taken[1:])
            await asyncio.gather(job.finish(MessageSent(place, message, sent.card)), *others)

        try:
            await self._writer.deliver(place, sent, priority, record, None if first else update)
        except BadRequest as error:
            if whole.file and isinstance(job.action, SendAnswer):
                await self._send(
                    job, replace(whole, rich=markdown.Rich(job.action.text), file=None), priority, line
                )
                return
            await job.finish(await self._refused(place, whole, priority, error))

    async def _part(self, place: Place, content: Content, priority: Priority, key: str) -> Place:
        async def record(place: Place, message: int) -> None:
            await self._engine.submit(MessageSent(place, message, content.card), key=key)

        try:
            return await self._writer.deliver(place, content, priority, record)
        except BadRequest as error:
            await self._engine.submit(await self._refused(place, content, priority, error), key=key)
            return place

    def _with_followers(self, content: Content, waiting: list[Sending], taken: list[Sending]) -> Content:
        """Buttons belong to one message, so only what has none is merged."""
        for job in (job for job in waiting if not job.finished):
            if content.buttons or content.file or isinstance(job.action, SendView):
                break
            if not (follower := self._composer.brief(job.action)):
                break
            rich = markdown.join([content.rich, follower.rich], _BETWEEN)
            card = content.card if content.card == follower.card else None
            merged = Content(rich, card=card, silent=content.silent and follower.silent)
            if follower.buttons or not _fits(merged):
                break
            content = merged
            taken.append(job)
        return content

    async def _refused(
        self, place: Place, content: Content, priority: Priority, error: BadRequest
    ) -> MessageRefused:
        log.error("telegram.message_refused", error=str(error))
        await self._writer.say(place, self._wording.say("send", "refused", error=error), priority)
        return MessageRefused(content.rich.text, str(error))


def _fits(content: Content) -> bool:
    return len(markdown.split(content.rich, MAX_TEXT)) == 1


def _priority(action: SendAnswer | SendNotice | SendView) -> Priority:
    if isinstance(action, SendAnswer):
        return Priority.ANSWER if action.awaited else Priority.RESULT
    if isinstance(action, SendView):
        return Priority.COMMAND if action.for_owner and action.view is not View.DIGEST else Priority.RESULT
    if action.notice.answers_a_command:
        return Priority.COMMAND
    if action.notice.answers_a_message:
        return Priority.ANSWER
    return Priority.DECISION if action.buttons or action.notice in WITH_ITS_BUTTONS else Priority.RESULT
