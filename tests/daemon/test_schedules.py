from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.daemon.steps import delegate, review, work


def may(day, *time):
    """The 16th is a Friday."""
    return datetime(2031, 5, day, *time, tzinfo=ZoneInfo("Asia/Seoul"))


@pytest.fixture(autouse=True)
def in_seoul(rig):
    rig.config["timezone"] = "Asia/Seoul"


async def test_a_cron_schedule_fires_in_the_owners_zone_and_in_the_topic_that_asked(rig, pm):
    topic = rig.forum.create_topic("Ops")
    await rig.start_at(may(16, 10))
    rig.forum.say("every Sunday at nine", topic)
    await pm.next_turn()
    reply = await pm.granted("openarms_schedule", title="Weekly", prompt="Sum up the week.", cron="0 9 * * 0")
    await pm.hook("answer", "Set.")
    assert "next Sun 2031-05-18 09:00\nIt is now Fri 2031-05-16 10:00 in Asia/Seoul." in reply

    await rig.start_at(may(18, 8, 59, 58))
    turn = await pm.next_turn()
    assert "topic: Ops | from: OpenArms" in turn
    assert turn.endswith("Sum up the week.")
    await pm.hook("answer", "A quiet week.")
    await rig.hears("A quiet week.", topic)
    assert "1. Weekly (cron 0 9 * * 0): next on Sun 25 May 09:00" in (await rig.command("/schedules")).text


async def test_firings_that_were_missed_run_once(rig):
    pm = rig.add("pm", "echo")
    await rig.start_at(may(16, 10))
    await pm.granted("openarms_schedule", prompt="hourly", every="1h", at="10:30")
    await pm.granted("openarms_schedule", prompt="weekdays", cron="0 9 * * mon-fri")
    await pm.granted("openarms_schedule", prompt="once", at="tomorrow 9am")
    for _ in range(2):
        await rig.start_at(may(21, 12))
        await rig.hears("weekdays")
        await rig.settled()

    assert sorted(body.rpartition("\n")[2] for body in pm.bodies) == ["hourly", "once", "weekdays"]
    assert (await rig.command("/schedules")).text == (
        "1. hourly (every 60 min): next on Wed 21 May 12:30\n"
        "2. weekdays (cron 0 9 * * mon-fri): next on Thu 22 May 09:00\n"
        "Times are in Asia/Seoul."
    )


async def test_schedules_are_paused_resumed_and_deleted_by_button(rig):
    pm = rig.add("pm", "echo")
    await rig.start_at(may(16, 10))
    for prompt in ("first", "second"):
        await pm.granted("openarms_schedule", prompt=prompt, every="1 day")
    listing = await rig.command("/schedules")
    await rig.tap(listing, "Pause 1")
    await rig.tap(listing, "Delete 2")
    await rig.start_at(may(20, 12))
    await rig.tap(await rig.command("/schedules"), "Resume 1")
    await rig.settled()

    assert pm.turns == []
    assert (await rig.command("/schedules")).text.startswith(
        "1. first (every 24 h): next on Wed 21 May 10:00\nT"
    )


async def test_a_schedule_that_makes_no_sense_is_refused_with_the_cause(rig, pm):
    await rig.start()
    for arguments in (
        {"cron": "61 * * * *"},
        {"every": "5s"},
        {"at": "2001-01-01 09:00"},
        {"at": "soon"},
        {},
    ):
        assert len(await pm.refused("openarms_schedule", prompt="x", **arguments)) > len("Nothing was done. ")

    assert "There are no schedules." in await pm.granted("openarms_schedule", action="list")


async def test_the_daily_digest_asks_no_model(rig, pm, builder):
    rig.config["digest"] = "8:30"
    await rig.start_at(may(16, 22))
    for title in ("Rounding", "Imports"):
        await delegate(pm, title)
    await work(builder)
    await review(pm, "accept")
    await builder.next_turn()
    await rig.start_at(may(17, 8, 29, 59))

    assert await rig.hears("Done in the last") == (
        "Done in the last 24 hours: 1\n• Rounding\n\nMoving\n• Imports: builder finishes the work (10 h)"
    )
    assert len(pm.turns) == 1
