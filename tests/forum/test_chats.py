"""Private chats, and the upgrade of a basic group."""

import pytest
from aiogram.exceptions import TelegramForbiddenError, TelegramMigrateToChat, TelegramRetryAfter
from aiogram.types import InlineKeyboardButton, InlineKeyboardMarkup, ReactionTypeEmoji

from openarms.sandbox.forum import Forum, User

YES = InlineKeyboardMarkup(inline_keyboard=[[InlineKeyboardButton(text="Yes", callback_data="y")]])


async def test_the_bot_cannot_write_first(forum, bot, refusal, heard):
    with pytest.raises(TelegramForbiddenError, match="can't initiate conversation"):
        await bot.send_message(forum.owner.id, "Hello")
    assert await refusal("sendMessage", chat_id=55, text="Hello") == "chat not found"
    chat = forum.private(User(55, "Mina"))
    chat.say("/start")
    [update] = await heard()
    assert (update.message.chat.type, update.message.chat.id, update.message.from_user.id) == (
        "private",
        55,
        55,
    )
    await bot.send_message(55, "Hello")
    assert ([m.text for m in chat.messages()], forum.messages()) == (["/start", "Hello"], [])
    assert (await bot.get_chat(55)).first_name == "Mina"


async def test_message_ids_collide_and_each_call_stays_in_its_chat(forum, bot, heard):
    chat = forum.private()
    public, private = forum.say("Public"), chat.say("Private")
    assert public.id == private.id
    await bot.set_message_reaction(chat.id, private.id, [ReactionTypeEmoji(emoji="👀")])
    assert (public.reaction, private.reaction) == (None, "👀")
    await bot.set_message_reaction(chat.id, private.id, [])
    await bot.send_chat_action(chat.id, "typing")
    assert (private.reaction, forum.typing) == (None, [(chat.id, None)])

    reply = await bot.send_message(chat.id, "Sure?", reply_markup=YES, reply_to_message_id=private.id)
    assert (reply.reply_to_message.text, reply.message_thread_id) == ("Private", None)
    tap = forum.tap(chat.messages()[-1], "Yes")
    query = (await heard())[-1].callback_query
    await bot.answer_callback_query(query.id, "Done")
    assert (query.message.chat.id, tap.answer) == (chat.id, "Done")
    forum.rights.clear()
    await bot.delete_message(chat.id, private.id)
    assert (public.deleted, private.deleted) == (False, True)


async def test_private_topics_can_be_changed_but_not_closed(forum, bot, refusal, heard):
    chat = forum.private()
    chat.say("/start")
    assert await refusal("createForumTopic", chat_id=chat.id, name="A") == "the chat is not a forum"
    forum.private_topics = True
    assert (await bot.get_me()).has_topics_enabled
    topic = (await bot.create_forum_topic(chat.id, "A")).message_thread_id
    await bot.edit_forum_topic(chat.id, topic, name="B")
    assert (chat.topic_named("B"), forum.topics) == (topic, {})
    chat.say("In here", topic)
    message = (await heard())[-1].message
    assert (message.message_thread_id, message.is_topic_message) == (topic, True)
    for method in ("closeForumTopic", "reopenForumTopic"):
        reason = await refusal(method, chat_id=chat.id, message_thread_id=topic)
        assert reason == "the chat is not a supergroup forum"
    await bot.delete_forum_topic(chat.id, topic)
    assert chat.topics == {}


async def test_a_private_chat_has_its_own_flood_limit(forum, bot, clock):
    chat = forum.private()
    chat.say("/start")
    for _ in range(5):
        await bot.send_message(chat.id, "Burst")
    with pytest.raises(TelegramRetryAfter) as refused:
        await bot.send_message(chat.id, "One more")
    await bot.send_message(forum.chat_id, "Elsewhere")
    clock.now += refused.value.retry_after
    for _ in range(30):
        await bot.send_message(chat.id, "Steady")
        clock.now += 1


@pytest.mark.parametrize("forum", [Forum(writes_per_minute=0)])
async def test_no_limit_covers_private_chats(forum, bot):
    forum.private().say("/start")
    for _ in range(10):
        await bot.send_message(forum.owner.id, "Burst")
    assert len(forum.private().messages()) == 11


@pytest.mark.parametrize("forum", [Forum(basic_group=True)])
async def test_a_basic_group_is_upgraded(forum, bot, refusal, heard):
    old = forum.chat_id
    before = await bot.send_message(old, "Before")
    assert (before.chat.type, before.chat.is_forum) == ("group", None)
    assert await refusal("createForumTopic", name="A") == "the chat is not a forum"
    forum.migrate()
    new = forum.chat_id
    left, arrived = (update.message for update in await heard())
    assert (left.chat.id, left.migrate_to_chat_id) == (old, new)
    assert (arrived.chat.id, arrived.chat.is_forum, arrived.migrate_from_chat_id) == (new, True, old)
    with pytest.raises(TelegramMigrateToChat) as refused:
        await bot.send_message(old, "Late")
    assert refused.value.migrate_to_chat_id == new
    assert (await bot.send_message(new, "After")).message_id == before.message_id
    assert [message.text for message in forum.messages()] == ["After"]
    assert (await bot.create_forum_topic(new, "A")).message_thread_id in forum.topics
