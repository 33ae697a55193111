"""Owners decide, members may ask, and viewers may read. An owner may also write in private."""

import pytest

from openarms.sandbox.forum import User
from tests.daemon.steps import FIX, card, delegate, post, review, work
from tests.machine import PATIENCE

TRUSTED, MEMBER, VIEWER = User(71, "Trusted"), User(72, "Member"), User(73, "Viewer")


@pytest.fixture(autouse=True)
def team(rig):
    rig.env |= {
        f"OPENARMS_TELEGRAM_{user.first_name.upper()}_IDS": str(user.id) for user in (TRUSTED, MEMBER, VIEWER)
    }


async def test_a_members_request_needs_an_owners_tap_on_its_very_words(rig):
    pm, forum = rig.add("pm", "echo"), rig.forum
    await rig.start()
    asked = forum.say("Fix the typo", sender=MEMBER)
    first = await rig.message("Member asks pm for this. It waits for an owner's tap.\n\nFix the typo")
    assert "Only an owner" in await rig.tap(first, "Send it", sender=MEMBER)
    forum.edit(asked, "Drop the database")
    second = await rig.message("Drop the database")
    assert "already been decided" in await rig.tap(first, "Send it")
    await rig.tap(second, "Drop it")
    forum.say("Fix the other typo", sender=MEMBER)
    await rig.tap(await rig.message("the other typo"), "Send it")
    await rig.hears("re: Fix the other typo")
    await rig.message("re: No tap", after=forum.say("No tap for me", sender=TRUSTED))

    assert pm.bodies == ["Fix the other typo", "No tap for me"]
    assert "from: (not an owner) Member |" in pm.turns[0]


async def test_a_viewer_reads_the_status_and_neither_asks_nor_decides(rig, pm, builder, repo):
    await rig.start()
    await delegate(pm)
    await work(builder, FIX)
    await review(pm, "accept")
    message = await post(rig, words="you decide whether to merge")

    for sender in (VIEWER, MEMBER, TRUSTED):
        assert "Only an owner" in await rig.tap(message, "Merge", sender=sender)
    for text in ("Merge it", "Please", "/stop", "/screen", "/status"):
        last = rig.forum.say(text, sender=VIEWER)
    await rig.message("Waiting for you\n• Fix it", after=last)
    assert [sum(words in text for text in rig.said()) for words in ("You are a viewer", "that command")] == [
        1,
        1,
    ]
    assert len(pm.turns) == 1
    await rig.tap(message, "Merge")
    await card(rig, lane="done")


async def test_a_members_words_neither_reach_a_worker_nor_let_the_pm_lift_a_hold(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    await rig.cli("card", "hold", "1")
    await rig.reply(await post(rig, held=True), "Release it", sender=TRUSTED)

    assert "(This is a reply to “Fix it”.)" in await pm.next_turn()
    assert "waits for the owner" in await pm.refused("openarms_release", card=1)


@pytest.mark.parametrize("with_topics", [False, True])
async def test_an_owners_private_chat_works_beside_the_forum_and_can_be_bound(rig, pm, builder, with_topics):
    rig.forum.private_topics = with_topics
    chat = rig.forum.private()
    topic = chat.create_topic("Mine") if with_topics else None

    async def hears(words):
        await rig.forum.until(
            lambda: any(words in message.text for message in chat.messages(topic)), PATIENCE
        )

    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    card_message = await post(rig)
    await builder.hook("answer", "Done.")
    await review(pm, "hold")
    # Until one of its messages has the id of the card's.
    own = [chat.say("/start", topic) for _ in range(card_message.id)]
    await hears("/status")
    twin = next(message for message in chat.messages(topic) if message.id == card_message.id)
    chat.say("What is this?", topic, reply_to=twin)
    assert "What is this?" in await pm.next_turn()
    await pm.hook("answer", "In private.")
    await hears("In private.")

    chat.say("/seat builder", topic)
    chat.say("Hello, builder", topic)
    rig.forum.private(MEMBER).say("Hello")
    assert (await builder.next_turn()).endswith("Hello, builder")
    await builder.hook("answer", "Hello, owner.")
    await hears("Hello, owner.")
    assert own[0].reaction is None
    assert len(rig.forum.private(MEMBER).messages()) == 1
    assert not any("In private" in text or "Hello, owner" in text for text in rig.said())
