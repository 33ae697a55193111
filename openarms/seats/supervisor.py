"""Notices an agent that has gone silent, or sits at a question, in the middle of a turn.

Only panes with a confirmed turn are looked at, and seldom. With no turn running, this costs nothing.
"""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

import structlog

from openarms.core.events import TurnWatched
from openarms.core.model import Phase, Seat, Stall
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.seats.providers.base import Prompt, Provider
from openarms.seats.tmux import Tmux, TmuxError

LONGEST_INTERVAL_SECONDS = 15

log = structlog.get_logger(__name__)


class Supervisor:
    def __init__(self, engine: Engine, providers: Mapping[str, Provider], tmux: Tmux) -> None:
        self._engine = engine
        self._providers = providers
        self._tmux = tmux
        self._patience = engine.state.fleet.times.stall
        # By run: what its pane last showed, and since when.
        self._seen: dict[str, tuple[str, float]] = {}
        self._changed = asyncio.Event()

    def take(self, commit: Commit) -> None:
        if commit.changes.seats.written:
            self._changed.set()

    async def run(self) -> None:
        while True:
            while not self._working():
                self._changed.clear()
                await self._changed.wait()
            await asyncio.sleep(min(self._patience / 4, LONGEST_INTERVAL_SECONDS))
            working = self._working()
            self._seen = {run: seen for run, seen in self._seen.items() if run in working}
            try:
                for seat in working.values():
                    await self._look(seat)
            except TmuxError as error:
                log.warning("seats.look_failed", error=str(error))

    def _working(self) -> dict[str, Seat]:
        turns = ((seat, seat.turn) for seat in self._engine.state.seats)
        return {turn.run_id: seat for seat, turn in turns if turn and turn.phase is Phase.TAKEN}

    async def _look(self, seat: Seat) -> None:
        assert seat.turn
        if not (seat.pane and (screen := await self._tmux.look(seat.pane, seat.launch))):
            return
        provider, turn, now = self._providers[seat.id], seat.turn, time.monotonic()
        progress = provider.progress(screen)
        # A stall that the last daemon saw goes on until the pane changes.
        shown, since = self._seen.get(turn.run_id) or (progress, now - self._patience * bool(turn.stall))
        since = since if shown == progress else now
        self._seen[turn.run_id] = (progress, since)
        stall = Stall.SILENT if now - since >= self._patience else None
        if provider.prompt(screen) is Prompt.DIALOG:
            stall = Stall.DIALOG
        if stall is turn.stall is Stall.DIALOG and shown != progress:
            # Another question has taken the place of the last.
            await self._engine.submit(TurnWatched(seat.launch, turn.run_id, None))
            turn = replace(turn, stall=None)
        if stall is not turn.stall:
            await self._engine.submit(TurnWatched(seat.launch, turn.run_id, stall))
