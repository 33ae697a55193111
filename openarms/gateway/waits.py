"""Hooks that wait for the decision on their request."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from openarms.core.ask import Ask
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.seats.providers.base import Provider

# Within the time for which a client waits for any reply. The hook then asks again.
_SECONDS = 20


async def decision(engine: Engine, providers: Mapping[str, Provider], id: str) -> dict[str, Any]:
    changed = asyncio.Event()

    def take(commit: Commit) -> None:
        if id in commit.changes.asks.written:
            changed.set()

    with engine.broker.subscribe(take):
        if _is_held(engine.state.asks.get(id)):
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _SECONDS)
    if _is_held(engine.state.asks.get(id)):
        return {"waiting": True}
    ask = await engine.store.find(Ask, id)
    # One that has moved to the screen is answered there.
    if not (ask and ask.outcome and ask.permission and ask.permission.held and ask.seat in providers):
        return {"waiting": False, "allowed": False, "output": ""}
    return {
        "waiting": False,
        "allowed": ask.outcome.allows,
        "output": providers[ask.seat].decision(ask.outcome),
    }


def _is_held(ask: Ask | None) -> bool:
    return bool(ask and ask.permission and ask.permission.held and not ask.outcome)
