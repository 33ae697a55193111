"""Fills a seat: starts its agent as a pane's own program, with a key, instructions and no secret of ours,
or adopts a pane in which a person has started one.
"""

import asyncio
import json
import math
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from openarms.config import Config
from openarms.core.actions import EndAgent, LaunchSeat
from openarms.core.events import SeatLaunched, SeatLost
from openarms.core.fleet import SeatSpec
from openarms.core.instructions import INSTRUCTIONS
from openarms.errors import Problem
from openarms.relay import paths
from openarms.runner import Runner
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.seats import bridging, commands
from openarms.seats.keys import SeatKeys
from openarms.seats.providers.base import Prompt, Provider, Setting
from openarms.seats.tmux import Pane, Screen, Tmux, TmuxError
from openarms.seats.watcher import Watcher

# For a running CLI to find its new key and load its tools, before it is given a turn.
_TOOLS_SECONDS = 1.5


class Launcher:
    def __init__(
        self,
        engine: Engine,
        config: Config,
        providers: Mapping[str, Provider],
        keys: SeatKeys,
        runner: Runner,
        tmux: Tmux,
        watcher: Watcher,
        furnish: Callable[[SeatSpec], Awaitable[str]],
    ) -> None:
        self._furnish = furnish
        # One launch of a seat at a time, or an earlier one could end its successor.
        self._turns = {name: asyncio.Lock() for name in providers}
        self._engine = engine
        self._config = config
        self._providers = providers
        self._keys = keys
        self._runner = runner
        self._tmux = tmux
        self._watcher = watcher

    async def perform(self, job: Job[LaunchSeat]) -> None:
        action = job.action
        if action.seat not in self._providers:
            return
        async with self._turns[action.seat]:
            if not (seat := self._engine.state.seat_of(action.launch)):
                return
            # Asked outside the `try`: while tmux cannot say, the agent may be running, so this is retried.
            panes = await self._tmux.panes() if job.resumed else []
            try:
                pane = next((pane.id for pane in panes if pane.launch == action.launch), None)
                target = self._providers[action.seat].seat.pane
                pane = pane or await (
                    self._adopt(action, target) if target else self._start(action, seat.loaded)
                )
            except (Problem, TmuxError, OSError) as error:
                await job.finish(SeatLost(action.launch, str(error)))
                return
        await job.finish(SeatLaunched(action.launch, pane))
        self._watcher.look_soon()

    async def end(self, job: Job[EndAgent]) -> None:
        action = job.action
        if not (provider := self._providers.get(action.seat)):
            return
        async with self._turns[action.seat]:
            # By the seat's tag, since the agent may be of a launch that was being replaced.
            if not provider.seat.pane and not self._engine.state.seats[action.seat].launch:
                await self._tmux.end(self._tag(action.seat))
            elif provider.seat.pane and provider.interrupt_key and not job.resumed:
                await self._interrupt(action, provider, provider.interrupt_key)

    async def _interrupt(self, action: EndAgent, provider: Provider, key: str) -> None:
        for pane in await self._tmux.panes():
            screen = await self._tmux.look(pane.id, action.launch) if pane.launch == action.launch else None
            if screen and action.busy and provider.can_interrupt(screen):
                file = self._config.home.seats / action.seat / "interrupt"
                await self._tmux.send(pane.id, action.launch, file, key)

    async def _adopt(self, action: LaunchSeat, target: str) -> str:
        provider, home = self._providers[action.seat], self._config.home
        pane = await self._tmux.find(target)
        # Even while the pane is at a shell, so that an agent started there finds its bridge and its key.
        provider.before_adoption(self._runner, home, self._environment(provider))
        if pane.seat_tag:
            raise Problem("its pane belongs to a seat that OpenArms launched")
        file = home.panes / f"{pane.server}{pane.id}"
        first_seen = not self._runner.exists(file)
        for place in (file, Path(paths.terminal_file(str(home.root), pane.pid, pane.terminal))):
            self._runner.write(place, self._keys.key_of_pane(action.seat, pane.id))
        if not bridging.is_installed(
            cli := provider.seat.provider, self._runner, home, self._environment(provider)
        ):
            raise Problem(f"{cli} has no bridge to OpenArms: run “openarms bridge install {cli}”")
        if first_seen and provider.process:
            await asyncio.sleep(_TOOLS_SECONDS)
        claimed = self._runner.read(Path(paths.agent_file(str(file)))) or ""
        await self._tmux.adopt(pane, action.launch, await self._recognise(provider, pane) or claimed)
        return pane.id

    async def _recognise(self, provider: Provider, pane: Pane) -> str:
        """The process group of a CLI that is known by its command line and its screen."""
        if not provider.process:
            return ""
        group, command = await self._tmux.front_of(pane)
        screen = await self._tmux.capture(pane.id) if provider.process.match(command) else None
        if screen and provider.adoption_option not in ("", *command.split()):
            raise Problem(f"its agent has to be started with {provider.adoption_option}")
        return group if screen and provider.prompt(screen) is not Prompt.UNKNOWN else ""

    async def last_screen(self, seat: str) -> Screen | None:
        """What an agent that OpenArms launched has left in its pane."""
        pane = next((pane for pane in await self._tmux.panes() if pane.seat_tag == self._tag(seat)), None)
        return await self._tmux.capture(pane.id) if pane and pane.launch else None

    def _tag(self, seat: str) -> str:
        return self._keys.sign(f"{self._config.home.root}/{seat}")

    async def _start(self, action: LaunchSeat, conversation: str) -> str:
        spec, provider = self._engine.state.fleet.seats[action.seat], self._providers[action.seat]
        cwd, home = await self._furnish(spec), self._config.home
        folder = home.seats / spec.name
        instructions = folder / "instructions.md"
        environment = self._environment(provider) | {
            "OPENARMS_HOME": str(home.root),
            "OPENARMS_SEAT": spec.name,
            "OPENARMS_INSTRUCTIONS": str(instructions),
            "OPENARMS_MEDIA": str(home.media(spec.name)),
            paths.CONVERSATION: conversation,
            paths.SEAT_KEY: self._keys.key_of(action.launch),
        }
        command = [os.path.expanduser(word) for word in provider.command]
        if not self._runner.is_folder(cwd):
            raise Problem(f"its folder {cwd} does not exist")
        if not self._runner.can_run(command[0], cwd=cwd, path=environment["PATH"]):
            raise Problem(f"the command “{command[0]}” was not found")
        for needed in (*home.readable(folder), home.media(spec.name)):
            self._runner.make_folder(needed)
        self._runner.write(instructions, INSTRUCTIONS[spec.role])
        note = Path(paths.conversation(str(home.root), conversation))
        patience = math.ceil(self._engine.state.fleet.times.approval)
        start = provider.start(
            Setting(self._runner, home, folder, environment, INSTRUCTIONS[spec.role], note, patience)
        )
        plan = {"command": [*command, *start.options], "cwd": cwd, "env": {**environment, **start.variables}}
        self._runner.write(folder / "launch.json", json.dumps(plan))
        starter = [*commands.relay("launch"), str(folder / "launch.json")]
        return await self._tmux.launch(spec.name, self._tag(spec.name), action.launch, starter)

    def _environment(self, provider: Provider) -> dict[str, str]:
        variables, seat = self._config.variables, provider.seat
        passed = {name: variables[name] for name in seat.pass_env if name in variables}
        environment = self._runner.environment | passed | seat.env
        path = environment.get("PATH", os.defpath)
        return environment | {"PATH": f"{self._config.home.bin}{os.pathsep}{path}"}
