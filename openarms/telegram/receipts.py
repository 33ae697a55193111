"""Says what has become of each message without a message: by a reaction on it, and by typing in its topic.

Like the board, this compares and writes the difference. A message that is answered at once gets neither.
"""

import asyncio
import time
from contextlib import suppress

import structlog
from telegram import Bot
from telegram.constants import ChatAction
from telegram.error import RetryAfter, TelegramError

from openarms.core import asks, supervision
from openarms.core.fleet import Place
from openarms.core.model import Run, RunKind, RunStatus
from openarms.core.notices import Notice
from openarms.core.state import State
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.telegram.pacer import Pacers, Priority, Unwanted

# A bot may react with only some emoji, among which are no tick and no hourglass.
SAVED, WORKING, BEHIND_A_TURN, AGENT_AWAY, NEEDS_OWNER = "👀", "✍", "🥱", "😴", "🙏"
_WAITS = {
    Notice.WAITS_FOR_TOPIC: BEHIND_A_TURN,
    Notice.WAITS_FOR_DESK: BEHIND_A_TURN,
    Notice.WAITS_FOR_RESTART: AGENT_AWAY,
    Notice.SEAT_ABSENT: AGENT_AWAY,
    Notice.WAITS_FOR_DIALOG: NEEDS_OWNER,
    Notice.WAITS_FOR_OWNER: NEEDS_OWNER,
}
_SETTLE_SECONDS = 0.4
# Telegram shows typing for five seconds.
_TYPING_SECONDS = 5

log = structlog.get_logger(__name__)
_Message = tuple[int, int]


class Receipts:
    def __init__(self, engine: Engine, bot: Bot, pacers: Pacers) -> None:
        self._engine = engine
        self._bot = bot
        self._pacers = pacers
        # The last daemon may have left any reaction on what is still open.
        self._shown: dict[_Message, str] = dict.fromkeys(_due(engine.state), "?")
        self._changed, self._working = asyncio.Event(), asyncio.Event()
        self._changed.set()

    def take(self, commit: Commit) -> None:
        changes = commit.changes
        if changes.runs.written or changes.arrivals.written or changes.seats.written or changes.asks.written:
            self._changed.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._type())
            while True:
                await self._changed.wait()
                await asyncio.sleep(_SETTLE_SECONDS)
                self._changed.clear()
                due = _due(self._engine.state)
                self._working.set()
                for message in [*due, *(message for message in self._shown if message not in due)]:
                    if due.get(message) != self._shown.get(message):
                        await self._react(message)

    async def _react(self, message: _Message) -> None:
        emoji = None
        try:
            async with self._pacers.light(message[0]).turn(Priority.ANSWER):
                if (emoji := _due(self._engine.state).get(message)) == self._shown.get(message):
                    raise Unwanted
                await self._bot.set_message_reaction(*message, emoji)
        except Unwanted:
            return
        except RetryAfter:
            self._changed.set()
            return
        except TelegramError as error:
            # A group may allow no reactions. A receipt is a courtesy, and a long wait is told in words.
            log.info("telegram.reaction_refused", error=str(error))
        if emoji:
            self._shown[message] = emoji
        else:
            self._shown.pop(message, None)

    async def _type(self) -> None:
        while True:
            await self._working.wait()
            self._working.clear()
            while places := _being_answered(self._engine.state):
                began = time.monotonic()
                for place in places:
                    with suppress(TelegramError, Unwanted):
                        async with self._pacers.light(place.chat).turn(Priority.PROGRESS):
                            if place not in _being_answered(self._engine.state):
                                raise Unwanted
                            await self._bot.send_chat_action(place.chat, ChatAction.TYPING, place.thread)
                await asyncio.sleep(began + _TYPING_SECONDS - time.monotonic())


def _asked(state: State) -> list[tuple[Run, Place]]:
    runs = ((run, state.sessions[run.session_id].place) for run in state.runs if run.kind is RunKind.ASK)
    return [(run, place) for run, place in runs if place]


def _due(state: State) -> dict[_Message, str]:
    due = {(arrival.parts[0].place.chat, arrival.parts[0].message): SAVED for arrival in state.arrivals}
    for run, place in _asked(state):
        if run.parts and run.parts[0].message and run.seat in state.fleet.seats:
            due[place.chat, run.parts[0].message] = _receipt(state, run)
    return due


def _receipt(state: State, run: Run) -> str:
    seat = state.seats[run.seat]
    if run.status is RunStatus.WAITING_HUMAN or asks.of_seat(state, seat.id):
        return NEEDS_OWNER
    if state.run_taken_by(seat.id) == run:
        return WORKING
    return _WAITS.get(supervision.why_waiting(state, seat, run), SAVED)


def _being_answered(state: State) -> list[Place]:
    asked = ((run, place) for run, place in _asked(state) if _receipt(state, run) == WORKING)
    return [place for run, place in asked if not ((turn := state.seats[run.seat].turn) and turn.silent)]
