"""Pins, documents, replies and keyboards on the page, in a real browser."""

import pytest
from aiogram.types import BufferedInputFile
from playwright.async_api import expect

from tests.browser import open_page

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>Send</b>"


def reply_button(page, index):
    return page.get_by_role("article").nth(index).get_by_role("button", name="Reply")


async def test_the_bar_follows_the_open_topics_pin(forum, server, bot):
    lane = forum.create_topic("Review")
    rules = await bot.send_message(forum.chat_id, "Rules", message_thread_id=lane)
    board = await bot.send_message(forum.chat_id, "Board", message_thread_id=lane)
    for number in range(30):
        forum.say(f"line {number}", lane)
    await board.pin()
    await rules.pin()
    async with open_page(server.page_url) as page:
        bar, articles = page.get_by_role("region", name="Pinned message"), page.get_by_role("article")
        await page.get_by_role("button", name="Review, 32 messages").click()
        await expect(bar).to_contain_text("Board")
        await expect(articles.last).to_be_in_viewport(ratio=0.9)
        await bar.get_by_role("button", name="Show").click()
        await expect(articles.nth(1)).to_be_in_viewport()
        await page.get_by_role("button", name="General").click()
        await expect(bar).to_be_hidden()
        await page.get_by_role("button", name="Review").click()
        await board.edit_text("Two cards")
        await expect(bar).to_contain_text("Two cards")
        await board.unpin()
        await expect(bar).to_contain_text("Rules")
        await rules.delete()
        await expect(bar).to_be_hidden()


async def test_a_document_is_downloaded_and_never_shown(forum, server, bot, http):
    file = BufferedInputFile(MARKUP.encode(), "보고 1.html")
    sent = await bot.send_document(forum.chat_id, file, caption="The report")
    async with open_page(server.page_url) as page:
        await expect(page.get_by_role("article")).to_contain_text("The report")
        link = page.get_by_role("link", name=file.filename)
        async with page.expect_download() as started:
            await link.click()
        download = await started.value
        assert (download.suggested_filename, (await download.path()).read_bytes()) == (
            file.filename,
            file.data,
        )
        address = server.api_url + await link.get_attribute("href")

    response = await http.get(address)
    assert (response.content_disposition.type, response.content_type) == (
        "attachment",
        "application/octet-stream",
    )
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert (await http.get(address.partition("?")[0])).status == 403
    await sent.delete()
    assert (await http.get(address)).status == 404


async def test_a_reply_reaches_the_bot_and_quotes_what_it_answers(forum, server, bot):
    question = await bot.send_message(forum.chat_id, "Which branch?")
    async with open_page(server.page_url) as page:
        strip, box = (
            page.get_by_role("region", name="Replying to"),
            page.get_by_role("textbox", name="Message"),
        )
        await reply_button(page, 0).click()
        await expect(strip).to_contain_text("Which branch?")
        await expect(box).to_be_focused()
        await box.fill("main")
        await page.get_by_role("button", name="Send").click()
        [update] = await bot.get_updates(timeout=20)
        assert (update.message.text, update.message.reply_to_message.message_id) == (
            "main",
            question.message_id,
        )
        await expect(strip).to_be_hidden()

        answer = page.get_by_role("article", name="From You")
        await expect(answer).to_contain_text("Which branch?")
        await question.edit_text("Which base?")
        await expect(answer).to_contain_text("Which base?")
        await question.delete()
        await expect(answer).to_contain_text("Deleted message")


@pytest.mark.parametrize("ending", ["cancel", "escape", "deletion", "another topic"])
async def test_a_reply_that_is_given_up_goes_as_a_plain_message(forum, server, bot, ending):
    lane = forum.create_topic("Review")
    question = await bot.send_message(forum.chat_id, "Which branch?")
    async with open_page(server.page_url) as page:
        strip, box = (
            page.get_by_role("region", name="Replying to"),
            page.get_by_role("textbox", name="Message"),
        )
        await reply_button(page, 0).click()
        await expect(strip).to_be_visible()
        await {
            "cancel": page.get_by_role("button", name="Cancel reply").click,
            "escape": lambda: box.press("Escape"),
            "deletion": question.delete,
            "another topic": page.get_by_role("button", name="Review").click,
        }[ending]()
        await expect(strip).to_be_hidden()
        await box.fill("main")
        await box.press("Enter")
        topic = lane if ending == "another topic" else None
        [message] = await forum.until(lambda: [m for m in forum.messages(topic) if m.text == "main"])
        assert message.reply_to is None


async def test_a_reply_that_fails_comes_back_as_a_reply(forum, server):
    forum.say("Which branch?")
    async with open_page(server.page_url) as page:
        await page.route("**/say?*", lambda route: route.abort())
        box = page.get_by_role("textbox", name="Message")
        await reply_button(page, 0).click()
        await box.fill("main")
        await box.press("Enter")
        await expect(page.get_by_role("status")).to_contain_text("Not done")
        await expect(box).to_have_value("main")
        await expect(page.get_by_role("region", name="Replying to")).to_contain_text("Which branch?")


async def test_replying_to_an_old_message_keeps_it_in_view(forum, server):
    for number in range(40):
        forum.say(f"line {number}")
    async with open_page(server.page_url) as page:
        await reply_button(page, 10).click()
        await expect(page.get_by_role("region", name="Replying to")).to_be_in_viewport()
        await expect(page.get_by_role("article").nth(10)).to_be_in_viewport()


@pytest.mark.parametrize(("width", "alert"), [(390, True), (1100, False)])
async def test_a_keyboard_keeps_its_rows_and_a_tap_shows_its_answer(forum, server, bot, width, alert):
    rows = [["Merge", "Ask for changes", "Drop"], ["Show the whole diff"], list("12345678")]
    markup = {"inline_keyboard": [[{"text": label, "callback_data": label} for label in row] for row in rows]}
    await bot.send_message(forum.chat_id, "Ready", reply_markup=markup)
    async with open_page(server.page_url, width=width) as page:
        await page.get_by_role("button", name="General").click()
        bottom = 0
        for row in rows:
            boxes = [await page.get_by_role("button", name=label, exact=True).bounding_box() for label in row]
            assert len({box["y"] for box in boxes}) == 1
            assert boxes[0]["y"] > bottom
            assert boxes[-1]["x"] + boxes[-1]["width"] <= width
            bottom = boxes[0]["y"] + boxes[0]["height"]
        await page.get_by_role("button", name="Drop").click()
        [update] = await bot.get_updates(timeout=20)
        assert update.callback_query.data == "Drop"
        await update.callback_query.answer(MARKUP, show_alert=alert)
        await expect(page.get_by_role("status")).to_have_text(MARKUP)


async def test_markup_stays_text_in_pins_quotes_and_file_names(forum, server, bot):
    name = "<img src=x>.txt"
    sent = await bot.send_document(forum.chat_id, BufferedInputFile(b"x", name), caption=MARKUP + "x" * 300)
    await sent.pin()
    await sent.reply("Done")
    async with open_page(server.page_url, width=390) as page:
        await page.get_by_role("button", name="General").click()
        await reply_button(page, 0).click()
        await expect(page.locator(".quote")).to_contain_text([MARKUP] * 3)
        await expect(page.get_by_role("link")).to_have_text(name)
        await expect(page.get_by_role("button", name="Send")).to_have_count(1)
        assert await page.locator("img, b").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
