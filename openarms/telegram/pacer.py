"""The chat's write budget, which all topics share: a sliding minute, and one write at a time.

A writer keeps its turn until its result is committed, so a crash can repeat one write at most.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from enum import IntEnum

from telegram.error import RetryAfter

WINDOW_SECONDS = 60


class Priority(IntEnum):
    COMMAND = 0
    ANSWER = 1
    BOARD = 2


# The most of a minute that each may use together with those after it, so that one before it finds room.
_SHARES = {Priority.COMMAND: 1, Priority.ANSWER: 0.85, Priority.BOARD: 0.5}


class Budget:
    """Says how long a write has to wait. A limit of 0 leaves only Telegram's own pauses."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._writes = [deque[float](maxlen=math.ceil(per_minute * _SHARES[level])) for level in Priority]
        self._paused_until = -math.inf

    def spend(self, priority: Priority) -> None:
        for window in self._writes[: priority + 1]:
            window.append(self._clock())

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._clock() + seconds)

    def delay(self, priority: Priority) -> float:
        full = (window for window in self._writes[: priority + 1] if window and len(window) == window.maxlen)
        free_at = max([self._paused_until, *(window[0] + WINDOW_SECONDS for window in full)])
        return max(0, free_at - self._clock())


class Pacer:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._lines = [deque[object]() for _ in Priority]
        self._busy = False
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, priority: Priority, *, counts: bool = True) -> AsyncIterator[None]:
        """Writers go by priority, and equals in their order. A 429 raised inside pauses them all."""
        await self._wait(priority)
        self._busy = True
        try:
            yield
        except RetryAfter as flood:
            wait = flood.retry_after
            self._budget.pause(wait.total_seconds() if isinstance(wait, timedelta) else wait)
            raise
        finally:
            # Counted at the end: Telegram's own minute began somewhere within the call.
            if counts:
                self._budget.spend(priority)
            self._busy = False
            self._notify()

    async def close(self) -> None:
        """Wait for the write under way, and allow no other."""
        self._budget.pause(math.inf)
        while self._busy:
            await self._changed.wait()

    async def _wait(self, priority: Priority) -> None:
        ticket, line = object(), self._lines[priority]
        line.append(ticket)
        try:
            while True:
                first = line[0] is ticket and not any(self._lines[:priority])
                delay = self._budget.delay(priority) if first and not self._busy else None
                if delay == 0:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay and min(delay, WINDOW_SECONDS)):
                        await self._changed.wait()
        finally:
            line.remove(ticket)
            self._notify()

    def _notify(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()
