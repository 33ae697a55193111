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

from telegram.error import RetryAfter

WINDOW_SECONDS = 60
# The board never uses more than this share, so that an answer finds room.
BOARD_SHARE = 0.6


class Budget:
    """Says how long a write has to wait. A limit of 0 leaves only Telegram's own pauses."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._writes: deque[float] = deque(maxlen=per_minute)
        self._board_writes: deque[float] = deque(maxlen=math.ceil(per_minute * BOARD_SHARE))
        self._paused_until = -math.inf

    def spend(self, *, urgent: bool) -> None:
        for window in self._windows(urgent):
            window.append(self._clock())

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._clock() + seconds)

    def delay(self, *, urgent: bool) -> float:
        full = (window for window in self._windows(urgent) if window and len(window) == window.maxlen)
        free_at = max([self._paused_until, *(window[0] + WINDOW_SECONDS for window in full)])
        return max(0, free_at - self._clock())

    def _windows(self, urgent: bool) -> list[deque[float]]:
        return [self._writes] if urgent else [self._writes, self._board_writes]


class Pacer:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._lines: dict[bool, deque[object]] = {True: deque(), False: deque()}
        self._busy = False
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, *, urgent: bool, counts: bool = True) -> AsyncIterator[None]:
        """Urgent writers go first, and equals in their order. A 429 raised inside pauses them all."""
        await self._wait(urgent)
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
                self._budget.spend(urgent=urgent)
            self._busy = False
            self._notify()

    async def close(self) -> None:
        """Wait for the write under way, and allow no other."""
        self._budget.pause(math.inf)
        while self._busy:
            await self._changed.wait()

    async def _wait(self, urgent: bool) -> None:
        ticket, line = object(), self._lines[urgent]
        line.append(ticket)
        try:
            while True:
                first = line[0] is ticket and (urgent or not self._lines[True])
                delay = self._budget.delay(urgent=urgent) if first and not self._busy else None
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
