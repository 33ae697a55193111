"""Hook reports, oldest first. A file is removed only after its commit, and its name is its identity."""

import asyncio
import os
from pathlib import Path
from zoneinfo import ZoneInfo

import structlog

from openarms.core.events import HookKind, HookReported
from openarms.relay.hook import MAX_TEXT_BYTES
from openarms.runtime.engine import Engine
from openarms.seats.keys import SeatKeys
from openarms.timing.resets import reset_time

# For a hook that could write its file but not reach the socket, as in a sandbox.
SWEEP_SECONDS = 2

log = structlog.get_logger(__name__)


class Spool:
    def __init__(self, engine: Engine, folder: Path, keys: SeatKeys, zone: ZoneInfo) -> None:
        self._zone = zone
        self._engine = engine
        self._folder = folder
        self._keys = keys
        self._draining = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            await self.drain()

    async def drain(self) -> None:
        """Returns when every report made before the call is committed."""
        async with self._draining:
            names = sorted(name for name in os.listdir(self._folder) if "." not in name)
            reports = {name: report for name in names if (report := self._read(self._folder / name))}
            await asyncio.gather(*(self._engine.submit(r, key=f"hook:{name}") for name, r in reports.items()))
            for name in reports:
                (self._folder / name).unlink()

    def _read(self, file: Path) -> HookReported | None:
        try:
            with file.open("rb") as content:
                kind, key = content.readline(200).decode().split()
                text = content.read(MAX_TEXT_BYTES).decode("utf-8-sig", errors="replace")
            if launch := self._keys.launch_of(key):
                seat = self._keys.seat_of(self._engine.state, key)
                # “00:30” counts from when it was said, which may be long before the daemon reads it.
                resets_at = reset_time(text, file.stat().st_mtime, self._zone) if kind == "limit" else None
                return HookReported(seat.launch if seat else launch, HookKind(kind), text, resets_at)
            reason = "its key is not one of this home's"
        except (OSError, ValueError) as error:
            reason = str(error)
        log.warning("spool.report_set_aside", file=file.name, reason=reason)
        file.rename(file.with_suffix(".bad"))
        return None
