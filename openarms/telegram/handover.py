"""Takes updates from Hermes's gateway, for people who keep that on the bot.

`taken` makes Hermes drop the message, so it is said only of one that is committed and will be answered.
Whatever is not taken is Hermes's own business, and is not stored.
"""

import asyncio
import hashlib
import re
import time
from typing import Any

import structlog
from telegram import Bot

from openarms.core import chat_events, events
from openarms.core.fleet import Place
from openarms.core.step import Reply
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.telegram.taps import Taps
from openarms.telegram.updates import Incoming, UpdateReader

_ANY_COMMAND = re.compile(r"/\w+(?:@\w+)?(?:\s|$)", re.ASCII)
_ENVELOPE = ("message_id", "date", "chat", "from", "sender_chat", "message_thread_id", "is_topic_message")

log = structlog.get_logger(__name__)


class Handover:
    def __init__(self, engine: Engine, bot: Bot, reader: UpdateReader, taps: Taps, *, enabled: bool) -> None:
        self._engine = engine
        self._bot = bot
        self._reader = reader
        self._taps = taps
        self._enabled = enabled
        self._decisions: asyncio.Queue[tuple[Place, events.Input, Reply]] = asyncio.Queue()
        self._acknowledged: set[str | None] = set()
        # The gateway passes on no service messages, so the board has only Telegram itself to wait for.
        self.caught_up = asyncio.Event()

    async def run(self) -> None:
        await self._learn_username()
        self.caught_up.set()
        # Here and not in `take`, where the gateway would wait for the write budget.
        while True:
            await self._taps.acknowledge_typed(*await self._decisions.get())

    async def take(self, *, update: dict[str, Any], expires: float | None = None) -> dict[str, Any]:
        """After `expires`, on the monotonic clock, the gateway serves the message itself."""
        if not self._enabled or (expires is not None and time.monotonic() > expires):
            return {"taken": False}
        # An edit has its message's identity, so it counts only if that never arrived.
        message = update.get("message") or update.get("edited_message")
        first = self._reader.read({"update_id": 0, "message": message}, typed_taps=True)
        if reason := _why_left(first):
            log.info("telegram.update_ignored", reason=reason)
            return {"taken": False}
        arrivals = [first, *self._merged(message, update.get("merged_text"), first)]
        reply, *_ = await asyncio.gather(*(self._engine.submit(a.event, key=a.key) for a in arrivals))
        # For an edit, the reply may be to what the message said before.
        if first.typed_in and "message" in update and first.key not in self._acknowledged:
            self._acknowledged.add(first.key)
            self._decisions.put_nowait((first.typed_in, first.event, reply))
        return {"taken": bool(first.typed_in) or not reply.refused}

    def _merged(self, message: Any, text: object, first: Incoming) -> list[Incoming]:
        """What Hermes joined to a message is one of its own, so that it cannot spoil a decision."""
        if not text:
            return []
        follower = {name: message[name] for name in _ENVELOPE if name in message} | {"text": text}
        event = self._reader.read({"update_id": 0, "message": follower}).event
        return [Incoming(event, f"{first.key}:{hashlib.sha256(ascii(text).encode()).hexdigest()[:16]}")]

    async def _learn_username(self) -> None:
        backoff = Backoff()
        while True:
            try:
                self._reader.username = (await self._bot.get_me()).username or ""
                return
            except Exception as error:
                log.warning("telegram.bot_unknown", error=str(error), retry_in=backoff.next)
                await backoff.wait()


def _why_left(arrival: Incoming) -> str:
    match arrival.event:
        case chat_events.UpdateIgnored(reason=reason):
            return reason
        case chat_events.UserMessageReceived(text=text) if _ANY_COMMAND.match(text):
            return "it is a command for Hermes"
        case chat_events.UserMessageReceived() | chat_events.CommandReceived():
            return ""
    return "" if arrival.typed_in else "it is a service message"
