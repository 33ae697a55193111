"""Keeps the lanes true: compares what Telegram shows with what it should, and writes the difference.

What to write is decided only when the budget allows a write, so a state that is already past is
never shown.
"""

import asyncio

import structlog
from telegram import Bot
from telegram.error import BadRequest, NetworkError, TelegramError

from openarms.core import events, standing
from openarms.core.board import place_of
from openarms.core.card import Card, Post
from openarms.core.fleet import Place
from openarms.core.model import Lane
from openarms.runtime.backoff import Backoff
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.telegram import buttons, client, content
from openarms.telegram.pacer import Pacer, Priority
from openarms.wording import Wording

# How long the service message of a topic that was made after all may take to arrive.
ADOPTION_SECONDS = 3

log = structlog.get_logger(__name__)


class Board:
    def __init__(
        self, engine: Engine, bot: Bot, pacer: Pacer, wording: Wording, caught_up: asyncio.Event
    ) -> None:
        self._engine = engine
        self._bot = bot
        self._pacer = pacer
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
        if suspects or changes.lanes.written:
            self._suspects |= dict.fromkeys(suspects)
            self._changed.set()

    async def run(self) -> None:
        backoff = Backoff(first=1, most=60)
        while True:
            self._changed.clear()
            try:
                if self._missing_lane():
                    await self._open_lane()
                elif self._outdated_card():
                    await self._show_card()
                else:
                    await self._changed.wait()
            except TelegramError as error:
                log.warning("board.write_failed", error=str(error), retry_in=backoff.next)
                await self._tell_if_unable(error)
                await backoff.wait()
            else:
                backoff.reset()

    async def _tell_if_unable(self, error: TelegramError) -> None:
        if client.says(error, "not a forum", "rights to create a topic"):
            chat = self._engine.state.fleet.general.chat
            await self._engine.submit(events.LanesRefused(str(error)), key=f"lanes-refused:{chat}:{error}")

    def _missing_lane(self) -> Lane | None:
        return next((lane for lane in Lane if place_of(self._engine.state, lane) is None), None)

    def _outdated_card(self) -> tuple[Card, content.Content] | None:
        state = self._engine.state
        for id in list(self._suspects):
            if card := state.cards.get(id):
                due = content.of_card(self._wording, state, card, self._troubles)
                shown = card.post and (card.post.place, card.post.text, card.post.buttons)
                if shown != (place_of(state, card.lane), due.text, due.buttons):
                    return card, due
            del self._suspects[id]
        return None

    async def _open_lane(self) -> None:
        # A topic made just before a crash or a lost reply is waiting among the updates, to be adopted.
        await self._caught_up.wait()
        chat = self._engine.state.fleet.general.chat
        try:
            async with self._pacer.turn(Priority.BOARD):
                if self._caught_up.is_set() and (lane := self._missing_lane()):
                    topic = await self._bot.create_forum_topic(chat, self._wording.lane(lane))
                    await self._engine.submit(events.LaneOpened(lane, Place(chat, topic.message_thread_id)))
        except NetworkError as error:
            if not isinstance(error, BadRequest):
                await asyncio.sleep(ADOPTION_SECONDS)
            raise

    async def _show_card(self) -> None:
        async with self._pacer.turn(Priority.BOARD):
            if not (outdated := self._outdated_card()):
                return
            card, due = outdated
            if not (place := place_of(self._engine.state, card.lane)):
                return
            # To the back of the line, so that a card that keeps failing holds up no other.
            self._suspects[card.id] = self._suspects.pop(card.id)
            markup = buttons.keyboard(due.buttons, self._wording)
            message = card.post.message if card.post and card.post.place == place else None
            try:
                if not (message and await client.edit(self._bot, place, message, due.text, markup)):
                    message = await client.post(self._bot, place, due.text, markup)
            except BadRequest as error:
                if not client.topic_is_gone(error):
                    raise
                await self._engine.submit(events.LaneLost(card.lane))
            else:
                post = Post(card.lane, place, message, due.text, due.buttons)
                await self._engine.submit(events.CardPosted(card.id, post))
