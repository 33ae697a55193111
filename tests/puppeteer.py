"""The test's end of a puppet."""

import asyncio
import json
import os
from pathlib import Path

from openarms.sandbox.terminal import Tools
from tests.machine import run, until, write


class Puppet:
    """The test's handle on a seat that runs puppet.py."""

    def __init__(self, rig, name):
        self.rig, self.name = rig, name
        self.folder = rig.folder / f"puppet-{name}"
        self.folder.mkdir()
        self._seen = 0

    def _lines(self, name):
        file = self.folder / name
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    @property
    def launches(self):
        return self._lines("launches")

    @property
    def env(self):
        return self.launches[-1]["env"]

    @property
    def cwd(self):
        return Path(self.launches[-1]["cwd"])

    def write(self, files):
        write(self.cwd, files)

    @property
    def turns(self):
        return self._lines("turns")

    @property
    def bodies(self):
        return [turn.partition("\n")[2] for turn in self.turns]

    @property
    def keys(self):
        return (self.folder / "keys").read_bytes() if (self.folder / "keys").exists() else b""

    async def next_turn(self):
        await until(lambda: len(self.turns) > self._seen)
        self._seen += 1
        return self.turns[self._seen - 1]

    async def hook(self, kind, text="", env=None):
        done = await run("openarms-hook", kind, env=env or self.env, stdin=text.encode())
        assert done.returncode == 0, done.stderr

    def wants_to_run(self, command):
        """A task that ends with whether that was allowed."""

        async def ask():
            return (
                await run("openarms-hook", "approve", env=self.env, stdin=command.encode())
            ).returncode == 0

        return asyncio.create_task(ask())

    async def tool(self, name, /, env=None, **arguments):
        def call():
            tools = Tools(environment=env or self.env)
            try:
                return tools.call(name, **arguments)
            finally:
                tools.close()

        return await asyncio.to_thread(call)

    async def granted(self, name, /, **arguments):
        text, refused = await self.tool(name, **arguments)
        assert not refused, text
        return text

    async def refused(self, name, /, **arguments):
        text, refused = await self.tool(name, **arguments)
        assert refused, text
        return text

    async def pane(self):
        return (await self.rig.seat(self.name))["pane"]

    async def display(self, text):
        """Clear the pane and show this, as if the agent had printed it."""
        await self.display_in(await self.pane(), text)

    async def display_in(self, pane, text):
        terminal = await self.rig.tmux("display-message", "-p", "-t", pane, "#{pane_tty}")
        descriptor = os.open(terminal, os.O_WRONLY | os.O_NOCTTY)
        os.write(descriptor, f"\x1b[2J\x1b[H{text}".encode().replace(b"\n", b"\r\n"))
        os.close(descriptor)

        async def shown():
            return (await self.rig.tmux("capture-pane", "-p", "-t", pane)) == text.strip()

        await until(shown)
