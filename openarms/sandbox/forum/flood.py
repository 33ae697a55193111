"""A chat's flood limit: no window ever holds more accepted writes than it allows."""

import math
from collections import deque
from collections.abc import Callable

from .refusals import too_many_requests

WINDOW_SECONDS = 60


class FloodLimit:
    def __init__(
        self, writes_per_minute: int, clock: Callable[[], float], window: int = WINDOW_SECONDS
    ) -> None:
        """With a shorter `window`, the same rate allows only shorter bursts."""
        if writes_per_minute < 0:
            raise ValueError("writes_per_minute must be 0 (no limit) or more")
        self._clock = clock
        self._window = window
        self._latest: deque[float] = deque(maxlen=writes_per_minute * window // WINDOW_SECONDS)

    def spend(self) -> None:
        """Count one write, or refuse it and say when the next will be accepted."""
        now = self._clock()
        if self._latest and len(self._latest) == self._latest.maxlen:
            wait = self._latest[0] + self._window - now
            if wait > 0:
                raise too_many_requests(math.ceil(wait))
        self._latest.append(now)
