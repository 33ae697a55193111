"""kill -9 at the worst moments. Each test judges by what the agents read and what the forum shows."""

import asyncio
import random
import shutil

import pytest

from openarms.sandbox.forum import Hang
from tests.machine import until

# tmux, but it kills the daemon at one command: before running it, or after.
_TRAP = """#!/bin/sh
case "$*" in *{command}*) if mkdir "{sprung}" 2>/dev/null; then
    {before}
    kill -9 $PPID
    exit
fi ;; esac
exec "{tmux}" "$@"
"""


def kill_at(rig, command, *, after):
    tmux, trap = shutil.which("tmux"), rig.folder / "trapped-tmux"
    before = f'"{tmux}" "$@"' if after else ""
    trap.write_text(_TRAP.format(command=command, sprung=rig.folder / "sprung", before=before, tmux=tmux))
    trap.chmod(0o755)
    rig.env["OPENARMS_TMUX_BIN"] = str(trap)


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("mode", ["echo", "deaf"])
async def test_a_crash_at_the_paste_types_the_turn_once(rig, after, mode):
    pm = rig.add("pm", mode)
    kill_at(rig, "load-buffer", after=after)
    await rig.start()
    rig.forum.say("hello")
    await rig.daemon.wait()
    await rig.start()
    if mode == "deaf":
        # With no hook to go by, only the pane's receipt says whether it was typed.
        async def typed():
            return "TurnTyped" in [event["event"] for event in await rig.events(rig.session())]

        await until(typed)
        await pm.hook("prompt", await pm.next_turn())
        await pm.hook("answer", "re: hello")
    await rig.settled()

    assert pm.keys.count(b"hello") == 1
    assert rig.said() == ["re: hello"]


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
async def test_a_crash_at_a_launch_leaves_one_agent(rig, after):
    pm = rig.add("pm", "echo")
    kill_at(rig, "new-session", after=after)
    await rig.spawn()
    await rig.daemon.wait()
    await rig.start()
    rig.forum.say("hello")
    await rig.settled()

    assert rig.said() == ["re: hello"]
    assert len(pm.launches) == 1
    assert await rig.tmux("list-panes", "-a", "-F", "#{window_name}") == "pm"


async def test_an_answer_given_while_the_daemon_is_down_arrives_even_if_the_agent_is_gone(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("hello")
    await pm.next_turn()
    pane = await pm.pane()
    await rig.kill()
    await pm.hook("answer", "last words")
    await rig.tmux("kill-pane", "-t", pane)
    await rig.start(ready=False)
    await until(lambda: len(pm.launches) == 2)
    await rig.settled()

    assert rig.said() == ["last words"]
    assert pm.bodies == ["hello"]


async def test_an_update_that_comes_again_after_a_crash_makes_one_card(rig):
    pm, builder = rig.add("pm"), rig.add("builder")
    await rig.start()
    await rig.lanes_open()
    await rig.settled()
    rig.forum.next_update_id = 501
    rig.forum.faults.add("getUpdates", Hang(), when=lambda params: str(params.get("offset")) == "502")
    rig.forum.say("fix it")
    await pm.next_turn()
    await pm.granted("openarms_delegate", title="Fix it", instructions="x")
    await builder.next_turn()
    await rig.kill()
    assert [update["update_id"] for update in rig.forum.pending_updates] == [501]
    await rig.start()
    await rig.forum.until(lambda: not rig.forum.pending_updates)
    await pm.hook("answer", "Handed over.")
    await rig.hears("Handed over.")

    assert len((await rig.call("work.pending"))["runs"]) == 1
    assert (len(await rig.cards()), len(pm.turns), len(builder.turns)) == (1, 1, 1)


async def test_a_tool_call_waits_for_the_daemon_and_a_repeat_has_no_second_effect(rig):
    pm, _ = rig.add("pm"), rig.add("builder")
    await rig.start()
    call = {"key": pm.env["OPENARMS_SEAT_KEY"], "call_id": "same", "name": "openarms_delegate"}
    first = await rig.call("tool.call", arguments={"title": "One", "instructions": "x"}, **call)
    await rig.kill()
    waiting = asyncio.create_task(pm.granted("openarms_delegate", title="Two", instructions="x"))
    await rig.start()
    await waiting

    assert await rig.call("tool.call", arguments={"title": "One", "instructions": "x"}, **call) == first
    assert sorted(card["title"] for card in await rig.cards()) == ["One", "Two"]


async def test_a_crash_in_a_long_answer_repeats_one_part_at_most(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.faults.add("sendMessage", Hang(after_effect=True), when=lambda params: "b" in params["text"])
    rig.forum.say("hello")
    await pm.next_turn()
    await pm.hook("answer", "\n".join(letter * 4000 for letter in "abc"))
    await rig.hears("bbb")
    await rig.kill()
    await rig.start()
    await rig.settled()

    assert [text[0] for text in rig.said()] == list("abbc")


async def test_kills_at_random_lose_nothing_and_type_nothing_twice(rig):
    pm = rig.add("pm", "echo")
    chance, kills, sent = random.Random(2), 10, []
    await rig.start()
    for _ in range(kills):
        for _ in range(3):
            sent.append(f"message {len(sent)}")
            rig.forum.say(sent[-1])
        await asyncio.sleep(chance.uniform(0, 0.15))  # Chooses the instant, and waits for nothing.
        await rig.kill()
        await rig.start()
    await rig.settled()

    assert pm.bodies == sent
    assert list(dict.fromkeys(rig.said())) == [f"re: {text}" for text in sent]
    assert len(rig.said()) <= len(sent) + kills
