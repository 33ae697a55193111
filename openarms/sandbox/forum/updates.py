"""The bot's update queue. An update leaves it only when a later offset confirms it, or after a day."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

from .model import Json
from .refusals import Refusal
from .wakeup import Wakeup

RETENTION_SECONDS = 24 * 3600
OFFSET_SLACK = 10
REDELIVERABLE = 10_000
CONFLICT = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"


@dataclass(slots=True)
class _Entry:
    id: int
    update: Json
    queued_at: float
    # A repeat lies behind the bot's offset, which would confirm it unseen.
    repeat: bool
    served: bool = False


class UpdateQueue:
    def __init__(self, clock: Callable[[], float], changed: Wakeup) -> None:
        self.next_id = 1000
        self.allowed: list[str] = []
        self._clock = clock
        self._changed = changed
        self._pending: deque[_Entry] = deque()
        self._history: OrderedDict[int, Json] = OrderedDict()
        self._poll_news = Wakeup()
        self._polls = 0

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def pending(self) -> list[Json]:
        return [entry.update for entry in self._pending]

    def offer(self, kind: str, payload: Json) -> None:
        """Queue an update if the bot wants its kind. As in Telegram, the filter acts now, not at delivery."""
        if not self.allowed or kind in self.allowed:
            self.push({kind: payload})

    def push(self, update: Json) -> int:
        update = {"update_id": self.next_id} | update
        given = update["update_id"]
        update_id = given if isinstance(given, int) else self.next_id
        repeat = update_id < self.next_id
        self.next_id = max(self.next_id, update_id + 1)
        self._history[update_id] = update
        if len(self._history) > REDELIVERABLE:
            self._history.popitem(last=False)
        self._append(_Entry(update_id, update, self._clock(), repeat))
        return update_id

    def redeliver(self, update_id: int) -> None:
        if update_id not in self._history:
            raise ValueError(f"update {update_id} is not among the last {REDELIVERABLE}")
        self._append(_Entry(update_id, self._history[update_id], self._clock(), repeat=True))

    def keep_last(self, count: int) -> None:
        self._forget(len(self._pending) - count)

    async def poll(self, offset: int, limit: int, timeout: float) -> list[Json]:
        self._polls += 1
        this_poll = self._polls
        self._poll_news.notify()
        if offset < 0:
            self.keep_last(-offset)
        batch = self._serve(offset, limit)
        if batch or not timeout:
            return batch
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not batch:
                    await self._poll_news.wait()
                    if self._polls != this_poll:
                        raise Refusal(409, CONFLICT)
                    batch = self._serve(offset, limit)
        return batch

    def _append(self, entry: _Entry) -> None:
        self._pending.append(entry)
        self._poll_news.notify()
        self._changed.notify()

    def _serve(self, offset: int, limit: int) -> list[Json]:
        expiry = self._clock() - RETENTION_SECONDS
        self._forget(self._leading(lambda entry: entry.queued_at < expiry))
        if offset > 0:
            self._confirm(offset)
        batch = list(islice(self._pending, limit))
        for entry in batch:
            entry.served = True
        return [entry.update for entry in batch]

    def _confirm(self, offset: int) -> None:
        # Repeats and a lowered next_id put ids out of order, so first go by place in the queue.
        served = [entry.id for entry in takewhile(lambda entry: entry.served, self._pending)]
        if offset - 1 in served:
            self._forget(served.index(offset - 1) + 1)
        newest = self.next_id - 1
        if offset <= newest + OFFSET_SLACK:
            self._forget(self._leading(lambda e: e.id < offset and (e.served or not e.repeat)))

    def _leading(self, matches: Callable[[_Entry], bool]) -> int:
        return sum(1 for _ in takewhile(matches, self._pending))

    def _forget(self, count: int) -> None:
        for _ in range(count):
            self._pending.popleft()
            self._changed.notify()
