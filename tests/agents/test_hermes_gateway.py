"""The real `hermes gateway run` polls the local forum, and OpenArms does not."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from openarms.runner import Runner
from openarms.seats.providers import hermes_plugin
from tests.agents.hermes import configure, take
from tests.daemon.steps import FIX, delegate, review, work
from tests.machine import PATIENCE
from tests.test_hermes_plugin import spooled


@pytest.fixture
async def gateway(rig, model, hermes_program):
    """Starts the gateway, with its own agent on the scripted model. The seats are puppets."""
    model.script = lambda request: "From Hermes"
    url = rig.env["OPENARMS_TELEGRAM_API_URL"]
    extra = f'base_url: "{url}/bot", base_file_url: "{url}/file/bot", thread_sessions_per_user: true'
    configure(rig, model, f"platforms: {{telegram: {{extra: {{{extra}}}}}}}")
    hermes_plugin.install(Runner({}), Path(rig.env["HOME"], ".hermes"), rig.home.root)
    rig.env["OPENARMS_TELEGRAM_UPDATES"] = "hermes"
    processes = []

    async def start(**variables):
        env = {name: rig.env[name] for name in ("HOME", "PATH", "LANG")} | {
            "TELEGRAM_BOT_TOKEN": rig.forum.token,
            "TELEGRAM_ALLOWED_USERS": str(rig.forum.owner.id),
            # Hermes looks for fallback addresses unless it has one. This one is for examples, and unused.
            "TELEGRAM_FALLBACK_IPS": "233.252.0.1",
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
        }
        command = (hermes_program, "gateway", "run")
        processes.append(
            await asyncio.create_subprocess_exec(*command, env=env | variables, start_new_session=True)
        )
        await rig.forum.until(lambda: polls(rig), PATIENCE)

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


def polls(rig):
    return [call for call in rig.forum.calls if call.method == "getUpdates"]


async def test_messages_and_typed_decisions_come_through_the_gateway(rig, model, gateway):
    pm, builder = rig.add("pm"), rig.add("builder")
    rig.commit({"app.txt": "one\n"})
    rig.check(tests="test -f fixed")
    topic = rig.forum.create_topic("Invoices")
    await rig.start()
    await rig.lanes_open()
    assert not polls(rig)
    # Even with the PM's key, the gateway is no seat.
    await gateway(OPENARMS_SEAT_KEY=pm.env["OPENARMS_SEAT_KEY"])

    rig.forum.say("@openarms_local_bot fix it", topic)
    rig.forum.say("and be quick", topic)
    assert "topic: Invoices" in await take(pm, "\n@openarms_local_bot fix it")
    await delegate(pm)
    await pm.hook("answer", "Delegated.")
    await take(pm, "\nand be quick")
    await pm.hook("answer", "I will.")
    await work(builder, FIX)
    await review(pm, "accept")
    question = await rig.message("Your decision is needed", topic)
    rig.forum.say("merge.", topic, reply_to=question)
    await rig.hears("is merged into main", topic)

    assert rig.said(topic)[:2] == ["Delegated.", "I will."]
    assert (rig.project / "fixed").exists()
    assert model.requests == []

    await rig.stop()
    rig.forum.say("anybody there", topic)
    await rig.hears("From Hermes", topic)
    assert spooled(rig.home.spool) == []
    assert not [tool for request in model.requests for tool in request.tools if tool.startswith("openarms")]


async def test_hermes_serves_the_message_when_the_mode_is_off(rig, model, gateway):
    pm = rig.add("pm")
    del rig.env["OPENARMS_TELEGRAM_UPDATES"]
    # As with a bot of its own: its polls are not the gateway's.
    rig.env["OPENARMS_TELEGRAM_BOT_TOKEN"] = "7000000002:another"
    await gateway()
    await rig.start()
    rig.forum.say("hello there")
    await rig.hears("From Hermes")

    assert pm.turns == []
