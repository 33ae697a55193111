import os
import re
import signal
import sys
from pathlib import Path

import pytest

from openarms.core.instructions import INSTRUCTIONS
from tests.machine import is_running, until


async def test_a_seat_gets_its_own_variables_and_none_of_our_secrets(rig):
    folder = rig.folder / "odd #{pane_id} $HOME ;"
    folder.mkdir()
    pm = rig.add("pm", cwd=str(folder), env={"COLOUR": "a;b #(x) 'c'"}, pass_env=["OPENAI_API_KEY"])
    builder = rig.add("빌더")
    rig.env |= {"OPENAI_API_KEY": "sk-secret", "EDITOR": "ed"}
    await rig.tmux("set-environment", "-g", "OPENARMS_TELEGRAM_BOT_TOKEN", rig.forum.token)
    await rig.start()

    assert pm.launches[0]["cwd"] == str(folder)
    assert builder.launches[0]["cwd"] == str(rig.project)
    assert (pm.env["COLOUR"], pm.env["OPENAI_API_KEY"], pm.env["EDITOR"]) == (
        "a;b #(x) 'c'",
        "sk-secret",
        "ed",
    )
    assert (builder.env["OPENARMS_SEAT"], builder.env["OPENARMS_HOME"]) == ("빌더", str(rig.home.root))
    assert "OPENAI_API_KEY" not in builder.env
    assert rig.forum.token not in str([pm.env, builder.env])
    assert Path(builder.env["OPENARMS_INSTRUCTIONS"]).read_text() == INSTRUCTIONS["worker"]
    windows = await rig.tmux("list-windows", "-t", "fleet", "-F", "#{window_name}")
    assert sorted(windows.split()) == ["pm", "빌더"]


async def test_text_stays_text(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    plain = [
        "- first",
        "/quit",
        "!touch x",
        "ends in ;",
        "ends in \\",
        "#{pane_id} #(id) $(id) `id`",
        "Enter",
    ]
    plain.append("여러 줄\n\n\t들여쓰기 😀\n끝")
    for text in [*plain, "a\x1b[201~\rb\r\nc\x03\x9b\x7f"]:
        rig.forum.say(text)
    await rig.settled()

    assert pm.bodies == [*plain, "a[201~\nb\nc"]
    assert all(re.match(r"\[OpenArms \| topic: General \| from: You \| turn: \w+\]\n", t) for t in pm.turns)


async def test_a_seat_takes_one_turn_at_a_time_and_a_waiting_topic_is_told(rig):
    pm = rig.add("pm")
    rig.config["times"]["wait_notice"] = 0.3
    other = rig.forum.create_topic("Other")
    await rig.start()
    rig.forum.say("one")
    await pm.next_turn()
    rig.forum.say("two", other)
    await rig.hears("pm is on an earlier turn", other)
    assert b"two" not in pm.keys

    await pm.hook("answer", "first answer")
    await pm.next_turn()
    await pm.hook("answer", "second answer")
    await rig.settled()
    assert (rig.said()[-1], rig.said(other)[-1]) == ("first answer", "second answer")


async def test_a_turn_is_delivered_only_when_the_hook_says_so_and_only_enter_is_repeated(rig):
    pm = rig.add("pm", "deaf")
    rig.config["times"] |= {"confirm": 0.02, "wait_notice": 1.5}
    await rig.start()
    rig.forum.say("hello")
    turn = await pm.next_turn()
    await pm.hook("answer", "an answer to nothing that was confirmed")
    await rig.hears("has not confirmed it")
    await until(lambda: pm.keys.endswith(b"\x1b[201~\r\r\r\r"))
    assert pm.keys.count(b"hello") == 1
    assert "LLMCallStarted" not in [event["event"] for event in await rig.events(rig.session())]

    await pm.hook("prompt", turn)
    await pm.hook("answer", "the answer")
    await rig.settled()
    assert [text for text in rig.said() if "answer" in text] == ["the answer"]


@pytest.mark.parametrize(("confirm", "submit_delay"), [(0.2, 0), (3600, 0.05)])
async def test_an_agent_that_swallows_a_quick_enter_still_gets_one_whole_turn(rig, confirm, submit_delay):
    pm = rig.add("pm", "sticky", submit_delay=submit_delay)
    rig.config["times"]["confirm"] = confirm
    await rig.start()
    rig.forum.say("line one\nline two")
    await rig.settled()

    assert pm.bodies == ["line one\nline two"]


@pytest.mark.parametrize(
    ("dialog", "settings"),
    [
        ("Remove build/? [y/N] ", {}),
        ("Remove build/? [Yes] No", {}),
        ("1. Allow", {"dialog_pattern": r"^1\. "}),
    ],
)
async def test_nothing_is_typed_into_an_open_dialog(rig, dialog, settings):
    pm = rig.add("pm", "echo", **settings)
    rig.config["times"]["wait_notice"] = 1
    await rig.start()
    await pm.display(dialog)
    rig.forum.say("no, do not run that")
    await rig.hears("has a question open")
    assert pm.keys == b""

    await pm.display("> ")
    await rig.hears("re: no, do not run that")


async def test_a_turn_reaches_a_pane_in_copy_mode_and_no_pane_beside_it(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    pane, heard = await pm.pane(), rig.folder / "heard"
    await rig.tmux("split-window", "-d", "-t", pane, f"cat > '{heard}'")
    await until(heard.exists)
    await rig.tmux("set-option", "-w", "-t", pane, "synchronize-panes", "on", ";", "copy-mode", "-t", pane)
    rig.forum.say("hello")
    await rig.hears("re: hello")

    assert heard.read_text() == ""


async def test_a_dead_pane_gets_nothing_and_its_seat_is_restarted(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    pane = await pm.pane()
    os.kill(pm.launches[0]["pid"], signal.SIGKILL)
    await until(lambda: not is_running(pm.launches[0]["pid"]))
    rig.forum.say("hello")
    await rig.settled()

    assert rig.said() == ["re: hello"]
    assert (len(pm.launches), await pm.pane()) == (2, pane)


async def test_an_agent_that_dies_in_a_turn_is_not_given_it_again(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("pay the invoice")
    await pm.next_turn()
    os.kill(pm.launches[0]["pid"], signal.SIGKILL)
    await rig.hears("pm stopped before it answered")
    rig.forum.say("next")
    await pm.next_turn()

    assert pm.bodies == ["pay the invoice", "next"]


@pytest.mark.parametrize("how", ["new server", "respawn"])
async def test_another_program_in_the_seats_pane_id_is_not_the_seat(rig, how):
    pm = rig.add("pm", "echo")
    await rig.start()
    pane, old_env, heard = await pm.pane(), pm.env, rig.folder / "heard"
    intruder = f"stty raw; echo INTRUDER; cat > '{heard}'"
    # Frozen, so that the daemon cannot see the pane go before its id is taken again.
    rig.daemon.send_signal(signal.SIGSTOP)
    if how == "respawn":
        await rig.tmux("respawn-pane", "-k", "-t", pane, intruder)
    else:
        server = await rig.tmux("display-message", "-p", "#{pid}")
        await rig.tmux("kill-server")
        await until(lambda: not is_running(server))
        await rig.tmux("-f", os.devnull, "new-session", "-d", "-s", "fleet", intruder)
    await until(heard.exists)
    assert await rig.tmux("list-panes", "-a", "-F", "#{pane_id}") == pane
    rig.forum.say("hello")
    rig.daemon.send_signal(signal.SIGCONT)
    await rig.hears("re: hello")
    await pm.hook("prompt", pm.turns[0], env=old_env)
    await pm.hook("answer", "from the old launch", env=old_env)
    await rig.call("spool.wake")
    await rig.settled()

    assert heard.read_bytes() == b""
    assert "INTRUDER" in await rig.tmux("capture-pane", "-p", "-t", pane)
    assert await pm.pane() != pane
    assert rig.said() == ["re: hello"]
    assert "SeatLost" in [event["event"] for event in await rig.events("system")]


async def test_the_seats_come_back_on_a_new_server_that_holds_no_secret(rig):
    pm, builder = rig.add("pm", "echo"), rig.add("builder")
    await rig.start()
    await rig.tmux("kill-server")
    await until(lambda: len(pm.launches) == len(builder.launches) == 2)
    rig.forum.say("hello")
    await rig.hears("re: hello")

    inherited = await rig.tmux("show-environment", "-g")
    assert "HOME=" in inherited
    assert rig.forum.token not in inherited


async def test_a_seat_that_cannot_start_is_explained_and_its_messages_wait(rig):
    pm = rig.add("pm", "echo")
    program = rig.folder / "agent"
    rig.config["seats"]["pm"]["command"][0] = str(program)
    rig.config["times"] |= {"restart": 0.05, "wait_notice": 0.2}
    await rig.start(ready=False)
    rig.forum.say("hello")
    assert "was not found" in await rig.hears("pm keeps stopping")
    await rig.hears("Still waiting: pm is down")

    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    program.chmod(0o755)
    await rig.hears("re: hello")
    assert pm.bodies == ["hello"]


async def test_a_turn_that_ends_with_no_answer_is_never_passed_over(rig):
    pm = rig.add("pm")
    await rig.start()
    for kind, text in [("answer", " \n"), ("error", "the model is down"), ("limit", "resets at 00:30")]:
        rig.forum.say("hello")
        await pm.next_turn()
        await pm.hook(kind, text)
    await rig.settled()

    assert rig.said() == [
        "pm ended its turn without an answer.",
        "pm could not answer. the model is down",
        "pm hit its usage limit and could not answer. resets at 00:30",
    ]


async def test_a_turn_typed_at_the_desk_is_waited_for_and_its_answer_is_not_ours(rig):
    pm = rig.add("pm")
    rig.config["times"]["wait_notice"] = 0.3
    await rig.start()
    await pm.hook("prompt", "typed at the desk")
    await rig.seat_until("pm", lambda seat: not seat["idle"])
    rig.forum.say("from the phone")
    await rig.hears("typed in its pane")
    assert pm.keys == b""

    await pm.hook("answer", "for the desk")
    await pm.next_turn()
    await pm.hook("answer", "for the phone")
    await rig.settled()
    assert [text for text in rig.said() if text.startswith("for")] == ["for the phone"]


async def test_a_cancelled_runs_late_answer_is_not_taken_for_the_next_runs(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("one")
    rig.forum.say("two")
    await pm.next_turn()
    cancelled = await rig.call("run.cancel", run_id=(await rig.seat("pm"))["run_id"])
    assert cancelled["status"] == "CANCELLED"
    await pm.hook("answer", "too late")
    await pm.next_turn()
    await pm.hook("answer", "for two")
    await rig.settled()

    assert rig.said() == ["for two"]


async def test_a_timeout_survives_a_restart_and_frees_a_hung_seat(rig):
    pm = rig.add("pm")
    rig.config["times"] |= {"turn": 1.5, "wind_down": 0.1}
    await rig.start()
    rig.forum.say("one")
    await pm.next_turn()
    # The timer is set by the agent's confirmation, which has to be committed first.
    await rig.call("spool.wake")
    await rig.kill()
    rig.config["times"]["turn"] = 3600
    await rig.start()
    await rig.hears("pm ran out of time")
    rig.forum.say("two")
    await pm.next_turn()

    assert len(pm.launches) == 2
    assert pm.bodies == ["one", "two"]


async def test_a_changed_seat_is_launched_again_once_its_turn_is_over(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("one")
    await pm.next_turn()
    await rig.stop()
    rig.config["seats"]["pm"]["env"] = {"MODEL": "new"}
    await rig.start()
    assert len(pm.launches) == 1

    await pm.hook("answer", "finished first")
    await rig.hears("finished first")
    await until(lambda: pm.env.get("MODEL") == "new")
