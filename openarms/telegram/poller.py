"""Takes updates from Telegram. An offset confirms them, so it is sent only after they are committed.

Nothing here waits for a write: a full budget or a hung send never holds input up.
"""

import asyncio
from dataclasses import replace
from typing import Any

import structlog
from telegram import Bot
from telegram.error import Conflict, InvalidToken, TelegramError

from openarms.core import chat_events
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.telegram.taps import Taps
from openarms.telegram.updates import Incoming, UpdateReader

LONG_POLL_SECONDS = 25
_KINDS = ["message", "edited_message", "callback_query"]

log = structlog.get_logger(__name__)


class Poller:
    def __init__(
        self, engine: Engine, bot: Bot, reader: UpdateReader, taps: Taps, *, skip_backlog: bool
    ) -> None:
        self._engine = engine
        self._bot = bot
        self._reader = reader
        self._taps = taps
        self._skipping = skip_backlog
        self._offset: int | None = None
        # Set while nothing is known to be waiting at Telegram.
        self.caught_up = asyncio.Event()

    async def run(self) -> None:
        backoff = Backoff(most=10)
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    updates = await self._fetch()
                except Exception as error:
                    self.caught_up.clear()
                    log.warning("telegram.poll_failed", error=_explain(error), retry_in=backoff.next)
                    await backoff.wait()
                    continue
                backoff.reset()
                await self._store(updates, tasks)

    async def _fetch(self) -> list[Any]:
        seconds = LONG_POLL_SECONDS if self.caught_up.is_set() else 0
        updates = await self._bot.do_api_request(
            "getUpdates",
            {"offset": self._offset, "timeout": seconds, "allowed_updates": _KINDS},
            read_timeout=seconds + 10,
        )
        if not isinstance(updates, list) or (updates and not _ids(updates)):
            raise TelegramError("the reply is not a list of updates")
        if updates and not self._reader.username:
            self._reader.username = (await self._bot.get_me()).username or ""
        return updates

    async def _store(self, updates: list[Any], tasks: asyncio.TaskGroup) -> None:
        arrivals = [self._read(update) for update in updates]
        arrivals = [*map(_marked, arrivals, [*arrivals[1:], None])]
        replies = await asyncio.gather(*(self._engine.submit(a.event, key=a.key) for a in arrivals))
        for arrival, reply in zip(arrivals, replies, strict=True):
            if arrival.tap:
                tasks.create_task(self._taps.acknowledge(arrival.tap, arrival.event, reply))
        # A used offset is dropped: later ids may be lower, and it would confirm them unseen.
        self._offset = _ids(updates)[-1] + 1 if updates else None
        if not updates:
            self._skipping = False
            self.caught_up.set()

    def _read(self, update: Any) -> Incoming:
        arrival = self._reader.read(update)
        if self._skipping and isinstance(
            arrival.event, chat_events.UserMessageReceived | chat_events.CommandReceived
        ):
            arrival = Incoming(
                chat_events.UpdateIgnored("the backlog was skipped", place=arrival.event.place), arrival.key
            )
        if isinstance(arrival.event, chat_events.UpdateIgnored):
            log.info("telegram.update_ignored", reason=arrival.event.reason)
        return arrival


def _marked(arrival: Incoming, following: Incoming | None) -> Incoming:
    """A client sends the comment on a forward just before it, as a message of its own."""
    said, then = arrival.event, following and following.event
    if isinstance(said, chat_events.UserMessageReceived) and isinstance(
        then, chat_events.UserMessageReceived
    ):
        leads = then.forwarded and (then.place, then.author) == (said.place, said.author)
        return replace(arrival, event=replace(said, leads=leads))
    return arrival


def _ids(updates: list[Any]) -> list[int]:
    return [u["update_id"] for u in updates if isinstance(u, dict) and isinstance(u.get("update_id"), int)]


def _explain(error: Exception) -> str:
    if isinstance(error, InvalidToken):
        return "Telegram does not accept OPENARMS_TELEGRAM_BOT_TOKEN, or the API address is wrong"
    if isinstance(error, Conflict):
        return f"another program is taking this bot's updates ({error})"
    return str(error) or type(error).__name__
