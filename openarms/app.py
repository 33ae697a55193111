"""All the wiring. Every task belongs to one group, so if any fails the daemon exits rather than limp."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from datetime import datetime

import structlog

from openarms import config as configuration
from openarms import fleet_setup, logs
from openarms.config import Config
from openarms.core import actions
from openarms.core.events import DaemonStarted
from openarms.errors import Problem
from openarms.gateway import unix_socket
from openarms.gateway.methods import Methods
from openarms.home import Home
from openarms.runner import Runner
from openarms.runtime.broker import Commit
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Outbox
from openarms.runtime.planner import Planner
from openarms.runtime.timers import Timers
from openarms.seats import commands, providers
from openarms.seats.keypad import Keypad
from openarms.seats.keys import SeatKeys
from openarms.seats.launcher import Launcher
from openarms.seats.providers.base import Provider
from openarms.seats.reports import ReportReader
from openarms.seats.spool import Spool
from openarms.seats.supervisor import Supervisor
from openarms.seats.tmux import Tmux
from openarms.seats.typist import Typist
from openarms.seats.waits import Waits
from openarms.seats.watcher import Watcher
from openarms.store.database import open_store
from openarms.telegram.account import Account
from openarms.telegram.asks import AskMessages
from openarms.telegram.board import Board
from openarms.telegram.client import open_bot
from openarms.telegram.content import Composer
from openarms.telegram.downloads import Downloads
from openarms.telegram.handover import Handover
from openarms.telegram.pacer import Pacers
from openarms.telegram.poller import Poller
from openarms.telegram.receipts import Receipts
from openarms.telegram.sender import Sender
from openarms.telegram.summary import PinnedSummary
from openarms.telegram.taps import Taps
from openarms.telegram.threads import Threads
from openarms.telegram.topic_calls import TopicCalls
from openarms.telegram.updates import UpdateReader
from openarms.telegram.uploads import Uploads
from openarms.telegram.writer import Writer
from openarms.tools.base import Means
from openarms.wording import Wording
from openarms.work.git import Git
from openarms.work.workshop import Workshop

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
        git, zone = Git(runner, home.worktrees), fleet_setup.owners_zone(config)
        engine = Engine(
            store, await store.load_state(await fleet_setup.build(config, seats, keys, git, zone))
        )
        wording = Wording(config.file.language, zone, typed_decisions=settings.telegram_updates != "poll")
        workshop = Workshop(engine, home, runner, git)

        tmux = Tmux(runner, settings.tmux_bin, settings.tmux_socket, f"openarms-{keys.sign(str(home.root))}")
        reports = ReportReader(engine, seats, keys, home, runner, zone)
        spool = Spool(engine, home.spool, reports)
        watcher = Watcher(engine, tmux, spool)
        launcher = Launcher(engine, config, seats, keys, runner, tmux, watcher, workshop.furnish)
        commands.install(runner, home)
        typist = Typist(engine, seats, home, runner, tmux, watcher)
        keypad = Keypad(engine, seats, home.seats, tmux, spool, launcher.last_screen)
        waits = Waits(engine, seats)
        supervisor = Supervisor(engine, seats, tmux, spool, reports, keypad, waits)

        bot = await stack.enter_async_context(open_bot(settings))
        account, pacers = Account(home), Pacers(settings.telegram_writes_per_minute)
        stack.push_async_callback(account.close)
        writer = Writer(
            engine,
            bot,
            pacers,
            wording,
            lambda: config.file.is_quiet(datetime.fromtimestamp(engine.clock(), zone).time()),
        )
        sender = Sender(engine, writer, wording, Composer(engine, wording, workshop.patch))
        ask_messages = AskMessages(engine, writer, wording)
        uploads = Uploads(engine, config, writer, sender, account, wording)
        downloads = Downloads(engine, bot, account, home, settings, config.variables)
        reader = UpdateReader(settings, wording, seats, engine.state, account)
        taps, polls = Taps(engine, bot, pacers, wording), settings.telegram_updates == "poll"
        handover = Handover(engine, bot, reader, taps, enabled=not polls)
        updates = Poller(engine, bot, reader, taps, skip_backlog=skip_backlog) if polls else handover
        calls = TopicCalls(bot, account, pacers)
        threads = Threads(engine, calls, account, home, zone, updates.caught_up, hears_all=polls)
        board = Board(engine, writer, calls, wording, updates.caught_up)
        summary = PinnedSummary(engine, bot, pacers, wording, settings.telegram_writes_per_minute)
        receipts = Receipts(engine, bot, pacers)

        timers = Timers(engine)
        outbox = Outbox(
            engine,
            {
                actions.LaunchSeat: launcher.perform,
                actions.TypeTurn: typist.type_turn,
                actions.PressEnter: typist.press_enter,
                actions.InterruptTurn: typist.interrupt,
                actions.PressKeys: keypad.perform,
                actions.LookAtScreen: keypad.show,
                actions.ShowAsk: ask_messages.show,
                actions.CloseAsk: ask_messages.close,
                actions.EndAgent: launcher.end,
                actions.PrepareWork: workshop.prepare,
                actions.GatherEvidence: workshop.gather,
                actions.BuildMerge: workshop.build_merge,
                actions.FastForward: workshop.fast_forward,
                actions.SaveWork: workshop.save,
                actions.RunAfterMerge: workshop.after_merge,
                actions.PlanSchedule: Planner(engine, zone).perform,
                actions.SendAnswer: sender.send,
                actions.SendNotice: sender.send,
                actions.SendView: sender.send,
                actions.SendFile: uploads.send,
                actions.SendHistory: uploads.send_history,
                actions.FetchFile: downloads.fetch,
                actions.DoChores: threads.perform,
                actions.RemovePost: board.remove_post,
            },
        )
        outbox.resume(await store.load_actions())
        for listener in (outbox, timers, board, summary, receipts, workshop, supervisor):
            stack.enter_context(engine.broker.subscribe(listener.take))
        stack.enter_context(engine.broker.subscribe(_log_trouble))

        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        running = [tasks.create_task(engine.run())]
        await engine.submit(DaemonStarted())
        means = Means(engine, home, runner, zone, workshop.look, threads)
        methods = Methods(means, settings, seats, keys, spool, waits, tmux, wording, handover)
        async with unix_socket.listen(home.socket, methods):
            # What agents said while the daemon was down comes before any timer or retry.
            await spool.drain()
            parts = (outbox, timers, spool, watcher, supervisor, updates, board, summary, receipts)
            running += [tasks.create_task(part.run()) for part in parts]
            log.info("daemon.started", home=str(home.root), seats=",".join(seats))
            await stop.wait()
            with suppress(TimeoutError):
                await asyncio.wait_for(pacers.close(), _LAST_WRITE_SECONDS)
        for task in running:
            task.cancel()
    log.info("daemon.stopped")


def _log_trouble(commit: Commit) -> None:
    for seat in commit.changes.seats.written.values():
        if seat and not seat.launch:
            log.warning("seat.down", seat=seat.id, reason=seat.trouble)
