"""Waits that double after each failure, up to a ceiling."""

import asyncio


class Backoff:
    def __init__(self, first: float = 0.25, most: float = 10) -> None:
        self._first = self.next = first
        self._most = most

    async def wait(self) -> None:
        seconds, self.next = self.next, min(self.next * 2, self._most)
        await asyncio.sleep(seconds)

    def reset(self) -> None:
        self.next = self._first
