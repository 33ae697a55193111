"""The write budget, which all topics of a chat share: a sliding minute, and one write at a time.

A writer keeps its turn until its result is committed, so a crash can repeat one write at most.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from enum import IntEnum

from telegram.error import RetryAfter

from openarms.telegram import client

# Reactions, typing and deletes are not known to count as writes.
LIGHT_PER_MINUTE = 40
_PRIVATE_WRITES = _PRIVATE_SECONDS = 4


class Priority(IntEnum):
    COMMAND = 0
    ANSWER = 1
    DECISION = 2
    RESULT = 3
    CARD = 4
    PROGRESS = 5


# The most of a minute that each may use together with those after it, so that one before it finds room.
# That holds while nobody is talking too: a minute that was spent just before a person begins is still spent.
_SHARES = (1, 0.95, 0.65, 0.6, 0.6, 0.3)
# These go by which was served longest ago, so that none starves another. Results merge while they wait.
_PATIENCE_SECONDS = {Priority.RESULT: 15, Priority.CARD: 0, Priority.PROGRESS: 60}


class Budget:
    """Says how long a write has to wait. A limit of 0 leaves only Telegram's own pauses."""

    def __init__(
        self,
        limit: int,
        clock: Callable[[], float] = time.monotonic,
        *,
        seconds: float = 60,
        within: "Budget | None" = None,
    ) -> None:
        self.clock = clock
        self._limit, self._seconds, self._within = limit, seconds, within
        self._writes = deque[tuple[float, Priority]](maxlen=limit)
        self._paused_until = -math.inf

    def spend(self, priority: Priority) -> None:
        self._writes.append((self.clock(), priority))

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self.clock() + seconds)

    def delay(self, priority: Priority) -> float:
        at = max(self._paused_until, self._within._paused_until if self._within else -math.inf)
        for level in range(priority + 1 if self._limit else 0):
            times = [moment for moment, spent in self._writes if spent >= level]
            if len(times) >= (most := math.ceil(self._limit * _SHARES[level])):
                at = max(at, times[-most] + self._seconds)
        return max(0, at - self.clock())


class Pacer:
    def __init__(self, budget: Budget, writing: asyncio.Lock | None = None) -> None:
        self.budget = budget
        self._writing = writing
        self._lines = [deque[object]() for _ in Priority]
        self._served = dict.fromkeys(_PATIENCE_SECONDS, budget.clock())
        self._busy = False
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, priority: Priority, *, long: bool = False) -> AsyncIterator[bool]:
        """Writers go by priority, and equals in their order. A 429 raised inside pauses them all.

        It yields whether the budget held this one up. A `long` one, such as an upload, holds up nobody.
        """
        held_up = await self._wait(priority)
        spent = True
        if long:
            self.budget.spend(priority)
        else:
            self._busy = True
        try:
            async with self._writing if self._writing and not long else nullcontext():
                yield held_up
        except RetryAfter as flood:
            self.budget.pause(client.retry_after(flood))
            raise
        except Unwanted:
            spent = False
            raise
        finally:
            # Counted at the end, and an upload at both: Telegram's minute began somewhere within the call.
            if spent:
                self.budget.spend(priority)
                self._served[priority] = self.budget.clock()
            if not long:
                self._busy = False
            self._notify()

    async def _wait(self, priority: Priority) -> bool:
        ticket, line, held_up = object(), self._lines[priority], False
        line.append(ticket)
        try:
            while True:
                delay = self.budget.delay(priority)
                held_up = held_up or delay > 0
                if not delay and not self._busy and line[0] is ticket and self._next() is priority:
                    return held_up
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(delay, 60) or None):
                        await self._changed.wait()
        finally:
            line.remove(ticket)
            self._notify()

    def _next(self) -> Priority | None:
        def rank(priority: Priority) -> tuple[int, float]:
            if priority not in _PATIENCE_SECONDS:
                return priority, 0
            return Priority.RESULT, self._served[priority] + _PATIENCE_SECONDS[priority]

        ready = (level for level in Priority if self._lines[level] and not self.budget.delay(level))
        return min(ready, key=rank, default=None)

    def _notify(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()


class Unwanted(Exception):
    """Raised within a turn by a writer that finds nothing left to write. The turn costs nothing."""


class Pacers:
    """One for each chat's writes, and one for its light calls, which wait out the chat's 429 as well."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._writing = asyncio.Lock()
        self._chats: dict[int, tuple[Pacer, Pacer]] = {}

    def writes(self, chat: int) -> Pacer:
        return self._of(chat)[0]

    def light(self, chat: int) -> Pacer:
        return self._of(chat)[1]

    def _of(self, chat: int) -> tuple[Pacer, Pacer]:
        if chat not in self._chats:
            paced = bool(self._per_minute)
            private = Budget(_PRIVATE_WRITES * paced, seconds=_PRIVATE_SECONDS)
            budget = private if chat > 0 else Budget(self._per_minute)
            light = Budget(LIGHT_PER_MINUTE * paced, within=budget)
            self._chats[chat] = Pacer(budget, self._writing), Pacer(light)
        return self._chats[chat]

    async def close(self) -> None:
        """Wait for the write under way, and allow no other."""
        await self._writing.acquire()
