"""openarms demo: the real daemon on a throwaway home, with the local forum in Telegram's place."""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from openarms.cli import board
from openarms.cli.demo_owner import Owner, ask
from openarms.config import without_secrets
from openarms.core.model import Lane
from openarms.errors import Problem
from openarms.home import Home
from openarms.runner import Finished, Runner
from openarms.sandbox import projects, rig, sample
from openarms.sandbox.forum import Forum, serve
from openarms.sandbox.private_tmux import private_tmux
from openarms.sandbox.scripted import STORIES
from openarms.seats.providers import PROVIDERS
from openarms.work.git import Git, GitError

SCRIPTED_SECONDS = 25
REAL_SECONDS = 600
# Long enough for a person to see the card in each lane.
PAUSE_SECONDS = 2
_PROJECT = "demo"


@dataclass(frozen=True, slots=True)
class Options:
    once: bool
    pm: str | None
    worker: str | None
    project: Path | None
    check: str | None

    @property
    def story(self) -> str:
        return "tour" if self.project else "sample"

    @property
    def limit(self) -> float:
        return REAL_SECONDS if self.pm or self.worker or self.project else SCRIPTED_SECONDS


def run(options: Options) -> None:
    roles = (("pm", "pm", options.pm), *(("worker", f"worker-{n}", options.worker) for n in (1, 2)))
    seats = {
        (name if choice else f"scripted-{name}"): _seat(options, role, choice) for role, name, choice in roles
    }
    try:
        asyncio.run(_demo(options, seats))
    except GitError as error:
        raise Problem(str(error)) from None
    except asyncio.CancelledError:
        if options.once:
            raise Problem("The demo was stopped before the work reached Done.") from None


def _seat(options: Options, role: str, choice: str | None) -> dict[str, object]:
    seat: dict[str, object] = {"role": role, "project": _PROJECT}
    if choice is None:
        pause = 0 if options.once else PAUSE_SECONDS
        # -P, or a module in the project's folder could stand in for one of Python's.
        script = [sys.executable, "-P", "-m", "openarms.sandbox.scripted", role, options.story, str(pause)]
        return seat | {"provider": "custom", "command": script}
    name, _, command = choice.partition(":")
    provider = PROVIDERS.get(name.strip().lower())
    if provider is None or not (command or provider.default_command):
        named = ", ".join(name for name, known in PROVIDERS.items() if known.default_command)
        raise typer.BadParameter(f"give {named}, or PROVIDER:COMMAND", param_hint=f"--{role}")
    return seat | {"provider": name, "command": command, "pass_env": ["OPENAI_API_KEY"]}


async def _demo(options: Options, seats: dict[str, dict[str, object]]) -> None:
    this = asyncio.current_task()
    assert this
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Once only, so that a second Ctrl+C does not cut the clean-up short.
        asyncio.get_running_loop().add_signal_handler(number, lambda: this.cancelling() or this.cancel())
    story, forum = STORIES[options.story], Forum(writes_per_minute=0)
    topic = forum.create_topic(story.topic)
    runner = Runner(without_secrets(os.environ))
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="openarms-demo-")))
        home = Home(folder / "home")
        home.create()
        project = await stack.enter_async_context(_project(options, Git(runner, home.worktrees), home))
        config = {"projects": {_PROJECT: project}, "seats": seats}
        home.config.write_text(rig.toml(config), encoding="utf-8")
        server = await stack.enter_async_context(serve(forum))
        tmux = os.environ.get("OPENARMS_TMUX_BIN") or "tmux"
        socket = await stack.enter_async_context(private_tmux(runner, tmux))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENARMS_")}
        environment |= rig.variables(forum, server.api_url, home.root, socket) | {"OPENARMS_TMUX_BIN": tmux}
        daemon = await stack.enter_async_context(_daemon(environment))
        await _unless_it_stops(daemon, forum.until(lambda: len(forum.topics) > len(Lane), SCRIPTED_SECONDS))
        if options.once:
            return await _play(options, Owner(forum, topic, home), home, daemon)
        _invite(options, server.page_url, socket, home)
        return await _unless_it_stops(daemon, asyncio.Event().wait())


@asynccontextmanager
async def _project(options: Options, git: Git, home: Home) -> AsyncIterator[dict[str, object]]:
    check = options.check or (None if options.project else sample.CHECK)
    settings: dict[str, object] = {"checks": {"tests": check} if check else {}}
    own = home.root.with_name("project")
    if not options.project:
        yield settings | {"path": str(await projects.make_sample(git, own))}
    elif options.once:
        # Nobody is there to tap, and only a person's tap may change their repository.
        yield settings | {"path": str(await projects.clone(git, options.project, own))}
    else:
        async with projects.borrow(git, options.project, home.worktrees) as path:
            yield settings | {"path": str(path)}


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


def _invite(options: Options, page_url: str, socket: str, home: Home) -> None:
    story = STORIES[options.story]
    own = f"Cards get branches in {options.project}, and tapping Merge really merges there.\n"
    print(
        f"The local forum is at\n\n  {page_url}\n\n"
        f"Open the topic “{story.topic}” and write something like:\n\n  {story.request}\n\n"
        f"The agents:  tmux -L {socket} attach\n"
        f"The board:   OPENARMS_HOME={home.root} openarms board\n\n"
        f"Agents named “scripted” follow a script and use no model.\n{own if options.project else ''}"
        f"Ctrl+C ends the demo and removes {'all else' if options.project else 'it all'}.",
        flush=True,
    )


async def _play(options: Options, owner: Owner, home: Home, daemon: asyncio.Task[Finished]) -> None:
    story = STORIES[options.story]
    if options.project:
        print(f"This runs on a clone of {options.project}, which is left as it is.\n")
    try:
        await _unless_it_stops(daemon, asyncio.wait_for(owner.play(story.request), options.limit))
    finally:
        print(f"Topic “{story.topic}”\n{owner.transcript()}")
        if not daemon.done():
            print(f"\n{board.render(await ask(home, 'board.list'))}")
