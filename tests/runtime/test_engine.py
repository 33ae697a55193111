import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest
import structlog

from openarms.core import chat_events, events
from openarms.core.actions import LaunchSeat, SendNotice
from openarms.core.card_events import WorkReported
from openarms.core.notices import Notice
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Outbox
from openarms.runtime.timers import Timers
from openarms.store.database import open_store
from tests.core.world import GENERAL, fleet, snapshot
from tests.machine import until


@pytest.fixture
def database(tmp_path):
    return tmp_path / "odd name?#.db"


@asynccontextmanager
async def running(part):
    task = asyncio.create_task(part.run())
    try:
        yield part
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def started(database, now=0):
    async with (
        open_store(database) as store,
        running(Engine(store, await store.load_state(fleet()), lambda: now)) as engine,
    ):
        await engine.submit(events.DaemonStarted())
        yield engine


def message(text):
    return chat_events.UserMessageReceived(text, "You", GENERAL, 0)


def on_disk(database, query):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchone()[0]


def texts(engine):
    return [run.text for run in engine.state.runs]


async def test_a_burst_is_one_commit_and_is_published_only_once_it_is_on_disk(database):
    published = []

    def subscriber(commit):
        stored = on_disk(database, "SELECT count(*) FROM events WHERE type = 'UserMessageReceived'")
        published.append((len(commit.changes.runs.written), stored))

    async with started(database) as engine:
        with engine.broker.subscribe(subscriber):
            await asyncio.gather(*(engine.submit(message(str(number))) for number in range(200)))

    assert published == [(200, 200)]


async def test_state_comes_back_as_it_was_and_in_order(database):
    async with started(database) as engine:
        for text in ("z", "a", "한", "m"):
            await engine.submit(message(text))
        await engine.submit(chat_events.RunCancelRequested(list(engine.state.runs)[1].id))
        before = snapshot(engine.state)
    async with open_store(database) as store:
        assert snapshot(await store.load_state(fleet())) == before
    assert texts(engine) == ["z", "한", "m"]


async def test_a_key_counts_once_in_a_batch_across_batches_and_across_restarts(database):
    async with started(database) as engine:
        await asyncio.gather(
            engine.submit(message("first"), key="k"), engine.submit(message("again"), key="k")
        )
        await engine.submit(message("again"), key="k")
    async with started(database) as engine:
        await engine.submit(message("again"), key="k")

    assert texts(engine) == ["first"]


@pytest.mark.parametrize("bad", [WorkReported("nobody", None), message("\ud83d")])
async def test_an_event_that_cannot_be_reduced_or_stored_is_set_aside(database, bad):
    async with started(database) as engine:
        replies = await asyncio.gather(*map(engine.submit, (message("before"), bad, message("after"))))

    assert [reply.refused for reply in replies] == [False, True, False]
    assert texts(engine) == ["before", "after"]
    assert on_disk(database, "SELECT count(*) FROM events WHERE type = 'EventSetAside'") == 1


async def test_nothing_is_confirmed_or_visible_while_the_database_is_locked(database):
    async with started(database) as engine:
        await engine.store._writer.exec_driver_sql("PRAGMA busy_timeout=0")
        with closing(sqlite3.connect(database)) as rival, structlog.testing.capture_logs() as logs:
            rival.execute("BEGIN IMMEDIATE")
            reply = engine.submit(message("hello"))
            await until(lambda: logs)
            assert (logs[0]["event"], reply.done(), texts(engine)) == ("store.unavailable", False, [])
        await reply

    assert texts(engine) == ["hello"]


async def test_an_action_is_tried_until_it_is_done_under_one_key(database):
    tries = []

    async def launch(job):
        tries.append((job.key, job.resumed))
        if len(tries) == 1:
            raise OSError("not now")
        await job.finish(events.SeatLaunched(job.action.launch, "%7"))

    async with started(database):
        pass
    async with started(database) as engine:
        outbox = Outbox(engine, {LaunchSeat: launch})
        [key] = left_over = await engine.store.load_actions()
        outbox.resume(left_over)
        async with running(outbox):
            await until(lambda: engine.state.seats["pm"].pane)
        assert await engine.store.load_actions() == {}

    assert tries == [(key, True), (key, True)]


async def test_a_timer_that_fell_due_while_the_daemon_was_down_fires(database):
    async with started(database) as engine:
        await engine.submit(events.SeatLost(engine.state.seats["pm"].launch, "it crashed"))
        await engine.submit(message("hello"))
    async with started(database, now=3600) as engine, running(Timers(engine)):
        await until(lambda: all(timer.due > 3600 for timer in engine.state.timers))
        waiting = (await engine.store.load_actions()).values()

    assert [action.notice for action in waiting if isinstance(action, SendNotice)][
        -1
    ] is Notice.WAITS_FOR_RESTART
