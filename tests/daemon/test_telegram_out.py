from openarms.sandbox.forum import Drop, Fail, Garbage
from tests.machine import until


def sends(rig):
    return [call for call in rig.forum.calls if call.method == "sendMessage"]


async def test_a_long_answer_is_split_to_fit_and_arrives_as_written(rig):
    pm = rig.add("pm")
    await rig.start()
    rig.forum.say("tell me everything")
    await pm.next_turn()
    lines = [f"{number} <b>__init__.py</b> *List<int>* 한글 😀" for number in range(400)]
    await pm.hook("answer", "\n".join(lines) + "\n" + "😀" * 5000)
    await rig.settled()

    assert len(rig.said()) > 5
    *prose, emoji = "\n".join(rig.said()).split("\n", len(lines))
    assert prose == lines
    assert emoji.replace("\n", "") == "😀" * 5000
    assert {call.status for call in sends(rig)} == {200}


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

    assert rig.said() == ["re: one", "re: two", "re: three"]
    assert [call.status for call in sends(rig)] == [429, 500, 502, 0, 200, 200, 403, 400, 200]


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

    async def four_answers_wait():
        return await rig.call("work.pending") == {"runs": [], "actions": ["SendAnswer"] * 4}

    await until(lambda: len(pm.turns) == 8)
    await until(four_answers_wait)
    await rig.stop()
    assert rig.said() == [f"re: {number}" for number in range(4)]

    await rig.start()
    await rig.settled()
    assert rig.said() == [f"re: {number}" for number in range(8)]
