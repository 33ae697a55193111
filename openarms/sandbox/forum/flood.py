"""The group's flood limit: no 60 seconds ever hold more accepted writes than it allows."""

import math
from collections import deque
from collections.abc import Callable

from .refusals import too_many_requests

WINDOW_SECONDS = 60


class FloodLimit:
    def __init__(self, writes_per_minute: int, clock: Callable[[], float]) -> None:
        if writes_per_minute < 0:
            raise ValueError("writes_per_minute must be 0 (no limit) or more")
        self._clock = clock
        self._latest: deque[float] = deque(maxlen=writes_per_minute)

    def spend(self) -> None:
        """Count one write, or refuse it and say when the next will be accepted."""
        now = self._clock()
        if self._latest and len(self._latest) == self._latest.maxlen:
            wait = self._latest[0] + WINDOW_SECONDS - now
            if wait > 0:
                raise too_many_requests(math.ceil(wait))
        self._latest.append(now)
