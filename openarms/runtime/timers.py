"""Fires the timers that are in the state. They are records, so they survive a restart."""

import asyncio
import heapq
from contextlib import suppress

from openarms.core.events import TimerFired
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine

# The event loop's clock stops while a laptop sleeps, and timers follow the wall clock.
LONGEST_SLEEP = 60


class Timers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._due = sorted((timer.due, timer.id) for timer in engine.state.timers)
        self._changed = asyncio.Event()

    def take(self, commit: Commit) -> None:
        for timer in commit.changes.timers.written.values():
            if timer:
                heapq.heappush(self._due, (timer.due, timer.id))
                self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._fire_due()):
                    await self._changed.wait()

    def _fire_due(self) -> float | None:
        """Returns the seconds to sleep, or None when no timer is set."""
        while self._due:
            due, id = self._due[0]
            timer = self._engine.state.timers.get(id)
            if timer and timer.due == due:
                if (left := due - self._engine.clock()) > 0:
                    return min(left, LONGEST_SLEEP)
                self._engine.submit(TimerFired(timer.kind, timer.subject, due))
            heapq.heappop(self._due)
        return None
