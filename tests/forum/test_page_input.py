"""Formatting, receipts, people's files and the phone layout, in a real browser."""

import re
from io import BytesIO

from aiogram.types import ReactionTypeEmoji
from PIL import Image
from playwright.async_api import expect

from openarms.sandbox.forum import User
from tests.browser import open_page


def over(text, part, kind, **more):
    offset, length = (len(piece.encode("utf-16-le")) // 2 for piece in (text.partition(part)[0], part))
    return {"type": kind, "offset": offset, "length": length} | more


def starting(text):
    return re.compile("^" + re.escape(text))


async def attach(page, name, mime_type, content):
    async with page.expect_file_chooser() as chooser:
        await page.get_by_role("button", name="Attach a file").click()
    await (await chooser.value).set_files({"name": name, "mimeType": mime_type, "buffer": content})


async def test_entities_are_drawn_even_where_styles_overlap(forum, server, bot):
    text = "😀 굵게 both slanted gone\nsee List<int> docs app\nprint(1)"
    entities = [
        over(text, "굵게 both", "bold"),
        over(text, "both slanted", "italic"),
        over(text, "gone", "strikethrough"),
        over(text, "see List<int> docs app", "blockquote"),
        over(text, "List<int>", "code"),
        over(text, "docs", "text_link", url="https://example.com/docs"),
        over(text, "app", "text_link", url="tg://settings"),
        over(text, "print(1)", "pre", language="python"),
    ]
    await bot.send_message(forum.chat_id, text, entities=entities)
    async with open_page(server.page_url) as page:
        for selector, pieces in {
            "strong": ["굵게", "both"],
            "em": ["both", "slanted"],
            "s": ["gone"],
            "blockquote code": ["List<int>"],
            "blockquote a[href='https://example.com/docs']": ["docs"],
            "a:not([href])": ["app"],
            "pre[data-language=python]": ["print(1)"],
        }.items():
            await expect(page.locator(f".text {selector}")).to_have_text(pieces)


async def test_spoilers_and_long_quotes_open_on_a_press(forum, server, bot):
    lines = "\n".join(f"line {number}" for number in range(8))
    text = f"It is secret\n{lines}"
    entities = [over(text, "secret", "spoiler"), over(text, lines, "expandable_blockquote")]
    await bot.send_message(forum.chat_id, text, entities=[*entities, over(text, "line 7", "bold")])
    async with open_page(server.page_url) as page:
        last_line = page.locator(".text strong")
        await expect(last_line).not_to_be_in_viewport()
        await page.get_by_role("button", name="Expand").click()
        await expect(last_line).to_be_in_viewport()
        assert "secret" not in await page.locator("body").inner_text()
        await page.get_by_role("button", name="Show spoiler").click()
        assert "It is secret" in await page.get_by_role("article").inner_text()


async def test_a_reaction_and_typing_come_and_go(forum, server, bot):
    asked = forum.say("Status?")
    async with open_page(server.page_url) as page:
        await expect(page.get_by_role("article")).to_be_visible()
        await bot.set_message_reaction(forum.chat_id, asked.id, [ReactionTypeEmoji(emoji="👀")])
        await expect(page.get_by_role("img", name="Reaction 👀")).to_be_visible()
        await bot.send_chat_action(forum.chat_id, "typing")
        await expect(page.get_by_text("typing…")).to_have_count(2)
        await bot.set_message_reaction(forum.chat_id, asked.id, [])
        await bot.send_message(forum.chat_id, "Fine")
        await expect(page.get_by_role("article")).to_have_count(2)
        assert await page.get_by_text("typing…").or_(page.get_by_role("img", name="Reaction")).count() == 0


async def test_other_peoples_files_forwards_and_quotes_are_shown(forum, server, http, tmp_path):
    (tmp_path / "note.oga").write_bytes(b"sound")
    voice = forum.send("voice", tmp_path / "note.oga", caption="one two", sender=User(55, "민아"))
    forum.say("Why?", reply_to=voice, quote="two")
    forum.send("sticker", b"picture", forwarded_from="A Name")
    forum.private().say("Not for the group")
    async with open_page(server.page_url) as page:
        await expect(page.get_by_role("article")).to_have_text(
            [
                starting("민아note.ogaVoice message · 5 bytes"),
                starting("민아twoWhy?"),
                starting("Forwarded from A Namesticker.webp"),
            ]
        )
        address = await page.get_by_role("link", name="note.oga").get_attribute("href")
    assert await (await http.get(server.api_url + address)).read() == b"sound"


async def test_the_owner_attaches_a_file_and_a_photo(forum, server, bot):
    picture = BytesIO()
    Image.new("RGB", (200, 100)).save(picture, "PNG")
    async with open_page(server.page_url) as page:
        send = page.get_by_role("button", name="Send")
        await attach(page, "회의; 록; 1.txt", "text/plain", b"minutes")
        await page.get_by_role("textbox", name="Message").fill("Read\nthis")
        await send.click()
        await attach(page, "shot.png", "image/png", picture.getvalue())
        await send.click()
        await expect(page.get_by_role("img", name="Photo")).to_have_js_property("naturalWidth", 200)
        file, photo = (update.message for update in await bot.get_updates())
        assert (file.document.file_name, file.caption) == ("회의; 록; 1.txt", "Read\nthis")
        assert (await bot.download(photo.photo[-1])).read() == picture.getvalue()

        await attach(page, "empty.txt", "text/plain", b"")
        await send.click()
        await expect(page.get_by_role("status")).to_contain_text("a file cannot be empty")
        await expect(page.get_by_role("region", name="Attachment")).to_contain_text("empty.txt")
        await page.get_by_role("button", name="Remove attachment").click()
        await expect(send).to_be_disabled()


async def test_a_phone_shows_the_list_or_one_topic(forum, server, bot):
    lane = forum.create_topic("검토 " * 30)
    async with open_page(server.page_url, width=390) as page:
        topics, box = page.get_by_role("navigation"), page.get_by_role("textbox", name="Message")
        await expect(box).to_be_hidden()
        await page.get_by_role("button", name="검토").click()
        await expect(topics).to_be_hidden()
        await expect(box).to_be_in_viewport(ratio=1)
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
        await page.go_back()
        await expect(topics).to_be_visible()
        await bot.send_message(forum.chat_id, "준비됐습니다", message_thread_id=lane)
        await page.get_by_role("button", name="1 message, unread").click()
        await expect(page.get_by_role("article")).to_be_in_viewport()
