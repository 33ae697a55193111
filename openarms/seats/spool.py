"""Hook reports, oldest first. A file is removed only after its commit, and its name is its identity."""

import asyncio
import os
from pathlib import Path

import structlog

from openarms.relay.hook import MAX_EVENT_BYTES
from openarms.runtime.engine import Engine
from openarms.seats.reports import Reading, ReportReader

# For a hook that could write its file but not reach the socket, as in a sandbox.
SWEEP_SECONDS = 2

log = structlog.get_logger(__name__)


class Spool:
    def __init__(self, engine: Engine, folder: Path, reader: ReportReader) -> None:
        self._engine = engine
        self._folder = folder
        self._reader = reader
        self._draining = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            await self.drain()

    async def drain(self) -> None:
        """Returns when every report made before the call is committed."""
        async with self._draining:
            names = sorted(name for name in os.listdir(self._folder) if "." not in name)
            readings = {name: reading for name in names if (reading := self._read(self._folder / name))}
            await asyncio.gather(
                *(self._engine.submit(r.event, key=f"hook:{name}") for name, r in readings.items() if r.event)
            )
            for name, reading in readings.items():
                try:
                    self._reader.keep_note(reading)
                except OSError as error:
                    log.error("spool.conversation_not_noted", error=str(error))
                (self._folder / name).unlink()

    def _read(self, file: Path) -> Reading | None:
        try:
            with file.open("rb") as content:
                kind, key = content.readline(300).decode().split()
                text = content.read(MAX_EVENT_BYTES).decode("utf-8-sig", errors="replace")
            return self._reader.read(file.name, kind, key, text, file.stat().st_mtime)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            # The last four come from JSON that is not of the shape which its CLI is known to send.
            log.warning("spool.report_set_aside", file=file.name, reason=repr(error)[:200])
            file.rename(file.with_suffix(".bad"))
            return None
