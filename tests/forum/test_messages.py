"""Sending, editing, deleting and tapping, with each limit and its error text."""

import pytest
from aiogram.exceptions import TelegramRetryAfter
from aiogram.types import MessageEntity, ReactionTypeEmoji, ReplyParameters

from openarms.sandbox.forum import Forum, serve

MERGE = {"text": "Merge", "callback_data": "merge:1"}
TOO_OLD = "query is too old and response timeout expired or query ID is invalid"


def keyboard(*buttons):
    return {"inline_keyboard": [list(buttons)]}


def entity(kind, offset, length, **more):
    return {"entities": [{"type": kind, "offset": offset, "length": length, **more}]}


def button(**fields):
    return {"reply_markup": keyboard({"text": "Go", **fields})}


async def test_a_message_is_trimmed_and_stored_and_not_echoed(forum, bot):
    sent = await bot.send_message(
        forum.chat_id,
        "\n 😀 bold \n",
        entities=[MessageEntity(type="bold", offset=5, length=6)],
        reply_markup=keyboard(MERGE),
        disable_notification=True,
    )
    assert (sent.text, sent.entities[0].offset, sent.entities[0].length) == ("😀 bold", 3, 4)
    [stored] = forum.messages()
    assert (stored.id, stored.sender, stored.buttons) == (sent.message_id, forum.bot, ["Merge"])
    assert (stored.silent, stored.edited) == (True, False)
    assert forum.pending_updates == []


async def test_the_limits_themselves_are_allowed(forum, bot):
    markup = keyboard({"text": "Go", "callback_data": "가" * 21 + "x"})
    assert len((await bot.send_message(forum.chat_id, "가" * 4096 + "\n", reply_markup=markup)).text) == 4096


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"text": ""}, "message text is empty"),
        ({"text": " \n\u200b"}, "text must be non-empty"),
        ({"text": "x" * 4097}, "message is too long"),
        ({"text": "😀" * 2049}, "message is too long"),
        ({"text": "x" * 32_769}, "text is too long"),
        ({"message_thread_id": 1}, "message thread not found"),
        ({"reply_parameters": {"message_id": 99}}, "message to be replied not found"),
        ({"reply_to_message_id": 99}, "message to be replied not found"),
        (entity("bold", 0, 6), "offset 0 ends after the end of the text at UTF-16 offset 6"),
        (entity("bold", 6, 1), "entity begins after the end of the text at UTF-16 offset 6"),
        (entity("bold", 0, 1), "ends in a middle of a UTF-16 symbol at byte offset 4"),
        (entity("bold", -1, 1), "incorrect offset -1"),
        (entity("bold", "0", 2), 'Field "offset" must be of type Number'),
        (entity("sparkle", 0, 2), "can't parse MessageEntity: Unsupported type specified"),
        (entity("custom_emoji", 0, 2), "does not model custom_emoji entities"),
        (entity("text_link", 0, 2), 'Can\'t find field "url"'),
        (entity("text_link", 0, 2, url="http://localhost:8080"), "is invalid: Wrong HTTP URL"),
        (button(callback_data="가" * 22), "BUTTON_DATA_INVALID"),
        (button(), "Text buttons are unallowed in the inline keyboard"),
        (button(url="file:///notes.txt"), "is invalid: Unsupported URL protocol"),
        (button(copy_text={"text": "x"}), "does not model copy_text buttons"),
        ({"reply_markup": {"inline_keyboard": [[MERGE]] * 101}}, "reply markup is too long"),
        ({"reply_markup": keyboard(*[MERGE] * 9)}, "does not model rows of more than 8 buttons"),
        ({"reply_markup": {"keyboard": [["Yes"]]}}, "does not model reply keyboards"),
        ({"reply_markup": "{"}, "can't parse reply keyboard markup JSON object"),
    ],
)
async def test_a_bad_message_is_refused(forum, refusal, params, reason):
    assert (await refusal("sendMessage", **{"text": "😀 hi"} | params)).endswith(reason)
    assert forum.messages() == []


async def test_a_reply_follows_its_message_and_may_do_without_it(forum, bot):
    topic = forum.create_topic("Plans")
    question = forum.say("why?", topic)
    to_question = ReplyParameters(message_id=question.id, allow_sending_without_reply=True)
    reply = await bot.send_message(forum.chat_id, "because", reply_parameters=to_question)
    assert (reply.message_thread_id, reply.reply_to_message.text) == (topic, "why?")
    await bot.delete_message(forum.chat_id, question.id)
    reply = await bot.send_message(forum.chat_id, "so", message_thread_id=topic, reply_parameters=to_question)
    assert reply.reply_to_message.message_id == topic


async def test_edits(forum, bot, refusal):
    sent = await bot.send_message(forum.chat_id, "one")
    target = {"chat_id": forum.chat_id, "message_id": sent.message_id}
    edited = await bot.edit_message_reply_markup(**target, reply_markup=keyboard(MERGE))
    assert (edited.text, edited.reply_markup.inline_keyboard[0][0].text) == ("one", "Merge")
    assert (await bot.edit_message_text("two", **target)).edit_date
    assert [(m.text, m.buttons, m.edited) for m in forum.messages()] == [("two", [], True)]

    assert (await refusal("editMessageText", **target, text="two ")).startswith("message is not modified: ")
    assert (await refusal("editMessageReplyMarkup", **target)).startswith("message is not modified: ")
    assert await refusal("editMessageText", **target, text="x" * 4097) == "MESSAGE_TOO_LONG"
    assert await refusal("editMessageText", message_id=99, text="x") == "message to edit not found"
    theirs = forum.say("mine")
    assert await refusal("editMessageText", message_id=theirs.id, text="x") == "message can't be edited"


async def test_deleting_reaches_back_48_hours(forum, bot, refusal, clock):
    first, second = [(await bot.send_message(forum.chat_id, text)).message_id for text in "ab"]
    clock.now += 48 * 3600 - 1
    assert await bot.delete_message(forum.chat_id, first)
    assert await refusal("deleteMessage", message_id=first) == "message to delete not found"
    clock.now += 1
    assert await refusal("deleteMessage", message_id=second) == "message can't be deleted"
    assert [message.text for message in forum.messages()] == ["b"]


async def test_without_the_right_the_bot_deletes_only_its_own(forum, bot, refusal):
    forum.rights.remove("can_delete_messages")
    assert await refusal("deleteMessage", message_id=forum.say("mine").id) == "message can't be deleted"
    assert await bot.delete_message(forum.chat_id, (await bot.send_message(forum.chat_id, "a")).message_id)


async def test_a_tap_is_answered_once_and_in_time(forum, bot, refusal, clock):
    await bot.send_message(forum.chat_id, "card", reply_markup=keyboard(MERGE))
    [card] = forum.messages()
    tap, late = forum.tap(card, "Merge"), forum.tap(card, "Merge")
    query = (await bot.get_updates())[0].callback_query
    assert (query.data, query.from_user.id, query.message.text) == ("merge:1", forum.owner.id, "card")
    assert (
        await refusal("answerCallbackQuery", callback_query_id=tap.id, text="x" * 201) == "MESSAGE_TOO_LONG"
    )
    assert await bot.answer_callback_query(query.id, "Merged")
    assert tap.answer == "Merged"
    assert await refusal("answerCallbackQuery", callback_query_id=tap.id) == TOO_OLD
    clock.now += 16
    assert await refusal("answerCallbackQuery", callback_query_id=late.id) == TOO_OLD
    with pytest.raises(ValueError, match="no callback button 'Hold'"):
        forum.tap(card, "Hold")


async def test_a_tap_on_a_deleted_message_carries_no_text(forum, bot):
    await bot.send_message(forum.chat_id, "card", reply_markup=keyboard(MERGE))
    [card] = forum.messages()
    await bot.delete_message(forum.chat_id, card.id)
    forum.tap(card, "Merge")
    [update] = await bot.get_updates()
    assert type(update.callback_query.message).__name__ == "InaccessibleMessage"


async def test_reactions_and_chat_actions(forum, bot, refusal):
    message = forum.say("hello")
    assert await bot.set_message_reaction(forum.chat_id, message.id, [ReactionTypeEmoji(emoji="👀")])
    assert message.reaction == "👀"
    tick = {"type": "emoji", "emoji": "✅"}
    assert await refusal("setMessageReaction", message_id=message.id, reaction=[tick]) == "REACTION_INVALID"
    two = [tick, tick]
    assert await refusal("setMessageReaction", message_id=message.id, reaction=two) == "REACTIONS_TOO_MANY"
    assert await bot.send_chat_action(forum.chat_id, "typing")
    assert await refusal("sendChatAction", action="dancing") == "wrong parameter action in request"


async def test_sends_edits_and_topics_share_a_sliding_window(forum, bot, clock):
    await bot.create_forum_topic(forum.chat_id, "Plans")
    clock.now += 20
    sent = await bot.send_message(forum.chat_id, "0")
    for number in range(1, 19):
        await bot.edit_message_text(str(number), chat_id=forum.chat_id, message_id=sent.message_id)
    with pytest.raises(TelegramRetryAfter, match="Too Many Requests: retry after 40"):
        await bot.send_message(forum.chat_id, "refused")
    clock.now += 40
    await bot.send_message(forum.chat_id, "accepted")
    with pytest.raises(TelegramRetryAfter) as refused:
        await bot.create_forum_topic(forum.chat_id, "Refused")
    assert refused.value.retry_after == 20
    assert ([m.text for m in forum.messages()], len(forum.topics)) == (["18", "accepted"], 1)


async def test_zero_turns_the_flood_limit_off(http):
    forum = Forum(writes_per_minute=0)
    async with serve(forum) as server:
        for _ in range(30):
            params = {"chat_id": forum.chat_id, "text": "again"}
            await http.post(f"{server.api_url}/bot{forum.token}/sendMessage", json=params)
    assert len(forum.messages()) == 30
