"""Keeps the lanes true: compares what Telegram shows with what it should, and writes the difference.

What to write is decided only when the budget allows a write, so a state that is already past is
never shown.
"""

import asyncio

import structlog
from telegram import Bot
from telegram.error import BadRequest, NetworkError, TelegramError

from openarms.core import events
from openarms.core.board import place_of
from openarms.core.fleet import Place
from openarms.core.model import Card, Lane, Post
from openarms.runtime.backoff import Backoff
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.telegram import client
from openarms.telegram.pacer import Pacer
from openarms.telegram.sender import NO_PREVIEW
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
        self._changed = asyncio.Event()

    def take(self, commit: Commit) -> None:
        changes = commit.changes
        cards = (
            [card.id for card in self._engine.state.cards] if changes.lanes.written else changes.cards.written
        )
        if cards or changes.lanes.written:
            self._suspects |= dict.fromkeys(cards)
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

    def _outdated_card(self) -> Card | None:
        for id in list(self._suspects):
            if card := self._engine.state.cards.get(id):
                shown = card.post and (card.post.place, card.post.text)
                if shown != (place_of(self._engine.state, card.lane), self._wording.card(card)):
                    return card
            del self._suspects[id]
        return None

    async def _open_lane(self) -> None:
        # A topic made just before a crash or a lost reply is waiting among the updates, to be adopted.
        await self._caught_up.wait()
        chat = self._engine.state.fleet.general.chat
        try:
            async with self._pacer.turn(urgent=False):
                if self._caught_up.is_set() and (lane := self._missing_lane()):
                    topic = await self._bot.create_forum_topic(chat, self._wording.lane(lane))
                    await self._engine.submit(events.LaneOpened(lane, Place(chat, topic.message_thread_id)))
        except NetworkError as error:
            if not isinstance(error, BadRequest):
                await asyncio.sleep(ADOPTION_SECONDS)
            raise

    async def _show_card(self) -> None:
        async with self._pacer.turn(urgent=False):
            if not (card := self._outdated_card()) or not (place := place_of(self._engine.state, card.lane)):
                return
            # To the back of the line, so that a card that keeps failing holds up no other.
            self._suspects[card.id] = self._suspects.pop(card.id)
            text = self._wording.card(card)
            try:
                message = await self._edit(card, place, text) or await self._post(place, text)
            except BadRequest as error:
                if not client.topic_is_gone(error):
                    raise
                await self._engine.submit(events.LaneLost(card.lane))
            else:
                await self._engine.submit(events.CardPosted(card.id, Post(card.lane, place, message, text)))

    async def _edit(self, card: Card, place: Place, text: str) -> int | None:
        if card.post is None or card.post.place != place:
            return None
        try:
            await self._bot.edit_message_text(
                text, place.chat, card.post.message, link_preview_options=NO_PREVIEW
            )
        except BadRequest as error:
            if client.says(error, "message to edit not found", "message can't be edited"):
                return None
            if not client.says(error, "message is not modified"):
                raise
        return card.post.message

    async def _post(self, place: Place, text: str) -> int:
        message = await self._bot.send_message(
            place.chat,
            text,
            message_thread_id=place.thread,
            disable_notification=True,
            link_preview_options=NO_PREVIEW,
        )
        return message.message_id
