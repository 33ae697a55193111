"""Starts a seat's agent as its pane's own program, with a key, instructions and no secret of ours."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from openarms.config import Config
from openarms.core.actions import LaunchSeat
from openarms.core.events import SeatLaunched, SeatLost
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
    ) -> None:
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
        find_package = f"import sys; sys.path.append({_IMPORT_ROOT!r})"
        for module in ("hook", "mcp"):
            code = f"{find_package}; from openarms.relay.{module} import main; main()"
            commands[f"openarms-{module}"] = ["-ISc", code]
        for name, arguments in commands.items():
            script = f'#!/bin/sh\nexec {shlex.join([sys.executable, *arguments])} "$@"\n'
            self._runner.write(self._config.home.bin / name, script, mode=0o700)

    async def perform(self, job: Job[LaunchSeat]) -> None:
        action = job.action
        if action.seat not in self._providers or not self._engine.state.seat_of(action.launch):
            return
        # Asked outside the `try`: while tmux cannot say, the agent may be running, so this is retried.
        panes = await self._tmux.panes() if job.resumed else []
        try:
            pane = next((pane.id for pane in panes if pane.launch == action.launch), None)
            pane = pane or await self._start(action)
        except (Problem, TmuxError, OSError) as error:
            await job.finish(SeatLost(action.launch, str(error)))
            return
        await job.finish(SeatLaunched(action.launch, pane))
        self._watcher.look_soon()

    async def _start(self, action: LaunchSeat) -> str:
        spec, provider = self._engine.state.fleet.seats[action.seat], self._providers[action.seat]
        folder = self._config.home.seats / spec.name
        instructions = folder / "instructions.md"
        environment = self._environment(provider) | {
            "OPENARMS_HOME": str(self._config.home.root),
            "OPENARMS_SEAT": spec.name,
            "OPENARMS_INSTRUCTIONS": str(instructions),
            paths.SEAT_KEY: self._keys.key_of(action.launch),
        }
        command = [os.path.expanduser(word) for word in provider.command]
        if not self._runner.is_folder(spec.folder):
            raise Problem(f"its folder {spec.folder} does not exist")
        if not self._runner.can_run(command[0], cwd=spec.folder, path=environment["PATH"]):
            raise Problem(f"the command “{command[0]}” was not found")
        environment |= provider.prepare(self._runner, environment, INSTRUCTIONS[spec.role])
        self._runner.write(instructions, INSTRUCTIONS[spec.role])
        plan = folder / "launch.json"
        self._runner.write(plan, json.dumps({"command": command, "cwd": spec.folder, "env": environment}))
        tag = self._keys.sign(f"{self._config.home.root}/{spec.name}")
        starter = [sys.executable, "-IS", launch.__file__, str(plan)]
        return await self._tmux.launch(spec.name, tag, action.launch, starter)

    def _environment(self, provider: Provider) -> dict[str, str]:
        variables, seat = self._config.variables, provider.seat
        passed = {name: variables[name] for name in seat.pass_env if name in variables}
        environment = self._runner.environment | passed | seat.env
        path = environment.get("PATH", os.defpath)
        return environment | {"PATH": f"{self._config.home.bin}{os.pathsep}{path}"}
