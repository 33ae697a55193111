import time

from openarms.sandbox.forum import Drop, Fail, Garbage, Hang, User
from tests.machine import until

STRANGER = User(999, "Stranger")


def raw_message(forum, id, **fields):
    message = {
        "message_id": 9000 + id,
        "date": int(time.time()),
        "chat": {"id": forum.chat_id, "type": "supergroup", "is_forum": True},
        "from": {"id": forum.owner.id, "is_bot": False, "first_name": "You"},
    }
    return {"message": {key: value for key, value in (message | fields).items() if value is not None}}


async def test_an_answer_goes_to_the_topic_that_asked(rig):
    pm = rig.add("pm", "echo")
    plans = rig.forum.create_topic("Plans [Q1] | 계획")
    await rig.start()
    rig.forum.say("in a topic", plans)
    first = rig.forum.say("in General")
    rig.forum.say("a reply in General", reply_to=first)
    rig.forum.rename_topic(plans, "Renamed")
    rig.forum.say("after the renaming", plans)
    await rig.settled()

    assert rig.said(plans) == ["re: in a topic", "re: after the renaming"]
    assert rig.said() == ["re: in General", "re: a reply in General\n\n(This is a reply to “in General”.)"]
    headers = [turn.partition(" | turn: ")[0] for turn in pm.turns]
    assert headers[0].endswith("| from: You")
    assert headers[1] == "[OpenArms | topic: General | from: You"
    assert headers[3] == "[OpenArms | topic: Renamed | from: You"
    assert [turn.count("|") for turn in pm.turns] == [3] * 4


async def test_a_run_logs_the_protocols_events_in_order(rig):
    rig.add("pm", "echo")
    await rig.start()
    rig.forum.say("hello")
    await rig.settled()

    events = await rig.events(rig.session())
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["event"] for event in events if event["event"] != "TurnTyped"] == [
        "SessionCreated",
        "UserMessageReceived",
        "RunStarted",
        "RunStatusChanged",
        "LLMCallStarted",
        "LLMResponseReceived",
        "FinalAnswerEmitted",
        "RunCompleted",
    ]
    assert (await rig.call("run.status", run_id=events[-1]["run_id"]))["status"] == "COMPLETED"


async def test_only_owners_in_the_configured_chat_are_obeyed(rig):
    pm = rig.add("pm", "echo")
    forum = rig.forum
    await rig.start()
    forum.say("from a stranger", sender=STRANGER)
    forum.say("from an anonymous admin", anonymous=True)
    owner = {"id": forum.owner.id, "is_bot": False, "first_name": "You"}
    for number, fields in enumerate(
        [
            {"chat": {"id": -1009, "type": "supergroup"}},
            {"chat": {"id": STRANGER.id, "type": "private"}, "from": owner | {"id": STRANGER.id}},
            {"from": owner | {"is_bot": True}},
            {"sender_chat": {"id": forum.chat_id, "type": "supergroup"}},
            {"from": None},
        ]
    ):
        forum.push_update(raw_message(forum, number, text="not to be obeyed", **fields))
    renaming = {"forum_topic_edited": {"name": "obey me"}, "from": owner | {"id": STRANGER.id}}
    forum.push_update(raw_message(forum, 9, **renaming))
    forum.say("from the owner")
    await rig.settled()

    assert pm.bodies == ["from the owner"]
    assert "obey" not in pm.turns[0]
    assert rig.said() == ["re: from the owner"]


async def test_with_no_owners_nobody_is_obeyed(rig):
    pm = rig.add("pm", "echo")
    del rig.env["OPENARMS_TELEGRAM_OWNER_IDS"]
    await rig.start()
    rig.forum.say("hello")
    await rig.settled()

    assert pm.turns == []
    assert f"user {rig.forum.owner.id} is not an owner" in rig.log


async def test_a_bad_update_is_kept_and_blocks_nothing(rig):
    pm = rig.add("pm", "echo")
    forum = rig.forum
    forum.say("before")
    forum.push_update(raw_message(forum, 1, text="has no date", date=None))
    forum.push_update(raw_message(forum, 2, text=["of the wrong type"]))
    forum.push_update(raw_message(forum, 3, text="has no chat", chat=None))
    forum.push_update({"message": "not an object"})
    forum.push_update({"some_future_kind": {}})
    forum.push_update(raw_message(forum, 4, text="half a pair: \ud83d"))
    forum.say("after")
    await rig.start()
    await rig.settled()

    assert pm.bodies == ["before", "half a pair: ?", "after"]
    kept = [event["payload"].get("raw", "") for event in await rig.events("system")]
    assert any("has no date" in raw for raw in kept)


async def test_an_attachment_is_not_dropped_in_silence(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    dice = {"emoji": "🎲", "value": 3}
    link = [{"type": "text_link", "offset": 0, "length": 4, "url": "https://example.org/spec"}]
    rig.forum.push_update(raw_message(rig.forum, 1, dice=dice))
    rig.forum.push_update(raw_message(rig.forum, 2, dice=dice, caption="this one", caption_entities=link))
    rig.forum.push_update(raw_message(rig.forum, 3, rich_message={"blocks": []}))
    rig.forum.push_update(raw_message(rig.forum, 4, some_future_content={}))
    rig.forum.push_update(raw_message(rig.forum, 5, new_chat_title="A service message"))
    await rig.settled()

    assert sum("did not get that attachment" in text for text in rig.said()) == 4
    [body] = pm.bodies
    assert body.startswith("this one\nhttps://example.org/spec\n")
    assert "could not pass on" in body


async def test_polling_outlasts_every_kind_of_error(rig):
    rig.add("pm", "echo")
    await rig.start()
    faults = [Fail(500), Fail(401), Fail(409), Fail(429, retry_after=1), Garbage(), Garbage(200), Drop()]
    for number, fault in enumerate(faults):
        rig.forum.faults.add("getUpdates", fault)
        rig.forum.say(f"sets off fault {number}")
        await until(lambda n=number: rig.log.count("telegram.poll_failed") > n)
        await rig.settled()

    assert rig.said() == [f"re: sets off fault {number}" for number in range(len(faults))]


async def test_input_does_not_wait_for_a_send(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    rig.forum.faults.add("sendMessage", Hang(), times=None)
    rig.forum.say("one")
    await rig.forum.until(lambda: any(call.method == "sendMessage" for call in rig.forum.calls))
    rig.forum.say("two")
    await until(lambda: pm.bodies == ["one", "two"])
    assert rig.said() == []

    rig.forum.faults.clear()
    await rig.settled()
    assert rig.said() == ["re: one", "re: two"]


async def test_messages_sent_while_it_was_off_are_handled_once_and_in_order(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    await rig.stop()
    assert rig.daemon.returncode == 0
    for text in ("one", "two", "three"):
        rig.forum.say(text)
    await rig.start()
    await rig.settled()

    assert pm.bodies == ["one", "two", "three"]
    assert rig.said() == ["re: one", "re: two", "re: three"]
    assert len(pm.launches) == 1


async def test_the_backlog_is_skipped_only_on_request(rig):
    pm = rig.add("pm", "echo")
    rig.forum.say("stale")
    await rig.start("--skip-backlog")
    await rig.lanes_open()
    rig.forum.say("fresh")
    await rig.settled()

    assert pm.bodies == ["fresh"]


async def test_a_very_old_message_waits_for_an_owners_tap(rig):
    pm = rig.add("pm", "echo")
    forum = rig.forum
    for text in ("deploy it", "never mind"):
        forum.say(text, date=time.time() - 9 * 3600)
    forum.say("recent")
    await rig.start()
    await rig.hears("re: recent")
    wanted, unwanted = await rig.message("deploy it"), await rig.message("never mind")
    assert "about 9 h ago" in wanted.text

    assert await rig.tap(wanted, "Send it", sender=STRANGER) == "Only an owner can decide that."
    assert await rig.tap(unwanted, "Drop it") == "Dropped."
    assert await rig.tap(unwanted, "Send it") == "That has already been decided."
    assert await rig.tap(wanted, "Send it") == "Sent on."
    assert await rig.tap(wanted, "Send it") == "That has already been decided."
    await rig.settled()
    assert pm.bodies == ["recent", "deploy it"]


async def test_update_ids_that_start_again_lower_lose_nothing(rig):
    pm = rig.add("pm", "echo")
    await rig.start()
    await rig.lanes_open()
    await rig.settled()
    rig.forum.next_update_id = used = 70_000
    rig.forum.say("before the quiet week")
    await rig.settled()
    await rig.stop()
    rig.forum.next_update_id = used
    rig.forum.say("with the same update id")
    await rig.start()
    await rig.settled()

    assert pm.bodies == ["before the quiet week", "with the same update id"]
