"""All the wiring. Every task belongs to one group, so if any fails the daemon exits rather than limp."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress

import structlog

from openarms import config as configuration
from openarms import logs
from openarms.config import Config
from openarms.core import actions
from openarms.core.events import DaemonStarted
from openarms.core.fleet import Check, Fleet, Place, SeatSpec, Times
from openarms.errors import Problem
from openarms.gateway import unix_socket
from openarms.gateway.methods import Methods
from openarms.home import Home
from openarms.runner import Runner
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Outbox
from openarms.runtime.timers import Timers
from openarms.seats import providers
from openarms.seats.keys import SeatKeys
from openarms.seats.launcher import Launcher
from openarms.seats.providers.base import Provider
from openarms.seats.spool import Spool
from openarms.seats.tmux import Tmux
from openarms.seats.typist import Typist
from openarms.seats.watcher import Watcher
from openarms.store.database import open_store
from openarms.telegram.board import Board
from openarms.telegram.client import open_bot
from openarms.telegram.pacer import Budget, Pacer
from openarms.telegram.poller import Poller
from openarms.telegram.sender import Sender
from openarms.telegram.updates import UpdateReader
from openarms.wording import Wording
from openarms.work.checks import Checker

# How long a stop waits for a write that is under way, which would otherwise be repeated.
_LAST_WRITE_SECONDS = 3

log = structlog.get_logger(__name__)


def serve(home: Home, *, skip_backlog: bool) -> None:
    try:
        home.create()
    except OSError as error:
        raise Problem(f"{error.filename} cannot be used: {error.strerror}.") from error
    with home.lock():
        config = configuration.load(home, os.environ)
        seat_providers = providers.for_seats(config)
        runner = Runner(configuration.without_secrets(os.environ))
        if not runner.can_run(config.settings.tmux_bin):
            raise Problem(
                f"{config.settings.tmux_bin} was not found. Install tmux, or set OPENARMS_TMUX_BIN."
            )
        logs.configure(home.log, config.settings.telegram_bot_token)
        if not config.settings.telegram_owner_ids:
            log.warning("OPENARMS_TELEGRAM_OWNER_IDS is empty, so nobody is obeyed")
        try:
            asyncio.run(_run(config, seat_providers, runner, skip_backlog))
        except ExceptionGroup as failures:
            if isinstance(failures.exceptions[0], Problem):
                raise failures.exceptions[0] from None
            log.exception("daemon.failed")
            raise Problem(f"OpenArms stopped on an error. The cause is in {home.log}.") from None


async def _run(config: Config, seats: Mapping[str, Provider], runner: Runner, skip_backlog: bool) -> None:
    home, settings = config.home, config.settings
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with AsyncExitStack() as stack:
        keys = SeatKeys(home.seat_secret)
        store = await stack.enter_async_context(open_store(home.database))
        engine = Engine(store, await store.load_state(_fleet(config, keys)))
        wording = Wording(config.file.language)

        tmux = Tmux(runner, settings.tmux_bin, settings.tmux_socket, f"openarms-{keys.sign(str(home.root))}")
        spool = Spool(engine, home.spool, keys)
        watcher = Watcher(engine, tmux, spool)
        launcher = Launcher(engine, config, seats, keys, runner, tmux, watcher)
        launcher.install_commands()
        typist = Typist(engine, seats, home.seats, runner, tmux, watcher)

        bot = await stack.enter_async_context(open_bot(settings))
        pacer = Pacer(Budget(settings.telegram_writes_per_minute))
        sender = Sender(engine, bot, pacer, wording)
        poller = Poller(engine, bot, UpdateReader(settings, wording), wording, skip_backlog=skip_backlog)
        board = Board(engine, bot, pacer, wording, poller.caught_up)

        timers = Timers(engine)
        outbox = Outbox(
            engine,
            {
                actions.LaunchSeat: launcher.perform,
                actions.TypeTurn: typist.type_turn,
                actions.PressEnter: typist.press_enter,
                actions.InterruptTurn: typist.interrupt,
                actions.RunChecks: Checker(runner, engine.state.fleet.times.check).perform,
                actions.SendAnswer: sender.send_answer,
                actions.SendNotice: sender.send_notice,
                actions.RemovePost: sender.remove_post,
            },
        )
        outbox.resume(await store.load_actions())
        for subscriber in (outbox.take, timers.take, board.take, _log_trouble):
            stack.enter_context(engine.broker.subscribe(subscriber))

        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        running = [tasks.create_task(engine.run())]
        await engine.submit(DaemonStarted())
        async with unix_socket.listen(home.socket, Methods(engine, keys, spool, wording)):
            # What agents said while the daemon was down comes before any timer or retry.
            await spool.drain()
            running += [tasks.create_task(p.run()) for p in (outbox, timers, spool, watcher, poller, board)]
            log.info("daemon.started", home=str(home.root), seats=",".join(seats))
            await stop.wait()
            with suppress(TimeoutError):
                await asyncio.wait_for(pacer.close(), _LAST_WRITE_SECONDS)
        for task in running:
            task.cancel()
    log.info("daemon.stopped")


def _fleet(config: Config, keys: SeatKeys) -> Fleet:
    file = config.file
    seats = {}
    for name, seat in file.seats.items():
        folder = str(file.folder_of(seat))
        launched_with = seat.model_dump_json(include={"role", "provider", "command", "env", "pass_env"})
        # Signed, so that it gives away no value in `env`, and changes if the seats' keys do.
        fingerprint = keys.sign(f"{config.home.root}\n{folder}\n{launched_with}")
        seats[name] = SeatSpec(name, seat.role, folder, seat.project, fingerprint)
    checks = {
        name: tuple(Check(*check) for check in project.checks.items())
        for name, project in file.projects.items()
    }
    return Fleet(seats, checks, Place(config.settings.telegram_chat_id), Times(**file.times))


def _log_trouble(commit: Commit) -> None:
    for seat in commit.changes.seats.written.values():
        if seat and not seat.launch:
            log.warning("seat.down", seat=seat.id, reason=seat.trouble)
