"""Hooks that wait for the decision on their request. Each asks again and again, which shows it is alive."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from openarms.core.ask import Ask
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.seats.providers.base import Provider

_POLL_SECONDS = 10


class Waits:
    def __init__(self, engine: Engine, providers: Mapping[str, Provider]) -> None:
        self._engine = engine
        self._providers = providers
        self._heard: dict[str, float] = {}

    async def decision(self, id: str) -> dict[str, Any]:
        engine, changed = self._engine, asyncio.Event()

        def take(commit: Commit) -> None:
            if id in commit.changes.asks.written:
                changed.set()

        self._heard = {ask: at for ask, at in self._heard.items() if engine.state.asks.get(ask)}
        self._heard[id] = time.monotonic()
        with engine.broker.subscribe(take), suppress(TimeoutError):
            if _is_held(engine.state.asks.get(id)):
                await asyncio.wait_for(changed.wait(), _POLL_SECONDS)
        if _is_held(engine.state.asks.get(id)):
            return {"waiting": True}
        ask = await engine.store.find(Ask, id)
        # One that has moved to the screen is answered there.
        if not (
            ask and ask.outcome and ask.permission and ask.permission.held and ask.seat in self._providers
        ):
            return {"waiting": False, "allowed": False, "output": ""}
        output = self._providers[ask.seat].decision(ask.outcome)
        return {"waiting": False, "allowed": ask.outcome.allows, "output": output}

    def has_given_up(self, ask: Ask) -> bool:
        now = time.monotonic()
        return _is_held(ask) and now - self._heard.setdefault(ask.id, now) > 3 * _POLL_SECONDS


def _is_held(ask: Ask | None) -> bool:
    return bool(ask and ask.permission and ask.permission.held and not ask.outcome)
