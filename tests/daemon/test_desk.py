"""What is known only from the pane: dialogs, drafts, turns typed there, and /screen."""

import io
import os
import signal

from PIL import Image

from tests.daemon.steps import card, delegate, finish
from tests.machine import PATIENCE, until


def current(rig, message):
    return next(m for m in rig.from_bot(message.topic) if m.id == message.id)


async def test_a_contract_is_one_turn_although_enter_is_ignored_for_a_second(rig, pm):
    builder = rig.add("builder", "slow")
    rig.config["times"]["confirm"] = 0.3
    lines = "\n".join(f"Line {number}" for number in range(40))
    await rig.start()
    await pm.granted("openarms_delegate", title="Long", instructions=lines)
    await pm.next_turn()

    assert [lines in turn for turn in builder.turns] == [True]
    assert builder.keys.count(b"\x1b[200~") == 1
    names = [event["event"] for event in await rig.events("card:1")]
    assert names.count("LLMCallStarted") == 1
    assert names.index("TurnTyped") < names.index("LLMCallStarted")


async def test_a_question_gets_no_key_until_the_owner_taps(rig, pm, builder):
    rig.config["times"]["stall"] = 0.5
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await builder.display("Remove build/? [Yes] No")
    keys = builder.keys
    question = await rig.message("builder, on “Fix it”, is waiting at this:\n\nRemove build/? [Yes] No")

    assert list(question.buttons)[:2] == ["Yes", "No"]
    assert (await rig.command("/status")).text.startswith(
        "Waiting for you\n• Fix it: you answer the question"
    )
    assert builder.keys == keys
    await rig.tap(question, "No")
    await until(lambda: builder.keys == keys + b"\x1b[C")
    await builder.display("Remove build/? Yes [No]")
    await until(lambda: builder.keys == keys + b"\x1b[C\r")


async def test_a_tap_never_reaches_another_dialog_and_the_desk_clears_the_buttons(rig, pm):
    rig.forum.say("Clean up")
    await rig.start()
    await pm.next_turn()
    await pm.display("Remove build1/? [y/N]")
    keys = pm.keys
    first = await rig.message("Remove build1/?")
    await rig.stop()
    await pm.display_in("fleet:pm", "Remove build2/? [y/N]")
    rig.forum.tap(first, "Yes")
    await rig.start()
    second = await rig.message("Remove build2/?")
    await pm.display("Removed.")

    await rig.forum.until(lambda: not (current(rig, first).buttons or current(rig, second).buttons), PATIENCE)
    assert "no longer open" in current(rig, first).text
    assert pm.keys == keys


async def test_a_contract_waits_behind_two_dialogs_which_go_to_the_owner(rig, pm, repo):
    builder = rig.add("builder", "wary")
    rig.config["times"]["wait_notice"] = 0.5
    await rig.start(ready=False)
    await rig.seat_until("pm", lambda seat: seat["ready"])
    await delegate(pm)

    await rig.tap(await rig.message("이 폴더를 신뢰합니까?"), "Space")
    second = await rig.message("What is new in this version")
    assert builder.keys == b" "
    await rig.tap(second, "Enter")
    assert "Card: Fix it" in await builder.next_turn()
    assert builder.keys.startswith(b" \r\x1b[200~")


async def test_a_draft_is_left_alone_while_three_results_wait(rig, pm, repo):
    workers = [rig.add(name) for name in ("one", "two", "three")]
    await rig.start()
    await pm.display("> please also")
    for number, worker in enumerate(workers, 1):
        await delegate(pm, f"Card {number}", seat=worker.name)
        await worker.next_turn()
        await finish(worker, {"fixed": worker.name})
        await card(rig, number, checks="passed")
    assert pm.keys == b""

    await pm.display("> ")
    for _ in workers:
        await pm.next_turn()
        await pm.hook("answer", "Seen.")
    await rig.settled()
    assert [sum(f"Card {number}”" in turn for turn in pm.turns) for number in (1, 2, 3)] == [1, 1, 1]


async def test_a_desk_turn_is_mirrored_once_to_the_bound_topic_and_starts_no_turn(rig, pm, builder):
    topic = rig.forum.create_topic("Builder")
    await rig.start()
    await rig.command("/seat builder", topic)
    await builder.hook("prompt", "What does this do?")
    await rig.kill()
    await builder.hook("answer", "It rounds.")
    await builder.hook("answer", "It rounds.")
    await rig.start()
    await rig.hears("It rounds.", topic)
    await rig.settled()

    mirrored = rig.from_bot(topic)[1:]
    assert list(dict.fromkeys((message.text, message.silent) for message in mirrored)) == [
        ("🖥 Typed in the pane of builder:\nWhat does this do?", True),
        ("🖥 builder says:\nIt rounds.", True),
    ]
    assert sum("It rounds." in message.text for message in mirrored) == 1
    assert (pm.turns, builder.turns) == ([], [])


async def test_a_workers_empty_answer_counts_for_nothing(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await builder.hook("answer", " \n")

    assert "The turn ended with no answer." in await pm.next_turn()
    await pm.refused("openarms_review", card=1, verdict="accept", reason="It said nothing against it.")
    await card(rig, words="did not end well: The turn ended with no answer.", lane="review")


async def test_screen_shows_a_pane_and_its_keys_go_only_to_what_was_shown(rig, pm, builder):
    await rig.start()
    await builder.display("메뉴를 고르세요")
    shown = await rig.command("/screen Builder")
    assert shown.text == "The screen of builder."
    assert Image.open(io.BytesIO(shown.photo)).getbbox()

    await rig.tap(shown, "↓")
    await rig.forum.until(lambda: current(rig, shown).keyboard != shown.keyboard, PATIENCE)
    assert builder.keys == b"\x1b[B"
    assert "expired" in await rig.tap(shown, "Enter")

    again = await rig.message("The screen of builder.")
    await builder.display("Delete everything? [Y/n]")
    await rig.tap(again, "Enter")
    await rig.forum.until(lambda: current(rig, shown).photo != again.photo, PATIENCE)
    assert builder.keys == b"\x1b[B"
    assert "no seat called “nobody”" in (await rig.command("/screen nobody")).text


async def test_screen_shows_what_a_dead_agent_left_and_restart_resumes_a_live_one(rig, pm, builder):
    rig.config["times"]["restart"] = 600
    await rig.start()
    await builder.display("Out of memory")
    os.kill(builder.launches[0]["pid"], signal.SIGKILL)
    await rig.seat_until("builder", lambda seat: not seat["ready"])
    left = await rig.command("/screen builder")
    assert (bool(left.photo), list(left.buttons), "is not running" in left.text) == (True, [], True)
    assert "builder is not running" in (await rig.cli("seat", "attach", "builder")).stderr

    assert (await rig.cli("seat", "restart", "pm")).returncode == 0
    await until(lambda: len(pm.launches) == 2)
    assert len({launch["env"]["OPENARMS_CONVERSATION"] for launch in pm.launches}) == 1


async def test_a_dialog_that_keeps_changing_stops_buzzing_and_a_tap_brings_it_up_to_date(rig, pm):
    rig.forum.say("Connect")
    await rig.start()
    await pm.next_turn()
    keys = pm.keys
    for attempt in range(3):
        await pm.display(f"Attempt {attempt}. Abort? [y/N]")
        last = await rig.message(f"Attempt {attempt}")
    await pm.display("⠋ Attempt 9. Abort? [y/N]")
    await rig.tap(last, "Yes")
    fresh = await rig.message("Attempt 9")
    assert (fresh.id, pm.keys) == (last.id, keys)

    await pm.display("⠙ Attempt 9. Abort? [y/N]")
    await rig.tap(fresh, "Yes")
    await until(lambda: pm.keys == keys + b"y\r")


async def test_a_picture_of_one_turn_does_not_interrupt_the_next(rig, pm):
    rig.forum.say("First")
    await rig.start()
    await pm.next_turn()
    shown = await rig.command("/screen")
    await pm.hook("answer", "Done.")
    rig.forum.say("Second")
    await pm.next_turn()
    await until(lambda: _is_taken(rig, 2))
    keys = pm.keys
    await rig.tap(shown, "Esc")

    await rig.forum.until(lambda: current(rig, shown).keyboard != shown.keyboard, PATIENCE)
    assert pm.keys == keys


async def _is_taken(rig, turns):
    return sum(event["event"] == "LLMCallStarted" for event in await rig.events(rig.session())) == turns
