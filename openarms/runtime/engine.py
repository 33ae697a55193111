"""The single writer. It reduces whatever is queued and commits it in one transaction.

`Engine.state` only ever holds what is on disk, and `submit` resolves only once its input is there.
"""

import asyncio
import base64
import os
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import structlog
from sqlalchemy.exc import OperationalError

from openarms.core.events import EventSetAside, Input
from openarms.core.reducer import reduce
from openarms.core.state import State
from openarms.core.step import Reply, Step
from openarms.runtime.backoff import Backoff
from openarms.runtime.broker import Broker, Commit
from openarms.store.batch import Batch
from openarms.store.database import Store

MAX_BATCH = 500

log = structlog.get_logger(__name__)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Submission:
    event: Input | None
    key: str | None
    finishes: str | None
    reply: asyncio.Future[Reply]


class Engine:
    def __init__(self, store: Store, state: State, clock: Callable[[], float] = time.time) -> None:
        self.store = store
        self.state = state
        self.clock = clock
        self.broker = Broker()
        self._queue: deque[_Submission] = deque()
        self._queued = asyncio.Event()

    def submit(
        self, event: Input | None, *, key: str | None = None, finishes: str | None = None
    ) -> asyncio.Future[Reply]:
        """Queue an input. Inputs take effect in the order of these calls.

        An input whose `key` has been seen has no effect and gets the first one's reply. `finishes`
        names an action that leaves the outbox in the same transaction.
        """
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._queue.append(_Submission(event, key, finishes, reply))
        self._queued.set()
        return reply

    async def run(self) -> None:
        while True:
            await self._queued.wait()
            self._queued.clear()
            while self._queue:
                await self._commit([self._queue.popleft() for _ in range(min(len(self._queue), MAX_BATCH))])

    async def _commit(self, submissions: list[_Submission]) -> None:
        keys = {submission.key for submission in submissions if submission.key}
        known = await _insist(lambda: self.store.replies(keys))
        commit, batch, replies = Commit([], self.state.draft(), {}), Batch(), []
        for submission in submissions:
            reply = known.get(submission.key or "")
            if submission.event is not None and reply is None:
                step = self._reduce(commit.changes, submission.event, submission.key, batch)
                commit.changes.absorb(step)
                commit.log.extend(step.log)
                commit.actions.update(step.actions)
                reply = step.reply
                if submission.key:
                    known[submission.key] = reply
            if submission.finishes:
                batch.finished.append(submission.finishes)
            replies.append(reply or Reply())
        await _insist(lambda: self.store.write(batch))
        self.state.absorb(commit.changes)
        self.broker.publish(commit)
        for submission, reply in zip(submissions, replies, strict=True):
            if not submission.reply.cancelled():
                submission.reply.set_result(reply)

    def _reduce(self, state: State, event: Input, key: str | None, batch: Batch) -> Step:
        nonce = base64.b32encode(os.urandom(10)).decode().lower()[:12]
        try:
            step = reduce(state, event, self.clock(), nonce)
            batch.add(step, key)
        except Exception as error:
            log.exception("engine.event_set_aside", type=type(event).__name__)
            step = reduce(state, EventSetAside(ascii(event), ascii(error)), self.clock(), nonce)
            step.reply = Reply("OpenArms could not handle that. The cause is in its log.", refused=True)
            batch.add(step, key)
        return step


async def _insist(operation: Callable[[], Awaitable[T]]) -> T:
    """A full disk or a locked database passes. Until it does, nothing is confirmed to anyone."""
    backoff = Backoff()
    while True:
        try:
            return await operation()
        except OperationalError as error:
            log.error("store.unavailable", error=str(error.orig), retry_in=backoff.next)
            await backoff.wait()
