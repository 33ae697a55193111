"""Uploads, as aiogram and python-telegram-bot each send them."""

import pytest
import telegram
from aiogram.exceptions import TelegramBadRequest, TelegramEntityTooLarge, TelegramRetryAfter
from aiogram.types import BufferedInputFile, MessageEntity

from openarms.sandbox.forum import Document

EVERY_BYTE = bytes(range(256)) + b"\r\n"
NOTES = BufferedInputFile(b"contents", "notes.txt")
LIMIT = 50 * 1024 * 1024


async def test_an_upload_from_aiogram(forum, bot):
    lane = forum.create_topic("Review")
    request = forum.say("The diff, please", lane)
    sent = await bot.send_document(
        forum.chat_id,
        BufferedInputFile(EVERY_BYTE, "out/변경 1.diff"),
        caption=" The diff\n",
        caption_entities=[MessageEntity(type="bold", offset=5, length=4)],
        reply_to_message_id=request.id,
        disable_notification=True,
    )
    assert (sent.document.file_name, sent.document.file_size) == ("변경 1.diff", len(EVERY_BYTE))
    assert (sent.text, sent.entities, sent.caption, sent.caption_entities[0].offset) == (
        None,
        None,
        "The diff",
        4,
    )
    stored = forum.messages(lane)[-1]
    assert stored.document == forum.calls[-1].params["document"] == Document("변경 1.diff", EVERY_BYTE)
    assert (stored.text, stored.reply_to, stored.silent, request.document) == (
        "The diff",
        request,
        True,
        None,
    )


async def test_an_upload_from_python_telegram_bot(forum, server):
    lane = forum.create_topic("Review")
    async with telegram.Bot(forum.token, base_url=f"{server.api_url}/bot") as bot:
        sent = await bot.send_document(
            forum.chat_id, document=EVERY_BYTE, filename="변경 1.diff", caption="차이", message_thread_id=lane
        )
        with pytest.raises(telegram.error.BadRequest, match="File must be non-empty"):
            await bot.send_document(forum.chat_id, document=b"", filename="empty.txt", message_thread_id=lane)
    assert (sent.document.file_name, sent.caption, sent.message_thread_id) == ("변경 1.diff", "차이", lane)
    [stored] = forum.messages(lane)
    assert (stored.document, stored.text) == (Document("변경 1.diff", EVERY_BYTE), "차이")


@pytest.mark.parametrize("caption", [None, " \n"])
async def test_a_caption_is_optional(forum, bot, caption):
    assert (await bot.send_document(forum.chat_id, NOTES, caption=caption)).caption is None
    assert forum.messages()[0].text == ""


async def test_the_limits_themselves_are_allowed(forum, bot):
    sent = await bot.send_document(forum.chat_id, BufferedInputFile(bytes(LIMIT), "big"), caption="가" * 1024)
    assert (sent.document.file_size, len(sent.caption)) == (LIMIT, 1024)


@pytest.mark.parametrize("excess", [1, 2 * 1024 * 1024])
async def test_a_larger_file_is_refused(forum, bot, excess):
    with pytest.raises(TelegramEntityTooLarge):
        await bot.send_document(forum.chat_id, BufferedInputFile(bytes(LIMIT + excess), "big"))
    assert forum.messages() == []


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"document": BufferedInputFile(b"", "empty.txt")}, "file must be non-empty"),
        ({"document": "attach://missing"}, "there is no document in the request"),
        ({"document": ""}, "there is no document in the request"),
        ({"document": "local-file-2"}, "does not model sending a file by file_id or URL"),
        ({"thumbnail": NOTES}, "does not model thumbnail"),
        ({"caption": "x" * 1025}, "message caption is too long"),
        ({"caption": "😀" * 513}, "message caption is too long"),
        ({"message_thread_id": 1}, "message thread not found"),
        ({"chat_id": -1009}, "chat not found"),
    ],
)
async def test_a_bad_upload_is_refused(forum, bot, params, reason):
    with pytest.raises(TelegramBadRequest, match=reason):
        await bot.send_document(**{"chat_id": forum.chat_id, "document": NOTES} | params)
    assert forum.messages() == []


async def test_a_closed_topic_takes_no_upload_without_the_right(forum, bot):
    lane = forum.create_topic("Review")
    await bot.close_forum_topic(forum.chat_id, lane)
    forum.rights.remove("can_manage_topics")
    with pytest.raises(TelegramBadRequest, match="TOPIC_CLOSED"):
        await bot.send_document(forum.chat_id, NOTES, message_thread_id=lane)


async def test_uploads_share_the_flood_limit(forum, bot):
    for _ in range(19):
        await bot.send_message(forum.chat_id, "hi")
    await bot.send_document(forum.chat_id, NOTES)
    with pytest.raises(TelegramRetryAfter):
        await bot.send_document(forum.chat_id, NOTES)


async def test_its_keyboard_can_be_edited_but_not_its_text(forum, bot, refusal):
    sent = await bot.send_document(forum.chat_id, NOTES, caption="Notes")
    reason = await refusal("editMessageText", message_id=sent.message_id, text="Other")
    assert reason == "there is no text in the message to edit"
    markup = {"inline_keyboard": [[{"text": "Merge", "callback_data": "merge:1"}]]}
    edited = await sent.edit_reply_markup(reply_markup=markup)
    assert (edited.caption, edited.document.file_name) == ("Notes", "notes.txt")
    assert forum.messages()[0].buttons == ["Merge"]


async def test_it_is_sent_with_buttons_and_its_caption_can_be_edited(forum, bot):
    markup = {"inline_keyboard": [[{"text": "Merge", "callback_data": "merge:1"}]]}
    sent = await bot.send_document(forum.chat_id, NOTES, caption="Notes", reply_markup=markup)
    [stored] = forum.messages()
    assert (stored.buttons, stored.photo) == (["Merge"], None)
    await sent.edit_caption(caption="Merged")
    assert (stored.text, stored.document.content, stored.buttons) == ("Merged", b"contents", [])
