"""Takes updates from Hermes's gateway, for people who keep that on the bot."""

import asyncio
from typing import Any

from telegram import Bot

from openarms.runtime.engine import Engine
from openarms.telegram.taps import Taps
from openarms.telegram.updates import UpdateReader


class Handover:
    def __init__(self, engine: Engine, bot: Bot, reader: UpdateReader, taps: Taps, *, enabled: bool) -> None:
        self.caught_up = asyncio.Event()

    async def run(self) -> None:
        self.caught_up.set()

    async def take(self, *, update: dict[str, Any]) -> dict[str, Any]:
        return {"taken": False}
