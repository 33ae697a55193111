"""Fills a seat: starts its agent as a pane's own program, with a key, instructions and no secret of ours,
or adopts a pane in which a person has started one.
"""

import asyncio
import json
import os
import shlex
import sys
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from openarms.config import Config
from openarms.core.actions import EndAgent, LaunchSeat
from openarms.core.events import SeatLaunched, SeatLost
from openarms.core.fleet import SeatSpec
from openarms.core.instructions import INSTRUCTIONS
from openarms.errors import Problem
from openarms.relay import launch, paths
from openarms.runner import Runner
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.seats.keys import SeatKeys
from openarms.seats.providers.base import Provider
from openarms.seats.tmux import Tmux, TmuxError
from openarms.seats.watcher import Watcher

_IMPORT_ROOT = str(Path(launch.__file__).parents[2])


def _relay(module: str) -> list[str]:
    find_package = f"import sys; sys.path.append({_IMPORT_ROOT!r})"
    return ["-ISc", f"{find_package}; from openarms.relay.{module} import main; main()"]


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

    def install_commands(self) -> None:
        """Write the commands on a seat's PATH. They ignore the seat's own Python settings."""
        commands = {"openarms": ["-I", "-m", "openarms"]}
        for module in ("hook", "mcp"):
            commands[f"openarms-{module}"] = _relay(module)
        for name, arguments in commands.items():
            script = f'#!/bin/sh\nexec {shlex.join([sys.executable, *arguments])} "$@"\n'
            self._runner.write(self._config.home.bin / name, script, mode=0o700)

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
                self._runner.write(file, key)
                await self._tmux.send(pane.id, action.launch, file)

    async def _adopt(self, action: LaunchSeat, target: str) -> str:
        provider, home = self._providers[action.seat], self._config.home
        pane = await self._tmux.find(target)
        # Even while the pane is at a shell, so that an agent started there finds its bridge and its key.
        provider.prepare(self._runner, self._environment(provider), "")
        if pane.seat_tag:
            raise Problem("its pane belongs to a seat that OpenArms launched")
        file = home.panes / f"{pane.server}{pane.id}"
        for place in (file, Path(paths.terminal_file(str(home.root), pane.pid, pane.terminal))):
            self._runner.write(place, self._keys.key_of_pane(action.seat, pane.id))
        await self._tmux.adopt(
            pane, action.launch, self._runner.read(Path(paths.agent_file(str(file)))) or ""
        )
        return pane.id

    def _tag(self, seat: str) -> str:
        return self._keys.sign(f"{self._config.home.root}/{seat}")

    async def _start(self, action: LaunchSeat, conversation: str) -> str:
        spec, provider = self._engine.state.fleet.seats[action.seat], self._providers[action.seat]
        cwd = await self._furnish(spec)
        folder = self._config.home.seats / spec.name
        instructions = folder / "instructions.md"
        environment = self._environment(provider) | {
            "OPENARMS_HOME": str(self._config.home.root),
            "OPENARMS_SEAT": spec.name,
            "OPENARMS_INSTRUCTIONS": str(instructions),
            paths.CONVERSATION: conversation,
            paths.SEAT_KEY: self._keys.key_of(action.launch),
        }
        if provider.seat.approvals != "own":
            environment[paths.APPROVAL_SECONDS] = str(round(self._engine.state.fleet.times.approval))
        command = [os.path.expanduser(word) for word in provider.command]
        note = Path(paths.conversation(str(self._config.home.root), conversation))
        command += provider.resume_options(self._runner, note)
        if not self._runner.is_folder(cwd):
            raise Problem(f"its folder {cwd} does not exist")
        if not self._runner.can_run(command[0], cwd=cwd, path=environment["PATH"]):
            raise Problem(f"the command “{command[0]}” was not found")
        environment |= provider.prepare(self._runner, environment, INSTRUCTIONS[spec.role])
        self._runner.write(instructions, INSTRUCTIONS[spec.role])
        plan = folder / "launch.json"
        self._runner.write(plan, json.dumps({"command": command, "cwd": cwd, "env": environment}))
        starter = [sys.executable, *_relay("launch"), str(plan)]
        return await self._tmux.launch(spec.name, self._tag(spec.name), action.launch, starter)

    def _environment(self, provider: Provider) -> dict[str, str]:
        variables, seat = self._config.variables, provider.seat
        passed = {name: variables[name] for name in seat.pass_env if name in variables}
        environment = self._runner.environment | passed | seat.env
        path = environment.get("PATH", os.defpath)
        return environment | {"PATH": f"{self._config.home.bin}{os.pathsep}{path}"}
