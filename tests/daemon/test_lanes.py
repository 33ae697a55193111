import time

import pytest

from openarms.sandbox.forum import Drop, Fail, Hang
from tests.machine import until
from tests.rig import LANES


def topics(rig):
    return [topic.name for topic in rig.forum.topics.values()]


async def finish_a_card(rig, pm, builder):
    await builder.next_turn()
    await builder.hook("answer", "Done.")
    await pm.next_turn()
    await pm.granted("openarms_review", card="1", verdict="accept", reason="Fine.")


async def test_the_lanes_are_created_once(rig):
    rig.add("pm", "echo")
    rig.forum.create_topic("Done")
    await rig.start()
    await rig.forum.until(lambda: len(topics(rig)) == 6)
    await rig.settled()
    await rig.kill()
    await rig.start()
    rig.forum.say("hello", rig.forum.topic_named("Review"))
    await rig.settled()

    assert topics(rig) == ["Done", *LANES]
    assert rig.said(rig.forum.topic_named("Review")) == ["re: hello"]


async def test_the_lanes_and_notices_speak_korean(rig):
    pm = rig.add("pm")
    rig.config["language"] = "ko"
    await rig.start()
    rig.forum.say("안녕")
    await pm.next_turn()
    await pm.hook("answer")

    await rig.hears("답 없이 턴을 끝냈습니다")
    await rig.forum.until(lambda: topics(rig) == ["접수", "진행", "검증", "완료", "보관"])


@pytest.mark.parametrize(
    "fault", [Drop(after_effect=True), Hang(after_effect=True)], ids=["lost reply", "crash"]
)
async def test_a_lane_whose_creation_was_never_confirmed_is_adopted(rig, fault):
    rig.add("pm")
    rig.forum.faults.add("createForumTopic", fault, when=lambda params: params["name"] == "Review")
    if isinstance(fault, Hang):
        # The service message must still be unread at the crash.
        rig.forum.faults.add("getUpdates", Hang(), when=lambda params: str(params["timeout"]) != "0")
    await rig.start()
    if isinstance(fault, Hang):
        await rig.forum.until(lambda: "Review" in topics(rig))
        await rig.kill()
        await rig.start()
    await rig.lanes_open()

    assert topics(rig) == LANES


async def test_without_the_right_to_make_topics_it_says_so_once_and_still_answers(rig):
    rig.add("pm", "echo")
    rig.forum.rights.clear()
    await rig.start()
    await until(lambda: rig.log.count("board.write_failed") > 1)
    rig.forum.say("hello")
    await rig.hears("re: hello")
    rig.forum.rights.add("can_manage_topics")
    await rig.lanes_open()

    assert [text[:25] for text in rig.said()] == ["The lanes cannot be made.", "re: hello"]


async def test_a_card_is_one_silent_message_and_is_archived_in_time(rig):
    pm, builder = rig.add("pm"), rig.add("builder")
    rig.config["times"]["archive"] = 0.2
    await rig.start()
    await pm.granted("openarms_delegate", title="<b>Fix</b> *it*", instructions="x")
    await rig.shows("In progress", "<b>Fix</b> *it*")
    assert rig.forum.messages(rig.forum.topic_named("In progress"))[0].silent
    await finish_a_card(rig, pm, builder)
    await rig.shows("Archive", "Fix")
    await rig.stop()
    await rig.start()

    assert [(card["title"], card["lane"]) for card in await rig.cards()] == [("<b>Fix</b> *it*", "archive")]
    assert "Card 2" in await pm.granted("openarms_delegate", title="Next", instructions="x")


async def test_lanes_that_a_card_has_already_left_are_skipped(rig):
    pm, builder = rig.add("pm"), rig.add("builder")
    rig.forum.faults.add("createForumTopic", Hang())
    await rig.start()
    await pm.granted("openarms_delegate", title="Fix it", instructions="x")
    await finish_a_card(rig, pm, builder)
    rig.forum.faults.clear()
    await rig.shows("Done", "Fix it")

    assert sum(call.method == "sendMessage" for call in rig.forum.calls) == 1


async def test_a_message_too_old_to_delete_becomes_a_pointer(rig):
    pm, builder = rig.add("pm"), rig.add("builder")
    await rig.start()
    await pm.granted("openarms_delegate", title="Fix it", instructions="x")
    await rig.shows("In progress", "Fix it")
    rig.forum.messages(rig.forum.topic_named("In progress"))[0].date = int(time.time()) - 49 * 3600
    await builder.next_turn()
    await builder.hook("answer", "Done.")

    await rig.forum.until(lambda: rig.lanes().get("In progress") == ["Fix it → Review"])


async def test_a_deleted_lane_is_made_again_when_a_card_needs_it(rig):
    pm, builder = rig.add("pm"), rig.add("builder")
    await rig.start()
    await rig.lanes_open()
    rig.forum.delete_topic(rig.forum.topic_named("Done"))
    rig.forum.faults.add("sendMessage", Fail(500))
    await pm.granted("openarms_delegate", title="Fix it", instructions="x")
    await finish_a_card(rig, pm, builder)

    await rig.shows("Done", "Fix it")
    assert sorted(topics(rig)) == sorted(LANES)
