"""Keeps one pinned message in General true: /status, less what changes by the minute."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import structlog
from telegram import Bot, BotCommand, BotCommandScopeChat
from telegram.error import BadRequest, TelegramError

from openarms.core.chat_events import SummaryPosted
from openarms.core.fleet import Place
from openarms.core.lengths import MAX_TEXT, units
from openarms.core.model import Summary
from openarms.core.notices import Command
from openarms.runtime.backoff import Backoff
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.telegram import client
from openarms.telegram.pacer import Pacers, Priority, Unwanted
from openarms.wording import Wording, status

SUMMARY = "summary"
# It uses at most this share of the chat's writes.
_SHARE = 0.2
# Changes come in runs, of which only the last is worth showing.
_SETTLE_SECONDS = 0.5

log = structlog.get_logger(__name__)


class PinnedSummary:
    def __init__(
        self, engine: Engine, bot: Bot, pacers: Pacers, wording: Wording, writes_per_minute: int
    ) -> None:
        self._engine = engine
        self._bot = bot
        self._pacers = pacers
        self._wording = wording
        self._rest = 60 / (writes_per_minute * _SHARE) if writes_per_minute else 0
        self._changed = asyncio.Event()
        self._may_pin = True

    @property
    def _place(self) -> Place:
        return self._engine.state.general

    def take(self, commit: Commit) -> None:
        changes = commit.changes
        if changes.cards.written or changes.seats.written or changes.runs.written:
            self._changed.set()

    async def run(self) -> None:
        await self._offer_commands()
        backoff = Backoff(first=1, most=60)
        self._changed.set()
        while True:
            await self._changed.wait()
            await asyncio.sleep(_SETTLE_SECONDS)
            self._changed.clear()
            try:
                if outdated := self._outdated():
                    await self._write()
                await self._pin()
                await asyncio.sleep(self._rest if outdated else 0)
            except Unwanted:
                pass
            except TelegramError as error:
                log.warning("summary.write_failed", error=str(error), retry_in=backoff.next)
                self._changed.set()
                await backoff.wait()
            else:
                backoff.reset()

    async def _offer_commands(self) -> None:
        """The menu is a convenience: the commands work without it."""
        commands = [BotCommand(command, self._wording.say("command", command)) for command in Command]
        with suppress(TelegramError):
            await self._bot.set_my_commands(commands, BotCommandScopeChat(self._place.chat))

    def _shown(self) -> Summary | None:
        shown = self._engine.state.summaries.get(SUMMARY)
        return shown if shown and shown.message and shown.place == self._place else None

    def _outdated(self) -> str | None:
        """The text that it should have. It is first posted when there is something to say."""
        listed, shown = status.items(self._wording, self._engine.state, with_turns=False), self._shown()
        texts = (status.text(self._wording, listed, timed=False, shown=n) for n in range(status.SHOWN, 0, -1))
        text = next(text for text in texts if units(text) <= MAX_TEXT)
        has_begun = listed or self._engine.state.summaries.get(SUMMARY)
        return text if (shown.text != text if shown else has_begun) else None

    async def _write(self) -> None:
        async with self._pacers.writes(self._place.chat).turn(Priority.PROGRESS):
            if not (text := self._outdated()):
                raise Unwanted
            if shown := self._shown():
                there = await client.edit(self._bot, self._place, shown.message, text)
                # If it is gone, posting it anew is another write, and takes another turn.
                summary = replace(shown, text=text, message=shown.message if there else 0)
                self._changed.set()
            else:
                summary = Summary(SUMMARY, self._place, await client.post(self._bot, self._place, text), text)
            await self._engine.submit(SummaryPosted(summary))
        self._may_pin = True

    async def _pin(self) -> None:
        """Without the right to pin, it is tried again after each edit."""
        if not (shown := self._shown()) or shown.pinned or not self._may_pin:
            return
        try:
            async with self._pacers.writes(self._place.chat).turn(Priority.PROGRESS):
                await self._bot.pin_chat_message(self._place.chat, shown.message, disable_notification=True)
        except BadRequest as error:
            # Not modified: it was pinned just before a crash.
            if not client.says(error, "not_modified"):
                log.warning("summary.not_pinned", error=str(error))
                self._may_pin = False
                return
        await self._engine.submit(SummaryPosted(replace(shown, pinned=True)))
