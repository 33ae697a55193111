"""Keeps the lanes true: compares what Telegram shows with what it should, and writes the difference.

What to write is decided only when the budget allows a write, so a state that is already past is
never shown.
"""

import asyncio
import secrets
from contextlib import suppress

import structlog
from telegram.error import BadRequest, ChatMigrated, NetworkError, TelegramError

from openarms.core import chat_events, standing
from openarms.core.actions import RemovePost
from openarms.core.board import place_of
from openarms.core.card import Card, Post
from openarms.core.model import Lane
from openarms.runtime.backoff import Backoff
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import buttons, client, content
from openarms.telegram.account import AccountError
from openarms.telegram.pacer import Priority, Unwanted
from openarms.telegram.topic_calls import TopicCalls
from openarms.telegram.writer import Writer
from openarms.wording import Wording

log = structlog.get_logger(__name__)


class Board:
    def __init__(
        self, engine: Engine, writer: Writer, calls: TopicCalls, wording: Wording, caught_up: asyncio.Event
    ) -> None:
        self._engine = engine
        self._writer = writer
        self._bot = writer.bot
        self._calls = calls
        self._wording = wording
        self._caught_up = caught_up
        # Cards that may differ from their messages, in the order of their changes.
        self._suspects = dict.fromkeys(card.id for card in engine.state.cards)
        self._troubles: dict[str, standing.Standing] = {}
        self._at_desk: set[str] = set()
        self._changed = asyncio.Event()

    def take(self, commit: Commit) -> None:
        changes, state = commit.changes, self._engine.state
        suspects = list(changes.cards.written)
        if changes.lanes.written:
            suspects += [card.id for card in state.cards]
        # A card names what it waits for, which may be a seat's trouble.
        if changes.seats.written or changes.runs.written:
            earlier, self._troubles = self._troubles, standing.seat_troubles(state)
            was_at_desk, self._at_desk = self._at_desk, {seat.id for seat in state.seats if seat.at_desk}
            if (earlier, was_at_desk) != (self._troubles, self._at_desk):
                suspects += [card.id for card in state.cards.open()]
        if suspects or changes.lanes.written or changes.told.written:
            self._suspects |= dict.fromkeys(suspects)
            self._changed.set()

    async def run(self) -> None:
        backoff = Backoff(first=1, most=60)
        while True:
            self._changed.clear()
            try:
                if lane := self._missing_lane():
                    await self._open_lane(lane)
                elif self._outdated_card():
                    await self._show_card()
                else:
                    await self._changed.wait()
            except Unwanted:
                pass
            except ChatMigrated as moved:
                old = self._engine.state.general.chat
                await self._engine.submit(chat_events.ChatMigrated(old, moved.new_chat_id))
            except (TelegramError, AccountError) as error:
                log.warning("board.write_failed", error=str(error), retry_in=backoff.next)
                await self._tell_if_unable(error)
                await asyncio.sleep(client.retry_after(error))
                await backoff.wait()
            else:
                backoff.reset()

    async def _tell_if_unable(self, error: Exception) -> None:
        if client.says(error, "not a forum", "rights to create a topic"):
            chat = self._engine.state.general.chat
            await self._engine.submit(
                chat_events.LanesRefused(str(error)), key=f"lanes-refused:{chat}:{error}"
            )

    def _missing_lane(self) -> Lane | None:
        return next((lane for lane in Lane if place_of(self._engine.state, lane) is None), None)

    def _outdated_card(self) -> tuple[Card, content.Content] | None:
        state = self._engine.state
        # A finished card comes first: its write is the one that no later change makes a waste.
        still_open = {card.id for card in state.cards.open()}
        for id in sorted(self._suspects, key=still_open.__contains__):
            if card := state.cards.get(id):
                due = content.of_card(self._wording, state, card, self._troubles)
                shown = (
                    card.post and card.post.message and (card.post.place, card.post.text, card.post.buttons)
                )
                if shown != (place_of(state, card.lane), due.rich.text, due.buttons):
                    return card, due
            del self._suspects[id]
        return None

    async def _open_lane(self, lane: Lane) -> None:
        def check() -> None:
            if not self._caught_up.is_set() or place_of(self._engine.state, lane):
                raise Unwanted

        # A topic made just before a crash or a lost reply is waiting among the updates, to be adopted.
        await self._caught_up.wait()
        chat = self._engine.state.general.chat
        try:
            place = await self._calls.create(chat, self._wording.lane(lane), secrets.token_hex(8), check)
        except (NetworkError, AccountError) as error:
            if not isinstance(error, BadRequest):
                await asyncio.sleep(client.ADOPTION_SECONDS)
            raise
        await self._engine.submit(chat_events.LaneOpened(lane, place))

    async def remove_post(self, job: Job[RemovePost]) -> None:
        post, writer = job.action.post, self._writer
        chat = post.place.chat
        try:
            await writer.insist(
                writer.pacers.light(chat),
                Priority.CARD,
                lambda _: self._bot.delete_message(chat, post.message),
            )
        except BadRequest as error:
            if client.says(error, "not found"):
                return
            # Telegram keeps a message that is over 48 hours old, so it becomes a pointer.
            lane = self._wording.lane(job.action.moved_to)
            text = self._wording.say("card", "moved", title=post.text.partition("\n")[0], lane=lane)
            with suppress(BadRequest):
                await writer.insist(
                    writer.pacers.writes(chat),
                    Priority.CARD,
                    lambda _: client.edit(self._bot, post.place, post.message, text),
                )

    async def _show_card(self) -> None:
        async with self._writer.pacers.writes(self._engine.state.general.chat).turn(Priority.CARD):
            if not (outdated := self._outdated_card()):
                raise Unwanted
            card, due = outdated
            if not (place := place_of(self._engine.state, card.lane)):
                raise Unwanted
            # To the back of the line, so that a card that keeps failing holds up no other.
            self._suspects[card.id] = self._suspects.pop(card.id)
            markup = buttons.keyboard(due.buttons, self._wording)
            message = card.post.message if card.post and card.post.place == place else None
            try:
                if not message:
                    message = await client.post(self._bot, place, due.rich.text, markup)
                elif not await client.edit(self._bot, place, message, due.rich.text, markup):
                    # It is gone. Posting it anew is another write, and takes another turn.
                    message = 0
            except BadRequest as error:
                if not client.topic_is_gone(error):
                    raise
                await self._engine.submit(chat_events.LaneLost(card.lane))
            else:
                post = Post(card.lane, place, message, due.rich.text, due.buttons)
                await self._engine.submit(chat_events.CardPosted(card.id, post))
