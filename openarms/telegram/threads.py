"""Lists topics, reads their history and does the chores that the thread tools have asked for."""

import asyncio
import os
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import structlog
from telegram.error import BadRequest, Forbidden, TelegramError

from openarms.core import topics
from openarms.core.actions import DoChores
from openarms.core.chat_events import UserMessageReceived
from openarms.core.chore import (
    Batch,
    ChoreEnded,
    HistorySaved,
    ListedTopic,
    Op,
    Progress,
    TopicChanged,
    TopicsListed,
)
from openarms.core.events import FinalAnswerEmitted
from openarms.core.model import Session
from openarms.errors import Problem
from openarms.home import Home
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import client
from openarms.telegram.account import Account, AccountError, RemoteMessage, TopicGone
from openarms.telegram.pacer import Unwanted
from openarms.telegram.topic_calls import TopicCalls

# Within the 25 seconds for which a tool's caller waits.
READ_SECONDS = 18
NEEDS_LOGIN = "For all of it, the owner has to run `openarms telegram login`."
_TRIES = 6
_UPDATES_KEPT_SECONDS = 23 * 3600

log = structlog.get_logger(__name__)


class Threads:
    def __init__(
        self,
        engine: Engine,
        calls: TopicCalls,
        account: Account,
        home: Home,
        zone: ZoneInfo,
        caught_up: asyncio.Event,
        *,
        hears_all: bool,
    ) -> None:
        self._engine = engine
        self._calls = calls
        self._account = account
        self._home = home
        self._zone = zone
        self._caught_up = caught_up
        self._hears_all = hears_all

    async def refresh(self) -> str:
        """Bring the registry up to date, and return what a reader has to know of its gaps."""
        state = self._engine.state
        chat, listed = state.general.chat, None
        known = tuple(s.id for s in state.sessions if s.place and s.place.chat == chat and s.place.thread)
        caveat = f"These are only the topics that OpenArms has seen. {NEEDS_LOGIN}"
        if self._calls.has_account(chat):
            try:
                remote = await asyncio.wait_for(self._account.topics(chat), READ_SECONDS)
                listed, caveat = tuple(ListedTopic(t.id, t.title, t.closed) for t in remote), ""
            except (AccountError, TimeoutError) as error:
                caveat = f"These are the topics as last seen. {str(error) or 'Telegram took too long.'}"
        await self._engine.submit(TopicsListed(chat, listed, known))
        return caveat

    async def read(self, session: Session, limit: int) -> tuple[list[str], str]:
        """A topic's latest messages, and what a reader has to know of their gaps."""
        if session.deleted:
            return _text_of(session.history).split("\n\n")[-limit:], "It was deleted. This is what was saved."
        try:
            messages = await asyncio.wait_for(self._history(session, limit), READ_SECONDS)
        except TimeoutError:
            raise Problem("Telegram took too long. Ask for fewer messages.") from None
        caveat = "This is only what passed through OpenArms."
        if session.place and session.place.chat < 0:
            caveat = "" if self._calls.has_account(session.place.chat) else f"{caveat} {NEEDS_LOGIN}"
        return [self._line(message) for message in messages], caveat

    async def _history(self, session: Session, limit: int | None) -> list[RemoteMessage]:
        assert session.place
        if self._calls.has_account(session.place.chat):
            return await self._account.history(session.place.chat, session.place.thread, limit)
        store = self._engine.store
        asked = await store.events_of_kind(session.id, UserMessageReceived)
        answered = await store.events_of_kind(session.id, FinalAnswerEmitted)
        messages = [RemoteMessage(0, at, said.sender, True, said.text, "") for at, said in asked]
        messages += [RemoteMessage(0, at, "OpenArms", False, said.text, "") for at, said in answered]
        return sorted(messages, key=lambda message: message.at)[-limit if limit else 0 :]

    def _line(self, message: RemoteMessage) -> str:
        file = f" [{message.file}]" if message.file else ""
        text = "\n".join(line for line in message.text.split("\n") if line.strip())
        return (
            f"{datetime.fromtimestamp(message.at, self._zone):%Y-%m-%d %H:%M} {message.sender}:{file} {text}"
        )

    async def perform(self, job: Job[DoChores]) -> None:
        unsure = job.resumed
        while batch := self._engine.state.batches.get(job.action.batch):
            pending = (n for n, chore in enumerate(batch.chores) if chore.progress is Progress.PENDING)
            if (index := next(pending, None)) is None:
                return
            await self._engine.submit(await self._insist(batch, index, unsure))
            unsure = False

    async def _insist(self, batch: Batch, index: int, unsure: bool) -> ChoreEnded:
        backoff, failures = Backoff(first=1), 0
        while True:
            try:
                return await self._do(batch, index, unsure)
            except Unwanted as reason:
                return ChoreEnded(batch.id, index, Progress.REFUSED, str(reason))
            except TopicGone:
                if place := self._engine.state.sessions[batch.chores[index].session].place:
                    await self._engine.submit(TopicChanged(place, deleted=True))
                return ChoreEnded(batch.id, index, Progress.REFUSED, "it no longer exists")
            except (TelegramError, AccountError, OSError) as error:
                failures += not (wait := client.retry_after(error))
                lasting = isinstance(error, BadRequest | Forbidden | OSError) or getattr(
                    error, "lasting", False
                )
                if lasting or failures == _TRIES:
                    return ChoreEnded(batch.id, index, Progress.FAILED, str(error))
                log.warning("telegram.topic_change_failed", error=str(error), retry_in=wait or backoff.next)
                unsure = not wait
                await (asyncio.sleep(wait) if wait else backoff.wait())

    async def _do(self, batch: Batch, index: int, unsure: bool) -> ChoreEnded:
        chore, state = batch.chores[index], self._engine.state
        if chore.op in (Op.CREATE, Op.REBUILD):
            return await self._create(batch, index, unsure)
        session = state.sessions[chore.session]
        assert session.place
        assert session.place.thread
        chat, thread = session.place.chat, session.place.thread
        if chore.op is Op.RENAME:
            await self._calls.rename(chat, thread, chore.title)
        elif chore.op is not Op.DELETE:
            await self._calls.set_closed(chat, thread, chore.op is Op.ARCHIVE)
        else:
            return await self._delete(batch, index, session, unsure)
        return ChoreEnded(batch.id, index, Progress.DONE)

    async def _create(self, batch: Batch, index: int, unsure: bool) -> ChoreEnded:
        def check() -> None:
            current = self._engine.state.batches.get(batch.id)
            if not current or current.chores[index].progress is not Progress.PENDING:
                raise Unwanted

        if unsure:
            await self._caught_up.wait()
            await asyncio.sleep(client.ADOPTION_SECONDS)
        place = await self._calls.create(batch.chat, batch.chores[index].title, f"{batch.id}:{index}", check)
        return ChoreEnded(batch.id, index, Progress.DONE, place=place)

    async def _delete(self, batch: Batch, index: int, session: Session, unsure: bool) -> ChoreEnded:
        chore, state = batch.chores[index], self._engine.state
        await self._caught_up.wait()
        session = state.sessions[session.id]
        assert session.place
        assert session.place.thread
        try:
            messages = await self._history(session, None)
        except TopicGone:
            if not (unsure and session.history):
                raise
            return ChoreEnded(batch.id, index, Progress.DONE)
        by_account = self._calls.has_account(session.place.chat)
        is_bare = (
            not any(m.from_person for m in messages) if by_account else self._is_known_to_be_bare(session)
        )
        if not (chore.approved or (is_bare and not session.inherited)):
            return ChoreEnded(batch.id, index, Progress.NEEDS_TAP)
        file = self._home.histories / f"{session.number}-{session.place.thread}.txt"
        # A long topic is deleted in rounds, so an earlier try may have saved what is gone by now.
        saved = _text_of(session.history) or _text_of(session.inherited)
        known = set(saved.split("\n\n")) if session.history else set()
        lines = [saved, *(line for line in map(self._line, messages) if line not in known)]
        await asyncio.to_thread(_save, file, "\n\n".join(filter(None, lines)))
        await self._engine.submit(HistorySaved(session.id, str(file)))

        def check() -> None:
            current = state.sessions[session.id]
            if reason := topics.obstacle(state, current, Op.DELETE):
                raise Unwanted(reason)
            if current.heard != session.heard:
                raise Unwanted("somebody has just written in it")

        await self._calls.delete(session.place.chat, session.place.thread, check)
        return ChoreEnded(batch.id, index, Progress.DONE)

    def _is_known_to_be_bare(self, session: Session) -> bool:
        """With no account. Telegram keeps updates for a day, so some of an older topic's may be missing."""
        is_new = self._engine.clock() - session.made_at < _UPDATES_KEPT_SECONDS
        return is_new and self._hears_all and not session.heard


def _text_of(file: str) -> str:
    return Path(file).read_text(encoding="utf-8") if file and os.path.exists(file) else ""


def _save(file: Path, text: str) -> None:
    """On the disk for certain, since what it holds is about to be destroyed."""
    file.parent.mkdir(exist_ok=True)
    with file.with_suffix(".part").open("w", encoding="utf-8") as target:
        target.write(text)
        target.flush()
        os.fsync(target.fileno())
    file.with_suffix(".part").replace(file)
