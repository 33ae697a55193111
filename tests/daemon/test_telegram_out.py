import re
from datetime import datetime
from zoneinfo import ZoneInfo

from openarms.sandbox.forum import Drop, Fail, Forum, Garbage
from tests.daemon.steps import delegate
from tests.machine import PATIENCE, until
from tests.rig import open_rig


def sends(rig):
    return [call for call in rig.forum.calls if call.method == "sendMessage"]


async def test_a_long_answer_is_formatted_split_to_fit_and_arrives_as_written(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("tell me everything")
    await pm.next_turn()
    lines = [f"{number} <b>__init__.py</b> List<int> 한글 😀" for number in range(100)]
    code = "\n".join(f"    print({number})" for number in range(100))
    await pm.hook("answer", "**Look**:\n" + "\n".join(lines) + f"\n\n```python\ndef f():\n{code}\n```")
    await rig.settled()

    first, second = rig.from_bot()[:2]
    assert (first.text, second.text) == ("Look:\n" + "\n".join(lines), f"def f():\n{code}")
    assert [entity["type"] for message in (first, second) for entity in message.entities] == ["bold", "pre"]
    assert {call.status for call in sends(rig)} == {200}


async def test_a_very_long_answer_is_its_opening_and_a_file(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("tell me everything")
    await pm.next_turn()
    answer = "**In short**: it works.\n\n" + "A line of detail 😀\n" * 20_000
    await pm.hook("answer", answer)
    message = await rig.message("The whole answer is in this file")

    assert message.text.startswith("In short: it works.")
    assert (message.document.name, message.document.content) == ("answer.md", answer.encode())


async def test_a_send_is_retried_in_order_after_429_5xx_and_lost_rights(rig):
    rig.add("pm", "echo")
    await rig.start()
    for fault in (Fail(429, retry_after=1), Fail(500), Garbage(), Drop()):
        rig.forum.faults.add("sendMessage", fault)
    rig.forum.say("one")
    rig.forum.say("two")
    await rig.settled()
    for fault in (Fail(403, "Forbidden: bot was kicked"), Fail(400, "Bad Request: TOPIC_CLOSED")):
        rig.forum.faults.add("sendMessage", fault)
    rig.forum.say("three")
    await rig.settled()

    assert re.findall(r"re: \w+", " ".join(rig.said())) == ["re: one", "re: two", "re: three"]
    assert [call.status for call in sends(rig) if call.status != 200] == [429, 500, 502, 0, 403, 400]


async def test_a_message_that_is_refused_for_good_is_logged_and_blocks_nothing(rig):
    rig.add("pm", "echo")
    await rig.start()
    rig.forum.faults.add("sendMessage", Fail(400, "Bad Request: SOMETHING_NEW"))
    rig.forum.say("one")
    rig.forum.say("two")
    await rig.settled()

    assert rig.said()[0].startswith("Telegram refused a message for this topic (Something_new)")
    assert rig.said()[1:] == ["re: two"]
    refused = [event["payload"] for event in await rig.events("system") if event["event"] == "MessageRefused"]
    assert [payload["text"] for payload in refused] == ["re: one"]


async def test_an_answer_for_a_deleted_topic_goes_to_general_and_says_so(rig):
    pm = rig.add("pm")
    topic = rig.forum.create_topic("Short-lived")
    await rig.start()
    rig.forum.say("hello", topic)
    await pm.next_turn()
    rig.forum.delete_topic(topic)
    await pm.hook("answer", "the answer")
    await rig.settled()

    assert rig.said() == [
        "This was meant for the topic “Short-lived”, which is closed or gone.",
        "the answer",
    ]


async def test_writes_stop_at_the_limit_and_input_goes_on(rig):
    pm = rig.add("pm", "echo")
    rig.env["OPENARMS_TELEGRAM_WRITES_PER_MINUTE"] = "10"
    await rig.start()
    await rig.lanes_open()
    for number in range(8):
        rig.forum.say(str(number))

    async def three_answers_wait():
        return await rig.call("work.pending") == {"runs": [], "actions": ["SendAnswer"] * 3}

    await until(lambda: len(pm.turns) == 8)
    await until(three_answers_wait)
    await rig.stop()
    assert rig.said() == [f"re: {number}" for number in range(5)]

    await rig.start()
    await rig.settled()
    assert rig.said() == [f"re: {number}" for number in range(8)]


async def test_a_429_stops_every_call_to_the_chat_and_what_gathers_is_merged(rig, pm):
    workers = [rig.add(f"worker{number}", cwd=str(rig.folder / str(number))) for number in range(5)]
    for number in range(5):
        (rig.folder / str(number)).mkdir()
    await rig.start()
    await rig.lanes_open()
    await rig.settled()
    rig.forum.faults.add("sendMessage", Fail(429, retry_after=8))
    for number, worker in enumerate(workers, 1):
        await delegate(pm, f"Card {number}", seat=worker.name)
    for worker in workers:
        await worker.next_turn()
        await worker.hook("answer", "Done.")
    for number in range(1, 6):
        await pm.next_turn()
        await pm.hook("answer", f"Result {number}.")
    await rig.hears("Result 5.")
    await rig.settled()

    flood = next(call for call in rig.forum.calls if call.status == 429)
    to_chat = [
        call.at - flood.at for call in rig.forum.calls if "chat_id" in call.params and call.at > flood.at
    ]
    assert min(to_chat) >= 8
    assert [sum(f"Result {number}." in text for text in rig.said()) for number in range(1, 6)] == [1] * 5
    assert sum("Result" in text for text in rig.said()) < 5


async def test_receipts_are_reactions_and_typing(rig, pm):
    first, second = rig.forum.create_topic("First"), rig.forum.create_topic("Second")
    await rig.start()
    working, waiting = rig.forum.say("one", first), rig.forum.say("two", second)
    await pm.next_turn()
    await rig.forum.until(lambda: (working.reaction, waiting.reaction) == ("✍", "🥱"), PATIENCE)
    await rig.forum.until(lambda: rig.forum.typing, PATIENCE)
    assert set(rig.forum.typing) == {(rig.forum.chat_id, first)}

    await pm.hook("answer", "Done.")
    await pm.next_turn()
    decision = pm.wants_to_run("make")
    await rig.forum.until(lambda: (working.reaction, waiting.reaction) == (None, "🙏"), PATIENCE)
    await rig.tap(await rig.message("make", second), "Deny")
    assert (await decision, rig.said(first)) == (False, ["Done."])


async def test_quiet_hours_take_the_sound_off(rig):
    rig.add("pm", "echo")
    rig.config |= {"timezone": "Asia/Seoul", "quiet_hours": "10 PM – 07:00"}  # noqa: RUF001
    topic = rig.forum.create_topic("Night")
    for hour, silent in ((23, True), (6, True), (7, False)):
        await rig.start_at(datetime(2031, 5, 17, hour, 30, tzinfo=ZoneInfo("Asia/Seoul")))
        assert (await rig.command("hello", topic)).silent is silent


async def test_a_group_that_becomes_a_forum_is_followed(tmp_path):
    async with open_rig(tmp_path, Forum(writes_per_minute=0, basic_group=True)) as rig:
        pm = rig.add("pm")
        await rig.start()
        await rig.hears("Turn on Topics")
        rig.forum.say("before")
        await pm.next_turn()
        await rig.stop()
        rig.forum.migrate()
        rig.forum.say("after")
        await pm.hook("answer", "To the old id.")
        await rig.start()
        await rig.hears("To the old id.")
        assert (await pm.next_turn()).endswith("after")
        await rig.lanes_open()

        await rig.stop()
        await rig.start()
        await pm.hook("answer", "To the new id.")
        await rig.hears("To the new id.")
        assert (len(rig.forum.topics), "Traceback" in rig.log) == (5, False)
