"""Photos and their edits, from aiogram and python-telegram-bot, and on the page."""

from io import BytesIO

import pytest
import telegram
from aiogram.exceptions import TelegramBadRequest, TelegramRetryAfter
from aiogram.types import BufferedInputFile, InputMediaPhoto, MessageEntity
from PIL import Image
from playwright.async_api import expect

from tests.browser import open_page

LIMIT = 10 * 1024 * 1024


def image(width, height, kind="PNG"):
    content = BytesIO()
    Image.linear_gradient("L").resize((width, height)).save(content, kind)
    return content.getvalue()


def upload(content):
    return BufferedInputFile(content, "screen.png")


def keys(*labels):
    return {"inline_keyboard": [[{"text": label, "callback_data": f"key:{label}"} for label in labels]]}


FIRST, SECOND = image(300, 200), image(400, 100, "JPEG")


@pytest.fixture
async def sent(forum, bot):
    return await bot.send_photo(forum.chat_id, upload(FIRST), caption="Screen", reply_markup=keys("Up"))


async def test_a_photo_from_aiogram(forum, bot):
    lane = forum.create_topic("Review")
    sent = await bot.send_photo(
        forum.chat_id,
        upload(FIRST),
        caption="화면",
        caption_entities=[MessageEntity(type="bold", offset=0, length=2)],
        message_thread_id=lane,
        reply_markup=keys("Up", "Down"),
        disable_notification=True,
    )
    [size] = sent.photo
    assert (size.width, size.height, size.file_size) == (300, 200, len(FIRST))
    assert (sent.text, sent.document, sent.caption, sent.caption_entities[0].type) == (
        None,
        None,
        "화면",
        "bold",
    )
    [stored] = forum.messages(lane)
    assert (stored.photo, stored.text, stored.document) == (FIRST, "화면", None)
    assert (stored.buttons, stored.silent) == (["Up", "Down"], True)


async def test_a_photo_and_its_edits_from_python_telegram_bot(forum, server):
    async with telegram.Bot(forum.token, base_url=f"{server.api_url}/bot") as bot:
        sent = await bot.send_photo(forum.chat_id, FIRST, caption="One")
        [stored] = forum.messages()
        assert (stored.photo, stored.text) == (FIRST, "One")
        markup = telegram.InlineKeyboardMarkup.de_json(keys("Up"))
        await sent.edit_media(telegram.InputMediaPhoto(SECOND, caption="Two"), reply_markup=markup)
        assert (stored.photo, stored.text, stored.buttons) == (SECOND, "Two", ["Up"])
        await sent.edit_caption("Three")
        assert (stored.photo, stored.text, stored.buttons) == (SECOND, "Three", [])


async def test_a_tap_and_a_reply_both_carry_the_photo_and_its_keyboard(forum, bot, sent):
    [stored] = forum.messages()
    forum.tap(stored, "Up")
    forum.say("yes", reply_to=stored)
    tap, reply = await bot.get_updates()
    assert tap.callback_query.data == "key:Up"
    for carried in (tap.callback_query.message, reply.message.reply_to_message):
        assert (carried.caption, carried.photo[0].width) == ("Screen", 300)
        assert carried.reply_markup.inline_keyboard[0][0].callback_data == "key:Up"


@pytest.mark.parametrize(
    "content", [image(9523, 477), image(20, 1), image(1, 20), FIRST.ljust(LIMIT, b"\0")], ids=len
)
async def test_the_limits_themselves_are_allowed(forum, bot, content):
    await bot.send_photo(forum.chat_id, upload(content), caption="가" * 1024)
    assert forum.messages()[0].photo == content


@pytest.mark.parametrize(
    ("photo", "reason"),
    [
        (upload(image(9523, 478)), "PHOTO_INVALID_DIMENSIONS"),
        (upload(image(21, 1)), "PHOTO_INVALID_DIMENSIONS"),
        (upload(image(1, 21)), "PHOTO_INVALID_DIMENSIONS"),
        (upload(FIRST.ljust(LIMIT + 1, b"\0")), "is too big for a photo"),
        (upload(b"<svg/>"), "IMAGE_PROCESS_FAILED"),
        (upload(FIRST[: len(FIRST) // 2]), "IMAGE_PROCESS_FAILED"),
        (upload(b""), "file must be non-empty"),
        ("attach://missing", "there is no photo in the request|media not found"),
        ("local-file-2", "does not model sending a file by file_id or URL"),
    ],
)
async def test_a_bad_photo_is_refused_in_a_send_and_in_an_edit(forum, bot, sent, photo, reason):
    with pytest.raises(TelegramBadRequest, match=reason):
        await bot.send_photo(forum.chat_id, photo)
    with pytest.raises(TelegramBadRequest, match=reason):
        await sent.edit_media(InputMediaPhoto(media=photo))
    assert [(message.photo, message.edited) for message in forum.messages()] == [(FIRST, False)]


async def test_a_long_caption_is_refused(forum, bot, sent):
    caption = "x" * 1025
    with pytest.raises(TelegramBadRequest, match="message caption is too long"):
        await bot.send_photo(forum.chat_id, upload(FIRST), caption=caption)
    with pytest.raises(TelegramBadRequest, match="MEDIA_CAPTION_TOO_LONG"):
        await sent.edit_caption(caption=caption)
    with pytest.raises(TelegramBadRequest, match="MEDIA_CAPTION_TOO_LONG"):
        await sent.edit_media(InputMediaPhoto(media=upload(SECOND), caption=caption))


async def test_each_edit_changes_its_own_part(forum, sent):
    [stored] = forum.messages()
    await sent.edit_reply_markup(reply_markup=keys("Down"))
    assert (stored.photo, stored.text, stored.buttons) == (FIRST, "Screen", ["Down"])
    await sent.edit_caption(caption="Later", reply_markup=keys("Down"))
    assert (stored.photo, stored.text, stored.buttons) == (FIRST, "Later", ["Down"])
    await sent.edit_media(InputMediaPhoto(media=upload(SECOND), caption="Later"), reply_markup=keys("Down"))
    assert (stored.photo, stored.text, stored.buttons) == (SECOND, "Later", ["Down"])
    edited = await sent.edit_media(InputMediaPhoto(media=upload(image(50, 50))))
    assert (edited.caption, edited.reply_markup, edited.photo[0].width) == (None, None, 50)
    assert edited.photo[0].file_unique_id != sent.photo[0].file_unique_id


async def test_an_edit_that_changes_nothing_is_refused(sent):
    with pytest.raises(TelegramBadRequest, match="message is not modified"):
        await sent.edit_caption(caption="Screen", reply_markup=keys("Up"))
    with pytest.raises(TelegramBadRequest, match="message is not modified"):
        await sent.edit_media(InputMediaPhoto(media=upload(FIRST), caption="Screen"), reply_markup=keys("Up"))


async def test_text_can_become_a_photo_but_not_the_other_way(forum, bot, refusal):
    sent = await bot.send_message(forum.chat_id, "Wait")
    reason = await refusal("editMessageCaption", message_id=sent.message_id, caption="Other")
    assert reason == "there is no caption in the message to edit"
    await sent.edit_media(InputMediaPhoto(media=upload(FIRST)))
    assert (forum.messages()[0].photo, forum.messages()[0].text) == (FIRST, "")
    reason = await refusal("editMessageText", message_id=sent.message_id, text="Other")
    assert reason == "there is no text in the message to edit"


@pytest.mark.parametrize(
    ("media", "reason"),
    [
        (None, 'parameter "media" is required'),
        ("screen.png", "can't parse input media JSON object"),
        ([], "expected an Object"),
        ({}, 'Can\'t find field "type"'),
        ({"type": "sticker"}, 'type "sticker" is unsupported'),
        ({"type": "video"}, "does not model video as new media"),
        ({"type": "photo"}, "media not found"),
        ({"type": "photo", "caption": 1}, 'Field "caption" must be of type String'),
        ({"type": "photo", "parse_mode": "HTML"}, "does not model parse_mode"),
    ],
)
async def test_bad_media_is_refused(sent, refusal, media, reason):
    assert (await refusal("editMessageMedia", message_id=sent.message_id, media=media)).endswith(reason)


async def test_photos_and_their_edits_share_the_flood_limit(forum, bot, sent):
    await sent.edit_media(InputMediaPhoto(media=upload(SECOND)))
    for number in range(18):
        await sent.edit_caption(caption=str(number))
    with pytest.raises(TelegramRetryAfter):
        await bot.send_photo(forum.chat_id, upload(FIRST))
    with pytest.raises(TelegramRetryAfter):
        await sent.edit_media(InputMediaPhoto(media=upload(FIRST)))
    assert [message.photo for message in forum.messages()] == [SECOND]


async def test_the_page_shows_a_photo_and_follows_its_edits(forum, server, bot, http, sent):
    async with open_page(server.page_url) as page:
        article = page.get_by_role("article")
        photo = article.get_by_role("img", name="Photo")
        await expect(photo).to_have_js_property("naturalWidth", 300)
        await expect(article).to_contain_text("Screen")
        await article.get_by_role("button", name="Up").click()
        [update] = await bot.get_updates(timeout=20)
        assert update.callback_query.data == "key:Up"
        await sent.edit_media(InputMediaPhoto(media=upload(SECOND)))
        await expect(photo).to_have_js_property("naturalWidth", 400)
        await expect(page.get_by_role("button", name="General")).to_contain_text("Photo")
        address = server.api_url + await photo.get_attribute("src")

    response = await http.get(address)
    assert (response.content_type, await response.read()) == ("image/jpeg", SECOND)
    assert (await http.get(address.partition("?")[0])).status == 403
    await sent.delete()
    assert (await http.get(address)).status == 404
