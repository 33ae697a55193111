"""Slash commands and the pinned summary. They come from the state, whatever has become of the PM."""

import json
import os
import re
import signal

from openarms.core.notices import Command
from openarms.sandbox.forum import User
from tests.daemon.steps import FIX, card, delegate, post, review, work
from tests.machine import is_running, until


async def test_a_hung_agent_holds_up_neither_commands_nor_other_seats(rig, pm):
    rig.add("helper", "echo")
    rig.config["times"]["wait_notice"] = 0.2
    hung, other, bound = map(rig.forum.create_topic, ("Hung", "Other", "Bound"))
    await rig.start()
    assert "Messages in this topic go to helper" in (await rig.command("/seat Helper", bound)).text
    rig.forum.say("think hard", hung)
    await pm.next_turn()
    agent = pm.launches[0]["pid"]
    os.kill(agent, signal.SIGSTOP)

    assert "pm is on an earlier turn" in (await rig.command("me too", other)).text
    assert (await rig.command("still there?", bound)).text == "re: still there?"
    assert (await rig.command("/status", hung)).text == (
        "Moving\n• Hung: pm is answering\n• Other: 1 waiting for pm"
    )
    assert (await rig.command("/stop", hung)).text == "Stopping pm…"
    await rig.hears("pm has stopped, and is idle.", hung)
    assert not is_running(agent)
    assert (await pm.next_turn()).endswith("me too")


async def test_stop_is_confirmed_only_once_the_seat_is_idle(rig):
    pm = rig.add("pm", interrupt_key="ctrl-c")
    rig.config["times"]["wind_down"] = 600
    await rig.start()
    assert (await rig.command("/stop")).text.startswith("Nothing of that is running.")
    rig.forum.say("think hard")
    await pm.next_turn()
    rig.forum.say("/stop@another_bot")
    await rig.command("/STOP@openarms_local_bot")
    await until(lambda: pm.keys.endswith(b"\x03"))
    await rig.settled()
    assert rig.said()[-1] == "Stopping pm…"

    await pm.hook("answer", "Half a thought")
    await rig.hears("pm has stopped, and is idle.")
    assert (len(rig.said()), len(pm.launches)) == (3, 1)


async def test_stop_holds_the_card_of_a_worker_so_that_it_does_not_start_again(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    rig.forum.say("/stop")

    assert "Release" in (await rig.message("“Fix it” is on hold, with its work kept.")).buttons
    await rig.hears("builder has stopped, and is idle.")
    await rig.settled()
    assert len(builder.turns) == 1


async def test_stop_holds_all_of_a_topics_cards_so_that_the_next_does_not_start(rig, pm, builder):
    await rig.start()
    for title in ("First", "Second"):
        await delegate(pm, title)
    await builder.next_turn()

    assert "on hold, with their work kept: “First”, “Second”." in (await rig.command("/stop")).text
    await rig.hears("builder has stopped, and is idle.")
    await rig.settled()
    assert len(builder.turns) == 1


async def test_stop_withdraws_a_message_that_is_still_waiting(rig, pm):
    topic = rig.forum.create_topic("Ops")
    await rig.start()
    rig.forum.say("think hard")
    await pm.next_turn()
    rig.forum.say("delete the data", topic)

    assert (await rig.command("/stop", topic)).text.endswith("will not be delivered: “delete the data”")
    await pm.hook("answer", "Thought.")
    await rig.settled()
    assert (pm.bodies, rig.said()) == (["think hard"], ["Thought."])


async def test_a_command_is_answered_while_long_answers_wait_for_the_write_limit(rig, pm):
    rig.env["OPENARMS_TELEGRAM_WRITES_PER_MINUTE"] = "20"
    await rig.start()
    await rig.lanes_open()
    for _ in range(5):
        rig.forum.say("tell me everything")
        await pm.next_turn()
        await pm.hook("answer", "word " * 2400)
    await rig.forum.until(lambda: len(rig.said()) == 14)

    assert (await rig.command("/status")).text == "Nothing is waiting, stuck or moving."


async def test_a_card_is_found_by_its_cut_title_and_by_a_reply_in_the_archive(rig, pm, builder):
    title = "A long title " * 9 + "end"
    await rig.start()
    await delegate(pm, title)
    [cut] = re.findall(r"• (.+…)", (await rig.command("/board")).text)
    assert (await rig.command(f"/why {cut}")).text.startswith(title)

    await pm.granted("openarms_archive", card=1)
    message = await post(rig, lane="archive")
    assert "The PM archived it" in (await rig.answer_to_reply(message, "/why")).text
    await rig.reply(message, "Do this again.")
    assert (await pm.next_turn()).endswith(f"(This is a reply to “{title}”.)")


async def test_commands_are_answered_while_the_pm_is_dead(rig, builder):
    rig.add("pm", command=["/bin/false"])
    rig.config["times"]["restart"] = 600
    await rig.start(ready=False)
    await rig.seat_until("pm", lambda seat: seat["trouble"])
    rig.forum.say("anybody?")

    assert re.fullmatch(
        r"Stuck\n• pm: OpenArms starts pm again: it is down \(.+\)\n• General: 1 waiting for pm",
        (await rig.command("/status")).text,
    )
    assert (await rig.command("/board")).text == "Intake (0)\nIn progress (0)\nReview (0)\nDone (0)"
    assert (await rig.command("/why")).text.startswith("Which card?")
    assert (await rig.command("/new")).text.startswith("pm starts a new conversation")
    assert re.findall(r"^/(\w+)", (await rig.command("/help")).text, re.MULTILINE) == list(Command)
    assert list(rig.forum.commands) == list(Command)


async def test_new_starts_a_conversation_after_what_was_said_before_it(rig, pm):
    await rig.start()
    for text in ("first", "second", "/new third"):
        rig.forum.say(text)
    conversations = []
    for _ in range(3):
        await pm.next_turn()
        conversations.append(pm.env["OPENARMS_CONVERSATION"])
        await pm.hook("answer", "Noted.")

    assert pm.bodies == ["first", "second", "third"]
    assert conversations[0] == conversations[1] != conversations[2]


async def test_a_strangers_command_is_ignored_and_a_path_is_no_command(rig):
    rig.add("pm", "echo")
    await rig.start()
    rig.forum.say("/status", sender=User(77, "Viewer"))

    assert (await rig.command("/status/page.html is blank")).text == "re: /status/page.html is blank"
    assert len(rig.said()) == 1


async def test_status_board_and_why_tell_where_each_card_stands(rig, pm, builder, repo):
    await rig.start()
    for title in ("Rounding", "Imports", "Docs"):
        await delegate(pm, title)
    await work(builder, summary="First try.")
    await review(pm, "rework", reason="It fails.")
    await work(builder, FIX, "Second try.")
    await review(pm, "accept", reason="It passes.")
    await builder.next_turn()
    await rig.hears("Verdict: accept.")

    status = (await rig.command("/status")).text
    assert status == (
        "Waiting for you\n• Rounding: you decide whether to merge\n"
        "Moving\n• Imports: builder finishes the work\n• Docs: it starts when a worker is free"
    )
    assert (await rig.cli("status")).stdout == f"{status}\n"
    assert [item["mover"] for item in json.loads((await rig.cli("status", "--json")).stdout)] == [
        "owner",
        "worker",
        "worker",
    ]
    assert (await rig.command("/board")).text == (
        "Intake (1)\n• Docs\nIn progress (1)\n• Imports (builder)\nReview (1)\n• Rounding (builder)\nDone (0)"
    )
    message = await post(rig, words="you decide whether to merge")
    story = (await rig.answer_to_reply(message, "/why")).text
    assert [line.rpartition("  ")[2] for line in story.splitlines()] == [
        "Rounding",
        "The PM made the card.",
        "builder began round 1.",
        "builder said: First try.",
        "OpenArms saw these fail or missing: tests",
        "The PM sent it back: It fails.",
        "builder began round 2.",
        "builder said: Second try.",
        "OpenArms saw the checks pass: tests",
        "The PM accepted it: It passes.",
        "Next: you decide whether to merge.",
    ]
    assert (await rig.command("/why rounding")).text == story


async def test_one_pinned_summary_stays_current_across_a_restart(rig, pm, builder):
    def pinned(words):
        return rig.forum.until(lambda: (one := rig.forum.newest_pinned()) and words in one.text and one)

    await rig.start()
    await delegate(pm)
    first = await pinned("Moving\n• Fix it: builder finishes the work")
    await rig.kill()
    await rig.start()
    await pm.granted("openarms_hold", card=1)
    assert await pinned("Waiting for you\n• Fix it: you release it") is first
    assert (first.silent, rig.from_bot()) == (True, [first])

    rig.forum.remove(first)
    await pm.granted("openarms_archive", card=1)
    await pinned("Nothing is waiting, stuck or moving.")
    await card(rig, lane="archive")
