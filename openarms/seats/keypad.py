"""Answers dialogs with keys. A key goes only to a screen that was just seen to be the one decided on."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from openarms.core import asks
from openarms.core.actions import LookAtScreen, PressKeys
from openarms.core.ask import Ask, AskKind, Key, Outcome, Sight
from openarms.core.ask_events import AskPressed, ScreenSeen
from openarms.core.model import Seat
from openarms.runtime.backoff import Backoff
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.seats.providers.base import ESCAPE, Prompt, Provider
from openarms.seats.spool import Spool
from openarms.seats.tmux import Screen, Tmux

_PLAIN_KEYS = {Key.ENTER: "\r", Key.ESCAPE: ESCAPE, Key.TAB: "\t", Key.SPACE: " "}
_ARROWS = {Key.UP: "A", Key.DOWN: "B", Key.RIGHT: "C", Key.LEFT: "D"}
# For a dialog to follow its hook, and for a screen to follow a key.
_APPEARANCE_SECONDS, _REACTION_SECONDS = 5, 1.5


class Keypad:
    def __init__(
        self,
        engine: Engine,
        providers: Mapping[str, Provider],
        folders: Path,
        tmux: Tmux,
        spool: Spool,
        last_screen: Callable[[str], Awaitable[Screen | None]],
    ) -> None:
        self._engine = engine
        self._providers = providers
        self._folders = folders
        self._tmux = tmux
        self._spool = spool
        self._last_screen = last_screen
        self._answering = {name: asyncio.Lock() for name in providers}

    async def show(self, job: Job[LookAtScreen]) -> None:
        name, asked_in = job.action.seat, job.action.place.session_id
        if not (seat := self._engine.state.seats.get(name)):
            return
        live = await self._look(seat)
        screen = live or await self._last_screen(name)
        sight = self._providers[name].sight(screen) if screen else Sight("")
        await job.finish(ScreenSeen(name, seat.launch if live else "", AskKind.SCREEN, sight, asked_in))

    async def perform(self, job: Job[PressKeys]) -> None:
        if not (ask := self._engine.state.asks.get(job.action.ask)):
            return
        seat = self._engine.state.seat_of(ask.launch)
        if seat and ask.permission:
            await job.finish(AskPressed(ask.id, await self._answer_permission(seat, ask)))
        elif seat and not job.resumed:
            await job.finish(await self._answer_sight(seat, ask))
        else:
            await job.finish(AskPressed(ask.id, pressed=False))

    async def _answer_permission(self, seat: Seat, ask: Ask) -> bool:
        """Waits behind the dialogs of other requests. It is safe to try again, as long as its own is up."""
        backoff, asking_at = Backoff(first=0.02, most=2), time.monotonic()
        while time.monotonic() - asking_at < _APPEARANCE_SECONDS:
            async with self._answering[seat.id]:
                if not (screen := await self._look(seat)):
                    return False
                if self._providers[seat.id].prompt(screen) is Prompt.DIALOG:
                    asking_at = time.monotonic()
                    # The hook of what is on the screen may not have been read yet.
                    await self._spool.drain()
                    if (pressed := await self._answer_if_shown(seat, ask)) is not None:
                        return pressed
            if self._engine.state.seats[seat.id].running_turn != ask.turn:
                return False
            await backoff.wait()
        return False

    async def _answer_if_shown(self, seat: Seat, ask: Ask) -> bool | None:
        provider = self._providers[seat.id]

        def is_shown(screen: Screen) -> bool:
            open_asks = asks.of_seat(self._engine.state, seat.id)
            return any(shown.id == ask.id for shown in provider.asked_for(screen, open_asks))

        def choice(screen: Screen, label: re.Pattern[str] | None) -> int | None:
            labels = enumerate(menu.choices if (menu := provider.menu(screen)) else ())
            return next((number for number, text in labels if label and label.fullmatch(text)), None)

        if not ((screen := await self._look(seat)) and is_shown(screen)):
            return None
        if (number := choice(screen, provider.allow_choice)) is None:
            return False
        if not (ask.outcome and ask.outcome.allows):
            number = choice(screen, provider.deny_choice)
        pressed = await (self._send(seat, ESCAPE) if number is None else self.choose(seat, screen, number))
        # Or the next decision could be taken for this dialog's.
        digest = provider.sight(screen).digest
        await self._await(seat, lambda now: provider.sight(now).digest != digest, _REACTION_SECONDS)
        return pressed

    async def _answer_sight(self, seat: Seat, ask: Ask) -> AskPressed:
        assert ask.sight
        provider, digest = self._providers[seat.id], ask.sight.digest
        if not (screen := await self._look(seat)):
            return AskPressed(ask.id, pressed=False)
        sight, looking = provider.sight(screen), ask.kind is AskKind.SCREEN
        if sight.digest != digest or (looking and seat.running_turn != ask.turn):
            alike = ask.kind is AskKind.DIALOG and sight.outline == ask.sight.outline
            return AskPressed(ask.id, False, sight if looking or alike else None)
        if ask.outcome is Outcome.SAVED:
            return AskPressed(ask.id, await self.clear(seat, screen))
        if ask.outcome is Outcome.CHOSEN:
            pressed = await self.choose(seat, screen, int(ask.choice))
        else:
            pressed = await self._press(seat, screen, Key(ask.choice))
        after = await self._await(seat, lambda now: provider.sight(now).digest != digest, _REACTION_SECONDS)
        after = after or await self._look(seat)
        # Moving about in a dialog changes the picture in place. Any next dialog is a message of its own.
        moving = ask.outcome is Outcome.KEY_PRESSED and Key(ask.choice) not in (Key.ENTER, Key.ESCAPE)
        if after and (looking or (moving and provider.prompt(after) is provider.prompt(screen))):
            return AskPressed(ask.id, pressed, provider.sight(after))
        return AskPressed(ask.id, pressed)

    async def choose(self, seat: Seat, screen: Screen, choice: int) -> bool:
        provider = self._providers[seat.id]
        if not (menu := provider.menu(screen)):
            return False
        if menu.keys:
            return await self._send(seat, menu.keys[choice])
        back, forth = (Key.LEFT, Key.RIGHT) if menu.side_by_side else (Key.UP, Key.DOWN)
        step = 1 if choice > menu.marked else -1

        def is_marked(number: int, now: Screen) -> bool:
            return provider.menu(now) == replace(menu, marked=number)

        for number in range(menu.marked + step, choice + step, step):
            await self._press(seat, screen, forth if step > 0 else back)
            if not await self._await(seat, partial(is_marked, number), _REACTION_SECONDS):
                return False
        return await self._press(seat, screen, Key.ENTER)

    async def clear(self, seat: Seat, screen: Screen) -> bool:
        """Only once, since the key that clears a draft quits some CLIs at an empty prompt."""
        provider = self._providers[seat.id]
        if provider.prompt(screen) is not Prompt.DRAFT:
            return False
        await self._send(seat, provider.clearing_keys(provider.draft(screen)))
        return bool(
            await self._await(seat, lambda now: provider.prompt(now) is Prompt.IDLE, _REACTION_SECONDS)
        )

    async def _press(self, seat: Seat, screen: Screen, key: Key) -> bool:
        arrow = "\x1bO" if screen.pane.application_arrows else "\x1b["
        return await self._send(seat, _PLAIN_KEYS.get(key) or arrow + _ARROWS[key])

    async def _await(self, seat: Seat, holds: Callable[[Screen], bool], seconds: float) -> Screen | None:
        backoff, deadline = Backoff(first=0.02, most=0.25), time.monotonic() + seconds
        while (screen := await self._look(seat)) and not holds(screen):
            if time.monotonic() > deadline:
                return None
            await backoff.wait()
        return screen

    async def _look(self, seat: Seat) -> Screen | None:
        return await self._tmux.look(seat.pane, seat.launch) if seat.pane else None

    async def _send(self, seat: Seat, keys: str) -> bool:
        assert seat.pane
        return await self._tmux.send(seat.pane, seat.launch, self._folders / seat.id / "keys", keys)
