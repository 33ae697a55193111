"""Updates that Hermes's gateway hands over. Here the test plays the gateway."""

import time

import pytest

from openarms.sandbox.forum import User
from tests.daemon.steps import FIX, delegate, review, work


@pytest.fixture(autouse=True)
def mode(rig):
    rig.env["OPENARMS_TELEGRAM_UPDATES"] = "hermes"


def update_of(rig, text, topic=None, **options):
    rig.forum.say(text, topic, **options)
    return rig.forum.pending_updates[-1]


def edited(update, text):
    return {"update_id": 1, "edited_message": update["message"] | {"text": text, "edit_date": 2_000_000_000}}


async def taken(rig, update, **params):
    return (await rig.call("update.hand_over", update=update, **params))["taken"]


async def start(rig):
    await rig.start()
    await rig.lanes_open()


async def test_a_message_is_answered_once_however_often_it_comes_and_nothing_polls(rig):
    pm = rig.add("pm", "echo")
    topic = rig.forum.create_topic("Invoices")
    update = update_of(rig, "first", topic) | {"merged_text": "second"}
    await start(rig)
    assert await taken(rig, update)
    await rig.kill()
    await rig.start()
    assert await taken(rig, update)
    assert await taken(rig, edited(update, "first, reworded") | {"merged_text": "third"})
    assert await taken(rig, edited(update_of(rig, "never arrived", topic), "last"))
    await rig.hears("re: last", topic)

    assert pm.bodies == ["first", "second", "third", "last"]
    assert "getUpdates" not in {call.method for call in rig.forum.calls}


async def test_what_openarms_would_not_answer_is_left_to_hermes_and_not_stored(rig):
    pm = rig.add("pm", "echo")
    await start(rig)
    private = update_of(rig, "CANARY")["message"] | {"chat": {"id": rig.forum.owner.id, "type": "private"}}
    left = [
        {"update_id": 1, "message": private},
        update_of(rig, "CANARY", sender=User(5, "Stranger")) | {"merged_text": "CANARY"},
        update_of(rig, "/approve CANARY"),
        update_of(rig, "/status@another_bot CANARY"),
        {"message": {"text": "CANARY"}},
        {"message": ["CANARY"]},
        {},
    ]
    assert [update for update in left if await taken(rig, update)] == []
    assert not await taken(rig, update_of(rig, "CANARY"), expires=time.monotonic())
    assert await taken(rig, update_of(rig, "/help@openarms_local_bot"))
    assert await taken(rig, update_of(rig, "/tmp/log is empty"))
    await rig.hears("re: /tmp/log")

    assert pm.bodies == ["/tmp/log is empty"]
    assert await rig.hears("/status")
    assert "CANARY" not in str(await rig.events("system"))


async def question_about_a_card(rig, pm, builder):
    await start(rig)
    await delegate(pm)
    await work(builder, FIX)
    await review(pm, "accept")
    return await rig.message("Your decision is needed")


async def test_a_reply_in_a_buttons_words_is_that_tap_once(rig, pm, builder, repo):
    question = await question_about_a_card(rig, pm, builder)
    assert not await taken(rig, update_of(rig, "Merge", reply_to=question, sender=User(5, "Stranger")))
    assert await taken(rig, update_of(rig, "Merge"))
    assert (await pm.next_turn()).endswith("\nMerge")
    assert not (repo / "fixed").exists()

    diff = update_of(rig, "diff", reply_to=question)
    assert await taken(rig, diff)
    assert await taken(rig, diff)
    assert await taken(rig, update_of(rig, "MERGE .", reply_to=question) | {"merged_text": "thanks"})
    await rig.hears("“Fix it” is merged into main.")
    assert await taken(rig, update_of(rig, "Merge", reply_to=question))
    await rig.forum.until(lambda: "That no longer applies." in [message.text for message in rig.from_bot()])
    await rig.forum.until(lambda: any(message.document for message in rig.from_bot()))

    assert [message.text for message in rig.from_bot()].count("Sending the patch.") == 1
    assert (repo / "fixed").exists()


async def test_without_the_mode_nothing_is_taken_and_a_buttons_words_are_only_words(rig, pm, builder, repo):
    del rig.env["OPENARMS_TELEGRAM_UPDATES"]
    question = await question_about_a_card(rig, pm, builder)
    assert not await taken(rig, update_of(rig, "/help"))

    assert (await rig.answer_to_reply(question, "Merge")).buttons == ["Send now"]
    assert not (repo / "fixed").exists()
