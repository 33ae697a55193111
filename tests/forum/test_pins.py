"""Pinning and unpinning, and what the bot hears of each."""

NO_RIGHT = "not enough rights to manage pinned messages in the chat"


async def test_a_pin_is_announced_in_its_topic_and_an_unpin_is_not(forum, bot):
    lane = forum.create_topic("Review")
    board = await bot.send_message(forum.chat_id, "Board", message_thread_id=lane)
    await board.pin(disable_notification=True)
    [stored] = forum.messages(lane)
    assert stored.pinned
    await board.unpin()
    assert not stored.pinned

    _, notice = (update.message for update in await bot.get_updates())
    assert (notice.from_user.id, notice.message_thread_id, notice.text) == (forum.bot.id, lane, None)
    pinned = notice.pinned_message
    assert (pinned.message_id, pinned.text, pinned.reply_to_message) == (board.message_id, "Board", None)
    assert forum.message(notice.message_id).silent


async def test_the_chat_shows_the_pinned_message_sent_last(forum, bot, refusal):
    async def shown():
        pinned = (await bot.get_chat(forum.chat_id)).pinned_message
        return pinned and pinned.text

    lane = forum.create_topic("Review")
    messages = [forum.say("first"), forum.say("second"), forum.say("third"), forum.say("fourth", lane)]
    for message in reversed(messages):
        await bot.pin_chat_message(forum.chat_id, message.id)
    assert await shown() == "fourth"
    forum.delete_topic(lane)
    assert await shown() == "third"
    await bot.delete_message(forum.chat_id, messages[2].id)
    assert await shown() == "second"
    await bot.unpin_chat_message(forum.chat_id)
    assert await shown() == "first"
    await bot.unpin_chat_message(forum.chat_id)
    assert await shown() is None
    assert await refusal("unpinChatMessage") == "message to unpin not found"


async def test_what_cannot_be_pinned_or_unpinned(forum, bot, refusal):
    lane, pinned, plain = forum.create_topic("Review"), forum.say("pinned"), forum.say("plain")
    await bot.pin_chat_message(forum.chat_id, pinned.id)
    updates = forum.pending_updates
    assert await refusal("pinChatMessage", message_id=99) == "message to pin not found"
    assert await refusal("unpinChatMessage", message_id=99) == "message to unpin not found"
    assert await refusal("unpinChatMessage", chat_id=-1009) == "chat not found"
    assert await refusal("pinChatMessage", message_id=lane) == "service messages can't be pinned"
    assert await refusal("pinChatMessage", message_id=pinned.id) == "CHAT_NOT_MODIFIED"
    assert await refusal("unpinChatMessage", message_id=plain.id) == "CHAT_NOT_MODIFIED"
    forum.rights.remove("can_pin_messages")
    assert await refusal("pinChatMessage", message_id=plain.id) == NO_RIGHT
    assert await refusal("unpinChatMessage", message_id=pinned.id) == NO_RIGHT
    assert (pinned.pinned, plain.pinned, forum.pending_updates) == (True, False, updates)
