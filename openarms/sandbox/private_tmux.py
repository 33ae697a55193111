"""A tmux server that has nothing to do with the user's own, and leaves nothing behind."""

import asyncio
import os
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from openarms.errors import Problem
from openarms.runner import Runner


@asynccontextmanager
async def private_tmux(runner: Runner, program: str = "tmux") -> AsyncIterator[str]:
    """Yields the server's -L name."""
    if not runner.can_run(program):
        raise Problem(f"{program} was not found. Install tmux, or set OPENARMS_TMUX_BIN.")
    name = f"openarms-{secrets.token_hex(4)}"
    tmux = [program, "-L", name]
    # With no configuration, since a plugin in the user's might restore their sessions here.
    server = asyncio.create_task(runner.run([*tmux, "-f", os.devnull, "-D"], timeout=None, tethered=True))
    socket = None
    try:
        while not socket:
            if server.done():
                raise Problem(f"tmux 3.2 or later is needed, and did not start: {server.result().output}")
            asked = await runner.run([*tmux, "display-message", "-p", "#{socket_path}"], timeout=10)
            socket = asked.output.strip() if asked.exit_code == 0 else None
        yield name
    finally:
        alive = await runner.run([*tmux, "list-panes", "-aF", "#{?pane_dead,,#{pane_pid}}"], timeout=10)
        for pid in alive.output.split() if alive.exit_code == 0 else ():
            with suppress(ProcessLookupError):
                os.killpg(int(pid), signal.SIGKILL)
        await runner.run([*tmux, "kill-server"], timeout=10)
        await asyncio.wait([server], timeout=5)
        server.cancel()
        await asyncio.wait([server])
        if socket:
            Path(socket).unlink(missing_ok=True)
