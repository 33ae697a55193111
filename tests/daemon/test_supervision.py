"""A silent, dead or limited seat is noticed, and one plain message says why. No model is asked."""

import os
import signal
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.daemon.steps import FIX, card, delegate, finish, on_branch, review, story, work
from tests.machine import until

SEOUL = ZoneInfo("Asia/Seoul")
LIMIT = "You've hit your limit · resets 12:30am (Asia/Seoul)"


def notices(rig):
    return [text for text in rig.said() if not text.startswith("The checks of")]


async def test_a_silent_worker_is_reported_once_though_its_spinner_turns(rig, pm, builder, tester):
    rig.config["times"]["stall"] = 0.4
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    frames = (f"{'⠋⠙⠹'[tick % 3]} Thinking ({tick}s)" for tick in range(10**6))

    async def spins_until_noticed():
        await builder.display(next(frames))
        return rig.said()

    await until(spins_until_noticed)
    message = await rig.message("builder has shown nothing new")
    assert message.buttons == ["Stop builder", "Hand to tester", "Quarantine builder"]
    await card(rig, words="which has gone silent", whose_move="owner")

    await builder.display("Reading app.txt")
    await until(lambda: _is_working(rig))
    await card(rig, words="which has gone silent")
    await rig.tap(message, "Hand to tester")
    await tester.next_turn()
    assert (rig.said(), pm.turns) == ([message.text], [])


async def _is_working(rig):
    events = await rig.events("system")
    return any(event["event"] == "TurnWatched" and not event["payload"]["silent"] for event in events)


async def test_a_dead_worker_is_started_again_in_its_conversation_and_spends_no_round(rig, pm, builder, repo):
    rig.config["times"]["restart"] = 0.05
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    builder.write(FIX)
    os.kill(builder.launches[0]["pid"], signal.SIGKILL)

    assert "were started again. Your files are as you left them" in await work(builder)
    await card(rig, checks="passed", round=1)
    assert len({launch["env"]["OPENARMS_CONVERSATION"] for launch in builder.launches}) == 1
    [notice] = notices(rig)
    assert notice.startswith("builder stopped while it was on “Fix it” (")


async def test_restarts_have_a_cap_and_then_the_owner_has_a_button(rig, pm, builder):
    seat = rig.config["seats"]["builder"]
    seat["command"] = [
        "/bin/sh",
        "-c",
        f'test -f {rig.folder}/mended || exit 3; exec "$@"',
        "sh",
        *seat["command"],
    ]
    rig.config["times"]["restart"] = 0.001
    await rig.start(ready=False)
    await rig.seat_until("pm", lambda seat: seat["ready"])
    await delegate(pm)

    message = await rig.message("so OpenArms has stopped trying")
    await card(rig, words="you restart builder, which kept stopping", whose_move="owner")
    (rig.folder / "mended").touch()
    await rig.tap(message, "Restart builder")
    assert "Card: Fix it" in await builder.next_turn()


async def hit_the_limit_at_23_10(rig, pm, builder):
    evening = datetime(2031, 5, 17, 23, 10, tzinfo=SEOUL)
    rig.config["timezone"] = "asia/seoul"
    await rig.start_at(evening)
    await delegate(pm)
    await work(builder, {"begun.txt": "so far\n"}, "A start.")
    await review(pm, "rework", reason="Finish it.")
    await builder.next_turn()
    builder.write({"more.txt": "and more\n"})
    await rig.stop()
    # A report is dated by its file, which the shifted clock does not reach.
    await builder.hook("limit", LIMIT)
    for report in rig.home.spool.iterdir():
        os.utime(report, (evening.timestamp(),) * 2)
    await rig.start_at(evening)


async def test_a_usage_limit_parks_the_card_until_the_reset(rig, pm, builder, tester, repo):
    await hit_the_limit_at_23_10(rig, pm, builder)

    message = await rig.message("builder hit its usage limit. “Fix it” keeps its work, and goes on at 00:30.")
    assert message.buttons == ["Hand to tester", "Restart builder", "Hold"]
    assert (await rig.command("/status")).text == (
        "Stuck\n• Fix it: builder has hit its usage limit, and resumes at 00:30"
    )
    await rig.start_at(datetime(2031, 5, 18, 0, 28, tzinfo=SEOUL))
    await rig.settled()
    assert (len(builder.turns), await on_branch(rig, "more.txt")) == (2, "and more")

    await rig.start_at(datetime(2031, 5, 18, 0, 29, 59, tzinfo=SEOUL))
    assert "Finish it." in await builder.next_turn()
    await card(rig, round=2, whose_move="worker")
    assert "Sun 18 May 00:30  builder went on with round 2" in await story(rig)
    assert (tester.turns, len(pm.turns)) == ([], 1)


async def test_the_owner_hands_a_parked_card_over_by_button(rig, pm, builder, tester, repo):
    await hit_the_limit_at_23_10(rig, pm, builder)
    await rig.tap(await rig.message("hit its usage limit"), "Hand to tester")

    contract = await tester.next_turn()
    assert "Finish it." in contract
    assert "builder reported:\n> A start." in contract
    await finish(tester, FIX)
    await card(rig, words="3 files,", checks="passed", round=2, seat="tester")


async def test_a_parked_card_is_handed_over_by_itself_if_the_owner_chose_so(rig, pm, builder, tester, repo):
    rig.config["on_limit"] = "handover"
    await hit_the_limit_at_23_10(rig, pm, builder)

    await rig.hears("builder hit its usage limit, so tester is taking over “Fix it”")
    await tester.next_turn()
    assert (tester.cwd / "more.txt").read_text() == "and more\n"
