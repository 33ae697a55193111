"""Reads what no hook reports from the panes: a prompt that has come up, a dialog, a draft in the way, a
turn that has ended or gone silent.

Only seats that are starting, on a turn or asking are looked at: often after a change, then seldom. With
none of those, this costs nothing. A screen is believed only once it has stood still, and the hooks made
by then have been read.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import structlog

from openarms.core import asks
from openarms.core.ask import Ask, AskKind, Sight
from openarms.core.ask_events import AskMovedToScreen, AskVanished, ScreenSeen
from openarms.core.desk import HEADER_START
from openarms.core.events import HookKind, HookReported, Input, TurnFaded, TurnWatched
from openarms.core.model import Phase, Seat
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.seats.keypad import Keypad
from openarms.seats.providers.base import Prompt, Provider, Report
from openarms.seats.reports import ReportReader
from openarms.seats.spool import Spool
from openarms.seats.tmux import Screen, Tmux, TmuxError
from openarms.seats.waits import Waits

SHORTEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS = 0.25, 4
# A hook follows its dialog, or the end of its turn, within these even on a busy machine.
DIALOG_SECONDS, ENDING_SECONDS = 1, 2
# For a dialog that never stands still.
RESTLESS_SECONDS, MAX_RENEWALS = 5, 2

log = structlog.get_logger(__name__)


@dataclass(slots=True)
class _Watch:
    """One phase of one turn, or of one ask."""

    subject: object
    due: float
    # When the screen last turned into another kind of thing, last changed at all, and last showed progress.
    stirred: float
    changed: float
    progressed: float
    digest: str = ""
    prompt: Prompt | None = None
    progress: str | None = None


class Supervisor:
    def __init__(
        self,
        engine: Engine,
        providers: Mapping[str, Provider],
        tmux: Tmux,
        spool: Spool,
        reader: ReportReader,
        keypad: Keypad,
        waits: Waits,
    ) -> None:
        self._engine = engine
        self._providers = providers
        self._tmux = tmux
        self._spool = spool
        self._reader = reader
        self._keypad = keypad
        self._waits = waits
        # The requests whose dialog has been on the screen.
        self._seen: set[str] = set()
        self._times = engine.state.fleet.times
        self._watches: dict[str, _Watch] = {}
        # By seat: how often in a row its open dialog has changed by itself.
        self._changes: dict[str, tuple[object, int]] = {}
        self._changed = asyncio.Event()

    def take(self, commit: Commit) -> None:
        changes = commit.changes
        if changes.seats.written or changes.asks.written or changes.runs.written:
            self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            self._follow_seats()
            name = min(self._watches, key=lambda name: self._watches[name].due, default=None)
            delay = self._watches[name].due - time.monotonic() if name else None
            if name and delay is not None and delay <= 0:
                await self._visit(self._engine.state.seats[name], self._watches[name])
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._changed.wait()

    def _subject(self, seat: Seat) -> object:
        """Differs whenever what was seen before no longer counts. None if there is nothing to look for."""
        state = self._engine.state
        waiting = [(ask.id, ask.outcome, ask.on_screen) for ask in asks.of_seat(state, seat.id)]
        if not seat.pane or (seat.greeted and seat.idle and not waiting):
            return None
        turn = seat.turn and (seat.turn.turn_id, seat.turn.phase, seat.turn.sequel, not state.run_in(seat))
        return (seat.launch, seat.started, seat.greeted, seat.at_desk, turn, waiting)

    def _follow_seats(self) -> None:
        now, earlier, self._watches = time.monotonic(), self._watches, {}
        for seat in self._engine.state.seats:
            if (subject := self._subject(seat)) is None:
                continue
            if seat.id in earlier and earlier[seat.id].subject == subject:
                self._watches[seat.id] = earlier[seat.id]
            else:
                # A silence that the last daemon saw goes on until the pane changes.
                progressed = now - self._times.stall * bool(seat.turn and seat.turn.silent)
                self._watches[seat.id] = _Watch(
                    subject, now + SHORTEST_INTERVAL_SECONDS, now, now, progressed
                )

    async def _visit(self, seat: Seat, watch: _Watch) -> None:
        assert seat.pane
        try:
            if screen := await self._tmux.look(seat.pane, seat.launch):
                await self._spool.drain()
                seat = self._engine.state.seats[seat.id]
                if self._subject(seat) == watch.subject and (event := await self._judge(seat, watch, screen)):
                    await self._engine.submit(event)
        except (TmuxError, OSError) as error:
            log.warning("seats.look_failed", error=str(error))
        now = time.monotonic()
        longest = min(LONGEST_INTERVAL_SECONDS, self._times.stall / 4)
        watch.due = now + min(longest, max(SHORTEST_INTERVAL_SECONDS, (now - watch.stirred) / 4))

    async def _judge(self, seat: Seat, watch: _Watch, screen: Screen) -> Input | None:
        provider, now = self._providers[seat.id], time.monotonic()
        prompt, sight, progress = provider.prompt(screen), provider.sight(screen), provider.progress(screen)
        if prompt is not watch.prompt:
            watch.stirred = now
        if watch.progress not in (None, progress):
            watch.progressed = now
        if sight.digest != watch.digest or (progress != watch.progress and prompt is not Prompt.DIALOG):
            watch.changed = now
        watch.prompt, watch.digest, watch.progress = prompt, sight.digest, progress
        still = now - watch.changed

        if waiting := asks.of_seat(self._engine.state, seat.id):
            return self._with_asks(seat, waiting, screen, sight, watch)
        if prompt is Prompt.DIALOG and (still >= DIALOG_SECONDS or now - watch.stirred >= RESTLESS_SECONDS):
            return await self._at_dialog(seat, provider, screen, sight)
        free = provider.judged_by_screen and prompt in (Prompt.IDLE, Prompt.DRAFT)
        loaded = (seat.started or not provider.says_started) and still >= provider.settling_seconds(screen)
        if free and loaded and not seat.greeted:
            return HookReported(seat.launch, HookKind.READY)
        if seat.running_turn is None:
            return self._before_turn(seat, provider, prompt, sight, still)
        if free and still >= ENDING_SECONDS:
            return await self._faded(seat, provider.ending(screen), screen)
        if provider.judged_by_screen and prompt is Prompt.UNKNOWN and still >= self._times.wait_notice:
            return ScreenSeen(seat.id, seat.launch, AskKind.DIALOG, sight)
        silent = now - watch.progressed >= self._times.stall
        if seat.turn and seat.running_turn and silent is not seat.turn.silent:
            return TurnWatched(seat.launch, seat.turn.run_id, silent)
        return None

    async def _at_dialog(self, seat: Seat, provider: Provider, screen: Screen, sight: Sight) -> Input | None:
        choice = provider.way_out_of_limit(screen)
        if choice is None or not await self._keypad.choose(seat, screen, choice):
            return ScreenSeen(seat.id, seat.launch, AskKind.DIALOG, sight)
        report = self._reader.event(seat.launch, Report(HookKind.LIMIT, sight.text), self._engine.clock())
        return None if seat.running_turn is None else TurnFaded(seat.running_turn, report)

    def _before_turn(
        self, seat: Seat, provider: Provider, prompt: Prompt, sight: Sight, still: float
    ) -> Input | None:
        to_type = seat.turn is not None and seat.turn.phase is Phase.TYPING
        if (
            prompt is Prompt.DRAFT
            and to_type
            and still >= self._times.draft
            and provider.can_save(sight.text)
        ):
            return ScreenSeen(seat.id, seat.launch, AskKind.DRAFT, Sight(sight.digest, sight.text))
        puzzling = not seat.greeted or prompt is Prompt.UNKNOWN
        if puzzling and sight.text and still >= self._times.wait_notice:
            return ScreenSeen(seat.id, seat.launch, AskKind.DIALOG, sight)
        return None

    async def _faded(self, seat: Seat, report: Report, screen: Screen) -> Input:
        assert seat.running_turn is not None
        stopped_by_us = seat.turn and (seat.turn.sequel or not self._engine.state.run_in(seat))
        # Stopped early enough, a CLI may put the turn back in its input box.
        if stopped_by_us and self._providers[seat.id].draft(screen).startswith((HEADER_START, "[Pasted ")):
            await self._keypad.clear(seat, screen)
        return TurnFaded(seat.running_turn, self._reader.event(seat.launch, report, self._engine.clock()))

    def _with_asks(
        self, seat: Seat, waiting: list[Ask], screen: Screen, sight: Sight, watch: _Watch
    ) -> Input | None:
        """What the screen says has become of the seat's open asks."""
        provider, now = self._providers[seat.id], time.monotonic()
        prompt, shown = provider.prompt(screen), provider.asked_for(screen, waiting)
        still, lasting = now - watch.changed >= DIALOG_SECONDS, now - watch.stirred >= ENDING_SECONDS
        self._seen = {id for id in self._seen if self._engine.state.asks.get(id)} | {ask.id for ask in shown}
        for ask in (ask for ask in waiting if not ask.outcome):
            if ask.sight:
                gone = self._is_replaced(ask, ask.sight, sight)
            elif ask.on_screen:
                replaced = (
                    ask.id in self._seen
                    and ask.permission
                    and not provider.may_be_asking(screen, ask.permission)
                )
                gone = bool(replaced and still) if prompt is Prompt.DIALOG else lasting
            elif provider.allow_choice and (screen.pane.watched or prompt is Prompt.DIALOG):
                if not asks.overtaken(self._engine.state, ask):
                    return AskMovedToScreen(ask.id)
                gone = False
            else:
                free = provider.judged_by_screen and prompt in (Prompt.IDLE, Prompt.DRAFT) and lasting
                gone = self._waits.has_given_up(ask) or (free and seat.running_turn is not None)
            if gone:
                return AskVanished(ask.id)
        by_keys = all(ask.permission and not ask.permission.held for ask in waiting)
        if prompt is Prompt.DIALOG and by_keys and not shown and now - watch.changed >= ENDING_SECONDS:
            return ScreenSeen(
                seat.id, seat.launch, AskKind.DIALOG, sight, beside=tuple(a.id for a in waiting)
            )
        return None

    def _is_replaced(self, ask: Ask, asked: Sight, sight: Sight) -> bool:
        """A dialog that keeps changing is not put to the owner again and again. A tap refreshes it."""
        if sight.digest == asked.digest:
            return False
        subject = (ask.launch, ask.turn, sight.outline)
        earlier, count = self._changes.get(ask.seat, (None, 0))
        count = count + 1 if (earlier, sight.outline) == (subject, asked.outline) else 1
        self._changes[ask.seat] = (subject, count)
        return count <= MAX_RENEWALS
