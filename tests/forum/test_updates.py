"""What a person's actions look like to the bot, and when an update counts as delivered."""

import asyncio

import pytest
from aiogram.exceptions import TelegramConflictError

from openarms.sandbox.forum import User


async def texts(bot, **params):
    return [update.message.text for update in await bot.get_updates(**params)]


async def test_general_and_topic_messages(forum, bot):
    topic = forum.create_topic("Plans")
    first = forum.say("in General")
    forum.say("reply in General", reply_to=first)
    question = forum.say("in a topic", topic)
    forum.say("reply in a topic", topic, reply_to=question)
    messages = [update.message for update in await bot.get_updates()]
    assert [
        (m.message_thread_id, m.is_topic_message, m.reply_to_message and m.reply_to_message.message_id)
        for m in messages
    ] == [
        (topic, True, None),
        (None, None, None),
        (first.id, None, first.id),
        (topic, True, topic),
        (topic, True, question.id),
    ]
    assert messages[3].reply_to_message.forum_topic_created.name == "Plans"


async def test_senders_dates_and_commands(forum, bot):
    forum.say("😀 /status@openarms_local_bot not /usr/bin", sender=User(7, "Guest"), date=1_700_000_000)
    forum.say("hidden", anonymous=True)
    guest, anonymous = [update.message for update in await bot.get_updates()]
    assert (guest.from_user.id, guest.date.timestamp()) == (7, 1_700_000_000)
    commands = [(entity.type, entity.extract_from(guest.text)) for entity in guest.entities]
    assert commands == [("bot_command", "/status@openarms_local_bot")]
    assert (anonymous.from_user.id, anonymous.sender_chat.id) == (1087968824, forum.chat_id)


@pytest.mark.parametrize(("text", "topic"), [(" ", None), ("x" * 4097, None), ("hi", 99)], ids=range(3))
def test_a_person_cannot_say_what_telegram_would_not_take(forum, text, topic):
    with pytest.raises(ValueError, match=r"4096|no topic"):
        forum.say(text, topic)


async def test_only_a_later_offset_confirms(forum, bot):
    first = forum.next_update_id
    for text in "abcd":
        forum.say(text)
    assert await texts(bot, limit=2) == await texts(bot, limit=2) == ["a", "b"]
    assert await texts(bot, offset=first + 1) == ["b", "c", "d"]
    assert await texts(bot, offset=-2) == ["c", "d"]
    assert [update["update_id"] for update in forum.pending_updates] == [first + 2, first + 3]


async def test_a_batch_holds_100_at_most(forum, bot):
    for _ in range(101):
        forum.say("again")
    assert len(await bot.get_updates(limit=500)) == 100


async def test_an_offset_far_past_the_newest_id_is_ignored(forum, bot):
    forum.next_update_id = 50
    forum.say("after a quiet week")
    assert await texts(bot, offset=61) == ["after a quiet week"]
    assert await texts(bot, offset=60) == []


async def test_a_redelivered_update_is_served_past_the_offset_then_confirmed(forum, bot):
    first = forum.next_update_id
    forum.say("a")
    forum.say("b")
    assert await texts(bot, offset=first + 2) == []
    forum.redeliver(first)
    assert await texts(bot, offset=first + 2) == ["a"]
    assert await texts(bot, offset=first + 2) == []


async def test_a_raw_update_arrives_as_it_is(forum, call):
    update_id = forum.push_update({"message": "nonsense"})
    assert forum.push_update({"update_id": 5000}) == 5000
    expected = [{"update_id": update_id, "message": "nonsense"}, {"update_id": 5000}]
    assert (await call("getUpdates"))["result"] == expected
    assert forum.next_update_id == 5001


async def test_a_second_poller_ends_the_first_and_wakes_on_a_message(forum, bot):
    first = asyncio.create_task(texts(bot, timeout=50))
    await forum.until(lambda: forum.calls)
    assert forum.calls[0].status is None
    second = asyncio.create_task(texts(bot, timeout=50))
    with pytest.raises(TelegramConflictError, match="terminated by other getUpdates request"):
        await first
    forum.say("wake up")
    assert await second == ["wake up"]


async def test_a_long_poll_ends_empty(bot):
    assert await bot.get_updates(timeout=1) == []


async def test_allowed_updates_persists_until_reset(forum, bot):
    await bot.get_updates(allowed_updates=["callback_query"])
    await bot.get_updates()
    forum.say("filtered")
    assert (await bot.get_webhook_info()).allowed_updates == ["callback_query"]
    await bot.get_updates(allowed_updates=[])
    forum.say("heard")
    assert await texts(bot) == ["heard"]


async def test_updates_expire_after_a_day_and_can_be_dropped(forum, bot, clock):
    forum.say("old")
    clock.now += 24 * 3600 + 1
    forum.say("new")
    assert await texts(bot) == ["new"]
    assert await bot.delete_webhook()
    assert (await bot.get_webhook_info()).pending_update_count == 1
    assert await bot.delete_webhook(drop_pending_updates=True)
    assert forum.pending_updates == []
