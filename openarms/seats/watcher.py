"""Notices seats that are gone. tmux says when a program ends; one sweep of all panes covers the rest.

The rest is a pane that was closed or reused, and an exit of which tmux itself missed the signal.
"""

import asyncio
from contextlib import suppress

import structlog

from openarms.core.events import SeatLost
from openarms.runtime.engine import Engine
from openarms.seats.spool import Spool
from openarms.seats.tmux import Pane, Tmux, TmuxError

SWEEP_SECONDS = 5

log = structlog.get_logger(__name__)


class Watcher:
    def __init__(self, engine: Engine, tmux: Tmux, spool: Spool) -> None:
        self._engine = engine
        self._tmux = tmux
        self._spool = spool
        self._due = asyncio.Event()
        self._saw_a_live_pane = asyncio.Event()

    def look_soon(self) -> None:
        self._due.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._listen())
            while True:
                self._due.clear()
                try:
                    await self._sweep()
                except TmuxError as error:
                    log.warning("seats.sweep_failed", error=str(error))
                with suppress(TimeoutError):
                    async with asyncio.timeout(SWEEP_SECONDS):
                        await self._due.wait()

    async def _listen(self) -> None:
        while True:
            await self._saw_a_live_pane.wait()
            await self._tmux.wait_for_a_death()
            self._saw_a_live_pane.clear()
            self.look_soon()
            # If tmux refuses to wait, this keeps the two loops from spinning.
            await asyncio.sleep(0.2)

    async def _sweep(self) -> None:
        # Taken first, so that a seat launched during the listing is not missed in it.
        seats = [seat for seat in self._engine.state.seats if seat.pane]
        panes = {(pane.id, pane.launch): pane for pane in await self._tmux.panes()} if seats else {}
        for seat in seats:
            pane = panes.get((seat.pane or "", seat.launch))
            if pane and not pane.dead:
                self._saw_a_live_pane.set()
                continue
            # Its last words count: it may have answered just before it went.
            await self._spool.drain()
            await self._engine.submit(SeatLost(seat.launch, _cause(pane)))


def _cause(pane: Pane | None) -> str:
    if pane is None:
        return "its tmux pane is gone, or runs something else"
    return f"it exited with status {pane.exit_status}" if pane.exit_status else "its program ended"
