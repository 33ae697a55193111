"""Carries out committed actions, each in a task of its own, until it is recorded as done."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, TypeVar

import structlog

from openarms.core.actions import Action
from openarms.core.events import Input
from openarms.runtime.backoff import Backoff
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine

log = structlog.get_logger(__name__)
A = TypeVar("A", covariant=True)


class Job(Generic[A]):
    def __init__(self, engine: Engine, key: str, action: A, resumed: bool) -> None:
        self._engine = engine
        self.key = key
        self.action = action
        # An earlier try may have done some or all of it.
        self.resumed = resumed
        self.finished = False

    async def finish(self, result: Input | None = None) -> None:
        """Commit the result and the end of the action together."""
        self.finished = True
        await self._engine.submit(result, finishes=self.key)


Performer = Callable[[Job[Any]], Awaitable[None]]


class Outbox:
    def __init__(self, engine: Engine, performers: Mapping[type, Performer]) -> None:
        self._engine = engine
        self._performers = performers
        self._jobs: asyncio.Queue[Job[Action]] = asyncio.Queue()

    def resume(self, actions: Mapping[str, Action]) -> None:
        """Take up what the last daemon left. Call it before the first commit, to keep the order."""
        for key, action in actions.items():
            self._jobs.put_nowait(Job(self._engine, key, action, resumed=True))

    def take(self, commit: Commit) -> None:
        for key, action in commit.actions.items():
            self._jobs.put_nowait(Job(self._engine, key, action, resumed=False))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._perform(await self._jobs.get()))

    async def _perform(self, job: Job[Action]) -> None:
        backoff = Backoff(first=1, most=60)
        while not job.finished:
            try:
                await self._performers[type(job.action)](job)
            except Exception:
                log.exception("outbox.action_failed", type=type(job.action).__name__, retry_in=backoff.next)
                job.resumed = True
                await backoff.wait()
            else:
                if not job.finished:
                    await job.finish()
