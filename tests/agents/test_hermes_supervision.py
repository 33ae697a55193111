"""Hermes when it dies, hangs, asks, runs out of quota or is told to stop."""

import asyncio
import os
import shlex
import signal
import string
import time
from pathlib import Path

from openarms.core.fleet import Role, Times
from openarms.core.instructions import INSTRUCTIONS
from openarms.relay import paths
from tests.agents.hermes import (
    delegate,
    hang,
    hermes_as_worker,
    newest,
    pane_shows,
    process_of,
    take,
)
from tests.agents.model import Call, Error
from tests.machine import is_running, until


async def ask(rig, model, text):
    """The request in which the model got this message, once Hermes has answered it."""
    await rig.message("Noted.", after=rig.forum.say(text))
    return next(request for request in reversed(model.requests) if newest(request) == text)


async def kill(rig, seat):
    hermes = await process_of(rig, seat)
    os.kill(hermes, signal.SIGKILL)
    await until(lambda: not is_running(hermes))


async def test_a_killed_hermes_resumes_its_conversation_unless_it_is_renewed_or_gone(rig, model):
    model.script = lambda request: hang() if newest(request) == "damson" else "Noted."
    await rig.start()
    await ask(rig, model, "apricot")
    rig.forum.say("damson")
    await until(lambda: newest(model.requests[-1]) == "damson")
    await kill(rig, "pm")
    await rig.hears("pm stopped before it answered")
    resumed = await ask(rig, model, "banana")
    assert "apricot" in resumed.conversation
    assert INSTRUCTIONS[Role.PM].strip() in resumed.system

    assert (await rig.command("/new")).text == "pm starts a new conversation."
    assert "apricot" not in (await ask(rig, model, "cherry")).conversation

    for note in Path(paths.conversation(str(rig.home.root), "")).iterdir():
        note.write_text("20200101_000000_abcdef")
    await kill(rig, "pm")
    assert "cherry" not in (await ask(rig, model, "elderberry")).conversation


async def test_stop_interrupts_a_model_a_command_and_an_approval_without_a_relaunch(rig, model):
    victim, noted = rig.folder / "build", rig.folder / "sleeper"
    victim.mkdir()

    def script(request):
        if newest(request).endswith("think"):
            return hang()
        if newest(request) == "sleep":
            return Call("terminal", {"command": f"echo $$ > {noted}; sleep 600"})
        if newest(request) == "clean":
            return Call("terminal", {"command": f"rm -rf {victim}"})
        return "Noted."

    async def stop():
        await rig.message("pm has stopped, and is idle.", after=rig.forum.say("/stop"))
        assert (await rig.seat("pm"))["idle"]

    model.script = script
    rig.config["times"] |= {"wind_down": 600, "stall": 8}
    await rig.start()
    hermes = await process_of(rig, "pm")
    # In quick succession, since Hermes takes a second Ctrl+C within two seconds as an order to quit.
    for text in ("think", "again think", "once more think"):
        rig.forum.say(text)
        await until(lambda text=text: model.requests and newest(model.requests[-1]) == text)
        await stop()
    rig.forum.say("sleep")
    sleeper = int(await until(lambda: noted.exists() and noted.read_text()))
    await stop()
    await until(lambda: not is_running(sleeper))
    rig.forum.say("clean")
    question = await rig.message("pm asks to run")
    rig.forum.say("/stop")
    await rig.message("pm has stopped, and is idle.", after=question)
    assert "The turn before this one was stopped." in (await ask(rig, model, "hello")).turn
    assert "was stopped" not in (await ask(rig, model, "thanks")).turn

    assert victim.exists()
    assert await process_of(rig, "pm") == hermes


async def test_a_hung_model_is_silent_whatever_the_spinner_says_and_steady_work_is_not(rig, model):
    stall = 5

    async def script(request):
        if newest(request) == "hang":
            await hang()
        if (step := len(request.results)) >= 2 * stall:
            return "Noted."
        await asyncio.sleep(1)
        return Call("terminal", {"command": f"echo {string.ascii_lowercase[step]}"})

    model.script = script
    rig.config["times"]["stall"] = stall
    # Hermes then reconnects, and says so, more often than the silence is timed.
    rig.config["seats"]["pm"]["env"] = {"HERMES_LOCAL_STREAM_STALE_TIMEOUT": "4"}
    await rig.start()
    await ask(rig, model, "work")
    assert rig.said() == ["Noted."]

    rig.forum.say("hang")
    await pane_shows(rig, "pm", "no output from provider")
    await rig.hears("pm has shown nothing new")


async def test_a_quota_error_parks_the_card_and_spends_no_round(rig, model):
    quota = Error(429, "You exceeded your current quota, please check your plan.", "insufficient_quota")
    replies = [Call("openarms_report", {"summary": "Did it."}), "Reported."]
    model.script = lambda request: replies[len(request.results)] if "begun earlier" in request.turn else quota
    rig.config["times"]["limit"] = 1
    pm = hermes_as_worker(rig)
    await delegate(rig, pm, "apple")
    await rig.hears("builder hit its usage limit. “apple” keeps its work")

    assert "> Did it." in await take(pm, "builder has ended round 1")


async def test_a_limit_ends_when_the_error_says_and_one_that_a_retry_got_past_is_none(rig, model):
    def too_many(message, retry_after="0.1"):
        return Error(429, message, "rate_limit_error", {"Retry-After": retry_after})

    async def fail_with(text, *replies):
        """The notice, and the limit's end between two readings of the clock. The last reply repeats."""
        queue = list(replies)
        model.script = lambda _: queue.pop(0) if len(queue) > 1 else queue[0]
        before = time.time()
        notice = await rig.message("could not answer", after=rig.forum.say(text))
        return notice.text, before, (await rig.seat("pm"))["limited_until"], time.time()

    await rig.start()
    text, _, ends, _ = await fail_with("a", too_many("Slow down."), Call("no_such_tool"))
    assert (text, ends) == ("pm could not answer.", None)

    text, before, ends, after = await fail_with(
        "b", too_many("Rate limit reached. Please try again in 2h30m.")
    )
    assert "pm hit its usage limit" in text
    assert before <= ends - 9000 <= after

    slow = too_many("Slow down.")
    _, before, ends, after = await fail_with("c", slow, slow, too_many("Slow down.", "7200"))
    assert before <= ends - 7200 <= after

    _, before, ends, after = await fail_with("d", Error(402, "Insufficient credits."))
    assert before <= ends - Times().limit <= after


async def test_an_adopted_hermes_takes_turns_with_its_tools_and_instructions(rig, model, hermes_program):
    def script(request):
        if newest(request) == "hang":
            return hang()
        return "Noted." if request.results else Call("openarms_board")

    model.script = script
    rig.config["seats"]["pm"] = {"role": "pm", "provider": "hermes", "pane": "mine:desk.0"}
    await rig.tmux("new-session", "-d", "-s", "mine", "-n", "desk", "-c", str(rig.project), "/bin/sh")
    await rig.start(ready=False)
    await rig.seat_until("pm", lambda seat: "no agent in its pane" in seat["trouble"])
    rig.forum.say("What is on the board?")
    command = shlex.join(["env", f"OPENARMS_HOME={rig.home.root}", hermes_program])
    await rig.tmux("send-keys", "-t", "mine:desk", command, "Enter")
    await rig.hears("Noted.")

    request = model.requests[-1]
    assert INSTRUCTIONS[Role.PM].strip() in request.turn
    assert "There are no cards." in request.results[0]

    rig.forum.say("hang")
    await until(lambda: newest(model.requests[-1]) == "hang")
    await rig.message("pm has stopped, and is idle.", after=rig.forum.say("/stop"))
    await rig.message("Noted.", after=rig.forum.say("go on"))
    assert "What is on the board?" in model.requests[-1].conversation


async def test_stop_reaches_a_hermes_that_is_printing_or_has_not_yet_confirmed_its_turn(rig, model):
    model.script = lambda request: Call("terminal", {"command": f"echo {len(model.requests)}"})
    rig.config["times"]["wind_down"] = 600
    await rig.start()
    hermes = await process_of(rig, "pm")
    rig.forum.say("work")
    await pane_shows(rig, "pm", "Initializing agent")
    await rig.message("pm has stopped, and is idle.", after=rig.forum.say("/stop"))
    # Its prompt is off the screen while it prints, which is a fifth of the time here.
    for _ in range(12):
        asked = len(model.requests)
        rig.forum.say("work")
        await until(lambda asked=asked: len(model.requests) > asked + 1)
        await rig.message("pm has stopped, and is idle.", after=rig.forum.say("/stop"))
        assert len(model.requests) < asked + 60

    assert await process_of(rig, "pm") == hermes
