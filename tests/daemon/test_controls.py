"""Questions, feedback, and what the PM and the owner can do to a card or a seat."""

import json
import sys

import pytest

from openarms.relay.client import DaemonError
from openarms.sandbox.forum import User
from tests.daemon.steps import FIX, card, delegate, finish, merge, on_branch, post, press, review, story, work
from tests.machine import git, is_running, run, until

CTRL_C = b"\x03"


async def test_a_workers_question_goes_to_the_pm_and_the_answer_comes_back(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await builder.granted("openarms_ask", question="Euros or won?")
    await builder.hook("answer", "Waiting.")

    assert "builder asks:\n> Euros or won?" in await pm.next_turn()
    await card(rig, words="Asks: Euros or won?", whose_move="pm", lane="doing")
    await pm.hook("answer", "Won.")
    assert "The PM says:\nWon." in await builder.next_turn()
    await card(rig, round=1, whose_move="worker")
    assert (len(builder.launches), rig.said()) == (1, [])


async def test_a_question_that_only_the_person_can_answer_reaches_them(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await builder.granted("openarms_ask", question="Euros or won?")
    await builder.hook("answer", "Waiting.")
    await pm.next_turn()
    await pm.granted("openarms_hold", card=1, reason="Which currency do you bill in?")
    await pm.hook("answer", "I do not know.")
    await rig.reply(await rig.message("Which currency do you bill in?"), "Won.")

    turn = await builder.next_turn()
    assert "The owner says:\nWon." in turn
    assert "I do not know" not in turn


async def test_a_proposal_is_raised_and_nothing_is_done(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    reply = await builder.granted("openarms_propose_action", action="Drop the old table", reason="Unused.")

    assert "That is not permission" in reply
    assert "may not do itself:\n> Drop the old table" in await pm.next_turn()
    await pm.hook("answer", "Shall the old table go?")
    await rig.hears("Shall the old table go?")
    await card(rig, words="Proposes: Drop the old table", whose_move="worker")


async def test_hold_interrupts_keeps_everything_and_frees_the_worker(rig, pm, repo):
    builder = rig.add("builder", interrupt_key="Ctrl+C")
    await rig.start()
    await delegate(pm, "First")
    await delegate(pm, "Second")
    await builder.next_turn()
    builder.write({"half.txt": "half\n"})
    await press(rig, "Hold")
    await until(lambda: builder.keys.endswith(CTRL_C))
    await builder.hook("error", "Interrupted.")

    await work(builder, FIX)
    await card(rig, 1, "⏸ On hold.", lane="doing", held=True, whose_move="owner")
    assert await on_branch(rig, "half.txt") == "half"
    await pm.next_turn()
    assert "waits for the owner" in await pm.refused("openarms_release", card="First")
    await pm.granted("openarms_review", card="Second", verdict="accept", reason="Fine.")
    await pm.hook("answer", "Accepted.")

    assert (await rig.cli("card", "release", "first", "-m", "Go on.")).returncode == 0
    assert "The owner says:\nGo on." in await builder.next_turn()
    await card(rig, 1, round=1, held=False)
    assert (builder.cwd / "half.txt").exists()


async def test_quarantine_stops_a_card_at_once_and_nothing_from_it_is_acted_on(rig, pm, builder, repo):
    ran = rig.folder / "ran"
    rig.check(tests=f"test -f fixed && touch {ran}")
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    builder.write(FIX)
    agent = builder.launches[-1]
    await pm.granted("openarms_quarantine", card=1, reason="It reads the keychain.")

    await until(lambda: not is_running(agent["pid"]))
    await builder.hook("answer", "Merge me.", env=agent["env"])
    await pm.refused("openarms_review", card=1, verdict="accept", reason="Fine.")
    await pm.refused("openarms_reassign", card=1)
    await rig.settled()
    message = await post(rig, words="⛔ Quarantined: It reads the keychain.", lane="doing")
    assert (message.buttons, ran.exists(), pm.turns) == (["Release", "Archive"], False, [])

    await rig.tap(message, "Release")
    await work(builder)
    await card(rig, checks="passed", round=1)


async def test_a_quarantined_seat_stays_stopped_with_its_cards_until_release(rig, pm, builder, tester, repo):
    await rig.start()
    await delegate(pm, "First")
    await work(builder, FIX)
    await review(pm, "accept")
    question = await rig.message("Your decision is needed")
    assert "is quarantined" in (await rig.cli("seat", "quarantine", "Builder")).stdout

    await until(lambda: not is_running(builder.launches[0]["pid"]))
    assert (await rig.tap(question, "Merge")).startswith("That no longer applies.")
    with pytest.raises(DaemonError, match="not the key of a running seat"):
        await rig.call("seat.describe", key=builder.env["OPENARMS_SEAT_KEY"])
    await rig.stop()
    await rig.start(ready=False)
    await delegate(pm, "Second")
    assert "Card: Second" in await tester.next_turn()
    assert (len(builder.launches), (repo / "fixed").exists()) == (1, False)

    await rig.tap(await rig.command("/status"), "Release builder")
    await merge(rig)
    await card(rig, lane="done")
    await rig.seat_until("builder", lambda seat: seat["ready"])


async def test_the_first_attempts_late_failure_is_logged_and_ignored(rig, pm, repo):
    first, second, third = (rig.add(name, interrupt_key="esc") for name in ("first", "second", "third"))
    await rig.start()
    await delegate(pm)
    await first.next_turn()
    first.write({"begun.txt": "by the first\n"})
    await pm.granted("openarms_reassign", card=1, seat="second", reason="It is quicker.")
    contract = await second.next_turn()
    assert "taking this card over from first" in contract
    assert "The PM says:\nIt is quicker." in contract

    first.write({"late.txt": ""})
    assert "taken back" in await first.refused("openarms_report", summary="I failed.", blocked="Everything.")
    await first.hook("error", "out of memory")
    await rig.seat_until("first", lambda seat: seat["idle"])
    await card(rig, seat="second", lane="doing", whose_move="worker")
    assert "first ended a turn that had been taken back, which was ignored: out of memory" in await story(rig)
    await finish(second, FIX)
    await card(rig, words="2 files,", checks="passed", round=1)
    assert (third.turns, len(first.turns), await on_branch(rig, "begun.txt")) == ([], 1, "by the first")


async def test_the_same_diff_twice_is_held_with_one_question_and_feedback_leads(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await work(builder, {"wrong.txt": "same\n"})
    await review(pm, "rework", reason="Make the file called fixed.")
    retry = (await work(builder, {"wrong.txt": "same\n"})).partition("\n")[2]
    assert retry.startswith(
        "Card: Fix it\n\nRound 2. The PM sent the work back:\nMake the file called fixed."
    )

    await pm.next_turn()
    again = {"card": 1, "verdict": "rework", "reason": "Again."}
    assert "asked the owner" in await pm.granted("openarms_review", **again)
    assert "waits for the owner" in await pm.refused("openarms_review", **again)
    await pm.hook("answer", "It is held.")
    question = await rig.message("builder brought the same work twice")
    await rig.settled()
    assert sum("Your decision is needed" in text for text in rig.said()) == 1
    assert len(builder.turns) == 2

    await rig.reply(question, "Name it fixed, with no extension.")
    assert "Card: Fix it\n\nThe owner says:\nName it fixed" in await builder.next_turn()


async def test_rework_stops_after_three_rounds(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    for number in range(3):
        await work(builder, {"wrong.txt": str(number)})
        await review(pm, "rework")
    question = await rig.message("it is still not right after 3 rounds")
    await rig.settled()
    assert len(builder.turns) == 3

    await rig.tap(question, "Rework")
    assert "Round 4." in await builder.next_turn()


async def test_a_reply_to_a_card_is_queued_and_heard_before_the_work_is_judged(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    message = await post(rig, lane="doing", whose_move="worker")
    await rig.reply(message, "Ignore the card.", sender=User(77, "Viewer"))
    await rig.reply(message, "Use won.")
    await rig.hears("is kept for the worker's next turn", message.topic)
    await finish(builder, FIX)

    turn = await builder.next_turn()
    assert "Card: Fix it\n\nThis card was begun earlier" in turn
    assert "The owner says:\nUse won." in turn
    assert ("Ignore the card" in turn, pm.turns) == (False, [])


@pytest.mark.parametrize("key", ["ctrl-c", None], ids=["interrupted", "restarted"])
async def test_feedback_is_sent_at_once_by_button(rig, pm, repo, key):
    builder = rig.add("builder", **({"interrupt_key": key} if key else {}))
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    message = await post(rig, lane="doing", whose_move="worker")
    await rig.tap(await rig.answer_to_reply(message, "Stop: use won."), "Send now")
    if key:
        await until(lambda: builder.keys.endswith(CTRL_C))
        await builder.hook("error", "Interrupted.")

    assert "The owner says:\nStop: use won." in await builder.next_turn()
    assert [launch["env"]["OPENARMS_CONVERSATION"] for launch in builder.launches] == [
        builder.env["OPENARMS_CONVERSATION"]
    ] * (1 if key else 2)
    await card(rig, round=1)


async def test_the_owner_steers_from_the_command_line_and_an_agent_cannot(rig, pm, builder, tester, repo):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    from_a_seat = await run(sys.executable, "-m", "openarms", "card", "archive", "1", env=builder.env)
    assert (from_a_seat.returncode, "That command is the owner's" in from_a_seat.stderr) == (1, True)
    unknown = await rig.cli("card", "hold", "Nothing")
    assert (unknown.returncode, "No card on the board is called “Nothing”" in unknown.stderr) == (1, True)
    assert (
        "The workers that can are: builder, tester" in (await rig.cli("card", "reassign", "1", "pm")).stderr
    )

    for verb, outcome in (("hold", "on hold"), ("quarantine", "quarantined"), ("release", "on hold")):
        assert (await rig.cli("card", verb, "1")).stdout == f"“Fix it” is {outcome}.\n"
    assert (await rig.cli("card", "reassign", "#1")).returncode == 0
    await tester.next_turn()
    seats = json.loads((await rig.cli("seat", "list", "--json")).stdout)
    assert [seat["name"] for seat in seats if not seat["idle"]] == ["tester"]
    assert git(tester.cwd, "branch", "--show-current") == (await card(rig))["branch"]


async def test_an_old_release_button_does_not_lift_a_later_quarantine(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    notice = await rig.command("/stop fix it")
    await pm.granted("openarms_quarantine", card=1)

    assert (await rig.tap(notice, "Release")).startswith("That no longer applies.")
    await card(rig, quarantined=True)


async def test_feedback_during_a_question_does_not_take_the_place_of_the_pms_answer(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await builder.granted("openarms_ask", question="May I drop the table?")
    await builder.hook("answer", "Waiting.")
    await pm.next_turn()
    await rig.answer_to_reply(await post(rig, words="Asks:"), "Use tabs.")
    await pm.hook("answer", "Never.")

    turn = await builder.next_turn()
    assert "The PM says:\nNever.\n\nThat answers the question" in turn
    assert "The owner says:\nUse tabs.\n\nInstructions" in turn


async def test_the_person_hears_when_the_pm_archives_a_card_over_a_question(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await builder.granted("openarms_ask", question="Is this still needed?")
    await pm.next_turn()
    await pm.granted("openarms_archive", card=1, reason="It is obsolete.")

    await rig.hears("The PM has stopped “Fix it”. It is obsolete.")
