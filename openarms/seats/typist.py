"""Presses keys in panes: a turn once, Enter again if need be, an interrupt. It always looks first."""

import asyncio
from collections.abc import Mapping

from openarms.core.actions import InterruptTurn, PressEnter, TypeTurn
from openarms.core.events import TurnMetDialog, TurnTyped, TurnWithdrawn
from openarms.core.model import Phase, Run, Seat
from openarms.home import Home
from openarms.plain_text import without_controls
from openarms.runner import Runner
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.seats import turn_text
from openarms.seats.providers.base import Prompt, Provider
from openarms.seats.tmux import Screen, Tmux
from openarms.seats.watcher import Watcher

_ENTER = "\r"
_BETWEEN_INTERRUPTS_SECONDS = 0.7


class Typist:
    def __init__(
        self,
        engine: Engine,
        providers: Mapping[str, Provider],
        home: Home,
        runner: Runner,
        tmux: Tmux,
        watcher: Watcher,
    ) -> None:
        self._engine = engine
        self._providers = providers
        self._home = home
        self._runner = runner
        self._tmux = tmux
        self._watcher = watcher

    async def type_turn(self, job: Job[TypeTurn]) -> None:
        """Keeps looking until the prompt is free, since a CLI that becomes idle sends no word of it."""
        action = job.action
        backoff = Backoff(first=0.02, most=1)
        while self._seat_on(action, Phase.TYPING):
            if seen := await self._look(action, Phase.TYPING):
                seat, screen = seen
                assert seat.turn
                if screen.pane.receipt == seat.turn.turn_id:
                    return await job.finish(TurnTyped(action.launch, action.run_id))
                if not (run := self._engine.state.runs.get(action.run_id)):
                    return await job.finish(TurnWithdrawn(action.launch, action.run_id))
                prompt = self._providers[seat.id].prompt(screen)
                if prompt is Prompt.IDLE and not seat.at_desk and await self._paste(seat, run):
                    return await job.finish(TurnTyped(action.launch, action.run_id))
                if prompt is Prompt.DIALOG and not seat.turn.behind_dialog:
                    await self._engine.submit(TurnMetDialog(action.launch, action.run_id))
            await backoff.wait()
        return None

    async def press_enter(self, job: Job[PressEnter]) -> None:
        await self._enter(job.action, Phase.TYPED)

    async def interrupt(self, job: Job[InterruptTurn]) -> None:
        """Waits for a turn that is not yet confirmed, and for a prompt that is off the screen."""
        action = job.action
        backoff, presses = Backoff(first=0.02, most=1), 0
        # A second interrupt quits some CLIs, so one that may have been sent is not sent again.
        while not job.resumed and (
            seat := self._seat_on(action, Phase.TYPED) or self._seat_on(action, Phase.TAKEN)
        ):
            provider = self._providers[seat.id]
            if not provider.interrupt_key or presses == provider.interrupt_presses:
                return
            if seen := await self._look(action, Phase.TAKEN):
                seat, screen = seen
                if not presses and action.at_dialog not in ("", provider.sight(screen).digest):
                    return
                if provider.can_interrupt(screen):
                    await self._send(seat, "interrupt", provider.interrupt_key)
                    presses += 1
                    if presses < provider.interrupt_presses:
                        await asyncio.sleep(_BETWEEN_INTERRUPTS_SECONDS)
                    continue
                if provider.prompt(screen) is not Prompt.UNKNOWN:
                    return
            await backoff.wait()

    async def _paste(self, seat: Seat, run: Run) -> bool:
        header = turn_text.header(run, self._engine.state.sessions[run.asked_in])
        text = f"{header}\n{without_controls(run.sequel or run.text)}"
        provider = self._providers[seat.id]
        if len(text.encode()) > turn_text.MAX_PASTE_BYTES or provider.would_alter(text):
            file = self._home.readable(self._home.seats / seat.id)[0] / f"{run.turn_id}.md"
            self._runner.write(file, text)
            text = (
                f"{header}\nThis turn could not be pasted. Read all of it in the file {file} and act on it."
            )
        delay = provider.submit_delay
        pastes = provider.pastes(text, () if run.sequel else run.files)
        keys = "".join(turn_text.bracketed(without_controls(paste)) for paste in pastes) + (
            "" if delay else _ENTER
        )
        pasted = await self._send(seat, "paste", keys, receipt=run.turn_id)
        if pasted and delay:
            await asyncio.sleep(delay)
            await self._enter(PressEnter(seat.launch, run.id), Phase.TYPING)
        return pasted

    async def _enter(self, action: PressEnter, phase: Phase) -> None:
        if seen := await self._look(action, phase):
            seat, screen = seen
            if not seat.at_desk and self._providers[seat.id].prompt(screen) in (Prompt.IDLE, Prompt.DRAFT):
                await self._send(seat, "enter", _ENTER)

    def _seat_on(self, action: TypeTurn | PressEnter | InterruptTurn, phase: Phase) -> Seat | None:
        seat = self._engine.state.seat_of(action.launch)
        current = seat and seat.turn and (seat.turn.run_id, seat.turn.phase) == (action.run_id, phase)
        return seat if current else None

    async def _look(
        self, action: TypeTurn | PressEnter | InterruptTurn, phase: Phase
    ) -> tuple[Seat, Screen] | None:
        """The seat and its screen, if the agent is alive and still in this phase of this turn."""
        if not (seat := self._seat_on(action, phase)):
            return None
        assert seat.pane
        if not (screen := await self._tmux.look(seat.pane, seat.launch)):
            self._watcher.look_soon()
            return None
        seat = self._seat_on(action, phase)
        return (seat, screen) if seat else None

    async def _send(self, seat: Seat, name: str, keys: str, receipt: str | None = None) -> bool:
        assert seat.pane
        file = self._home.seats / seat.id / name
        return await self._tmux.send(seat.pane, seat.launch, file, keys, receipt=receipt)
