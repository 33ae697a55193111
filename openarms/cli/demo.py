"""openarms demo: the real daemon on a throwaway home, with the local forum in Telegram's place."""

import asyncio
import os
import signal
import sys
import tempfile
import textwrap
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import typer

from openarms.cli import board
from openarms.config import without_secrets
from openarms.core.model import Lane
from openarms.errors import Problem
from openarms.home import Home
from openarms.plain_text import without_controls
from openarms.relay import client
from openarms.runner import Finished, Runner
from openarms.sandbox import rig, sample
from openarms.sandbox.forum import Forum, serve
from openarms.sandbox.private_tmux import private_tmux
from openarms.seats.providers import PROVIDERS
from openarms.wording import Wording

TOPIC = "Invoices"
SCRIPTED_SECONDS = 25
REAL_SECONDS = 600
# Long enough for a person to see the card in each lane.
PAUSE_SECONDS = 2


def run(*, once: bool, pm: str | None, worker: str | None) -> None:
    pause = 0 if once else PAUSE_SECONDS
    seats = dict([_seat("pm", pm, pause), _seat("worker", worker, pause)])
    limit = REAL_SECONDS if pm or worker else SCRIPTED_SECONDS
    try:
        asyncio.run(_demo(seats, limit if once else None))
    except asyncio.CancelledError:
        if once:
            raise Problem("The demo was stopped before the work reached Done.") from None


def _seat(role: str, choice: str | None, pause: float) -> tuple[str, dict[str, object]]:
    seat: dict[str, object] = {"role": role, "project": "invoices"}
    if choice is None:
        script = [sys.executable, "-m", "openarms.sandbox.scripted", role, str(pause)]
        return f"scripted-{role}", seat | {"provider": "custom", "command": script}
    name, _, command = choice.partition(":")
    provider = PROVIDERS.get(name.strip().lower())
    if provider is None or not (command or provider.default_command):
        raise typer.BadParameter("give hermes, hermes:COMMAND or custom:COMMAND", param_hint=f"--{role}")
    return role, seat | {"provider": name, "command": command, "pass_env": ["OPENAI_API_KEY"]}


async def _demo(seats: dict[str, dict[str, object]], limit: float | None) -> None:
    this = asyncio.current_task()
    assert this
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Once only, so that a second Ctrl+C does not cut the clean-up short.
        asyncio.get_running_loop().add_signal_handler(number, lambda: this.cancelling() or this.cancel())
    forum = Forum(writes_per_minute=0)
    topic = forum.create_topic(TOPIC)
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="openarms-demo-")))
        home = _furnish(folder, seats)
        server = await stack.enter_async_context(serve(forum))
        tmux = os.environ.get("OPENARMS_TMUX_BIN") or "tmux"
        socket = await stack.enter_async_context(private_tmux(Runner(without_secrets(os.environ)), tmux))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENARMS_")}
        environment |= rig.variables(forum, server.api_url, home.root, socket) | {"OPENARMS_TMUX_BIN": tmux}
        daemon = await stack.enter_async_context(_daemon(environment))
        await _unless_it_stops(daemon, forum.until(lambda: len(forum.topics) > len(Lane), SCRIPTED_SECONDS))
        if limit is None:
            _invite(server.page_url, socket, home)
            await _unless_it_stops(daemon, asyncio.Event().wait())
        else:
            await _play(forum, topic, home, daemon, limit)


def _furnish(folder: Path, seats: dict[str, dict[str, object]]) -> Home:
    home, project = Home(folder / "home"), folder / "invoices"
    home.create()
    sample.create(project)
    projects = {"invoices": {"path": str(project), "checks": {"tests": sample.CHECK}}}
    home.config.write_text(rig.toml({"projects": projects, "seats": seats}), encoding="utf-8")
    return home


@asynccontextmanager
async def _daemon(environment: dict[str, str]) -> AsyncIterator[asyncio.Task[Finished]]:
    command = [sys.executable, "-m", "openarms", "serve"]
    task = asyncio.create_task(Runner(environment).run(command, timeout=None, tethered=True))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _unless_it_stops(daemon: asyncio.Task[Finished], work: Coroutine[Any, Any, object]) -> None:
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([daemon, task], return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
    if daemon.done():
        raise Problem(f"The daemon stopped:\n{daemon.result().output}")
    if isinstance(task.exception(), TimeoutError):
        raise Problem("The demo ran out of time before the work reached Done.")
    task.result()


def _invite(page_url: str, socket: str, home: Home) -> None:
    print(
        f"The local forum is at\n\n  {page_url}\n\n"
        f"Open the topic “{TOPIC}” and write something like:\n\n  {sample.REQUEST}\n\n"
        f"The agents:  tmux -L {socket} attach\n"
        f"The board:   OPENARMS_HOME={home.root} openarms board\n\n"
        "Agents named “scripted” follow a script and use no model. Ctrl+C ends the demo and removes it all.",
        flush=True,
    )


async def _play(forum: Forum, topic: int, home: Home, daemon: asyncio.Task[Finished], limit: float) -> None:
    async def story() -> None:
        done = forum.topic_named(Wording("en").lane(Lane.DONE))
        forum.say(sample.REQUEST, topic)
        async with asyncio.timeout(limit):
            await forum.until(lambda: forum.messages(done), limit)
            # The PM gives its verdict first and its answer after.
            while any((await _ask(home, "work.pending")).values()):
                await asyncio.sleep(0.05)

    try:
        await _unless_it_stops(daemon, story())
    finally:
        print(f"Topic “{TOPIC}”")
        for message in forum.messages(topic):
            speaker = "Bot" if message.sender.is_bot else message.sender.first_name
            print(textwrap.indent(without_controls(f"{speaker}: {message.text}"), "  "))
        if not daemon.done():
            print(f"\n{board.render(await _ask(home, 'board.list'))}")


async def _ask(home: Home, method: str) -> Any:
    return await asyncio.to_thread(client.call, method, home=str(home.root))
