"""What a person sees when they have pressed a button. It is a courtesy: the tap is already committed."""

import structlog
from telegram import Bot, CallbackQuery
from telegram.error import TelegramError

from openarms.core import chat_events, events, standing
from openarms.core.ask_events import AskAnswered
from openarms.core.card_events import CardRequested
from openarms.core.chore import DeletionDecided
from openarms.core.fleet import Place
from openarms.core.notices import Verb
from openarms.core.step import Reply
from openarms.runtime.engine import Engine
from openarms.telegram import client
from openarms.telegram.pacer import Pacers, Priority
from openarms.wording import Wording, excerpt

# Telegram takes 200 characters, and may count some as two.
_MAX_ANSWER = 180

log = structlog.get_logger(__name__)


class Taps:
    def __init__(self, engine: Engine, bot: Bot, pacers: Pacers, wording: Wording) -> None:
        self._engine = engine
        self._bot = bot
        self._pacers = pacers
        self._wording = wording

    async def acknowledge(self, tap: CallbackQuery, event: events.Input, reply: Reply) -> None:
        message = tap.message
        spent = message and not reply.refused and self._settles(event, message.message_id)
        try:
            await self._bot.answer_callback_query(tap.id, excerpt(self._outcome(event, reply), _MAX_ANSWER))
            if message and spent:
                async with self._pacers.writes(message.chat.id).turn(Priority.PROGRESS):
                    await self._bot.edit_message_reply_markup(message.chat.id, message.message_id)
        except TelegramError as error:
            log.info("telegram.tap_not_acknowledged", error=str(error))

    async def acknowledge_typed(self, place: Place, event: events.Input, reply: Reply) -> None:
        """For a button's words that were typed, where taps do not reach OpenArms."""
        try:
            async with self._pacers.writes(place.chat).turn(Priority.COMMAND):
                await client.post(self._bot, place, self._outcome(event, reply))
        except TelegramError as error:
            log.info("telegram.tap_not_acknowledged", error=str(error))

    def _settles(self, event: events.Input, message: int) -> bool:
        """Whether the message asked something that is now decided. A card's own is the board's to edit."""
        if not isinstance(event, CardRequested):
            return isinstance(event, chat_events.OldMessageDecided | DeletionDecided)
        card = self._engine.state.cards.get(event.card)
        in_lane = card and card.post and card.post.message == message
        return not in_lane and event.verb not in (Verb.DIFF, Verb.HOLD)

    def _outcome(self, event: events.Input, reply: Reply) -> str:
        wording, state = self._wording, self._engine.state
        if isinstance(event, chat_events.UpdateIgnored):
            return wording.say("tap", "not_yours")
        if isinstance(event, AskAnswered):
            return wording.say("tap", "ask_expired" if reply.refused else "done")
        if isinstance(event, chat_events.OldMessageDecided):
            return wording.say(
                "tap", "expired" if reply.refused else "delivered" if event.deliver else "dropped"
            )
        outcome = wording.say("tap", "outdated" if reply.refused else "done")
        if not isinstance(event, CardRequested):
            return outcome
        if event.verb is Verb.DIFF and not reply.refused:
            return wording.say("tap", "diff")
        if not ((card := state.cards.get(event.card)) and card.open):
            return outcome
        move = wording.next_move(standing.of(state, card, standing.seat_troubles(state)))
        return f"{outcome} {move}" if reply.refused else move
