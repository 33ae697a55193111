"""What every provider has to do, in either role."""

import os
import signal

import pytest

from openarms.core.fleet import Role
from openarms.core.instructions import INSTRUCTIONS
from openarms.tools import registry
from tests.agents.hermes import process_of
from tests.machine import until


@pytest.mark.parametrize("role", Role)
async def test_a_provider_conforms(rig, cli, role):
    cli.seat("agent", role)
    if role is Role.WORKER:
        rig.add("pm", "echo")
    topic = rig.forum.create_topic("Work")
    kept, doomed = rig.project / "kept", rig.project / "doomed"
    kept.mkdir()
    doomed.mkdir()
    await rig.start()
    await rig.command("/seat agent", topic)

    async def turn(text):
        return await rig.command(text, topic)

    async def decide(command, label):
        request = await turn(f"DO run {command}")
        assert request.text.startswith(f"agent asks to run:\n\n{command}")
        await rig.tap(request, label)
        return (await rig.message("", topic, after=request)).text

    # A turn, which no character turns into a command of the CLI's.
    text = "/quit\n!touch marker\n--한글 둘째 줄 🙏\nends with a backslash \\"
    assert (await turn(text)).text.strip() == f"heard: {text}"
    first = next(request for request in cli.model.requests if request.tools)
    assert INSTRUCTIONS[role].split("\n")[0] in first.system + first.conversation
    for tool in registry.TOOLS.values():
        assert any(name.endswith(tool.name) for name in first.tools) == (role in tool.roles), tool.name

    # A tool call, which needs no approval.
    name, reply = (
        ("openarms_board", "cards") if role is Role.PM else ("openarms_card", "not working on a card")
    )
    assert reply in (await turn(f"DO tool {name}")).text

    # Allow, and deny. After either, the agent gets to answer.
    assert (await decide(f"rm -rf {doomed}", "Allow")).startswith("result: ")
    assert (await decide(f"rm -rf {kept}", "Deny")).startswith(("result: ", "heard: You asked for this"))
    assert (doomed.exists(), kept.exists()) == (False, True)

    # An interrupt, which leaves the agent running and its prompt free.
    process = await process_of(rig, "agent")
    rig.forum.say("DO hang", topic)
    await until(lambda: any("DO hang" in turn for turn in cli.turns()))
    rig.forum.say("/stop", topic)
    await rig.hears("agent has stopped", topic)
    assert (await turn("DO say after the interrupt")).text == "after the interrupt"

    # A model error.
    failure = (await turn("DO fail no such model")).text
    assert failure.startswith("agent could not answer.")
    assert "no such model" in failure
    assert await process_of(rig, "agent") == process

    # A crash of the agent or of the machine, after which it is in the same conversation.
    if role is Role.WORKER:
        await rig.settled()
        await rig.kill()
    os.killpg(process, signal.SIGKILL)
    if role is Role.WORKER:
        await rig.tmux("kill-server")
        await rig.start(ready=False)
    await rig.seat_until("agent", lambda seat: not seat["ready"])
    assert (await turn("DO say after the crash")).text == "after the crash"
    assert "after the interrupt" in [r for r in cli.model.requests if r.tools][-1].conversation

    # A usage limit.
    assert (await turn("DO limit")).text.startswith("agent hit its usage limit")
    assert (await rig.seat("agent"))["limited_until"]
    assert (await turn("DO say after the limit")).text == "after the limit"
    assert not (rig.project / "marker").exists()
    assert [text for text in rig.said() if "lanes" not in text] == []
