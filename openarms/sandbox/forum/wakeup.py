"""Waiting without polling. A waiter checks its condition, then waits, with no await in between."""

import asyncio


class Wakeup:
    """Like asyncio.Condition, but plain functions can notify it and it is tied to no event loop."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], None] = {}

    def notify(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def wait(self) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = None
        try:
            await waiter
        finally:
            del self._waiters[waiter]
