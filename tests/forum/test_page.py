"""The page: who may open it, and a person's use of it in a real browser."""

import pytest
from playwright.async_api import expect

from tests.browser import open_page

ENDPOINTS = [
    ("GET", "/"),
    ("GET", "/events"),
    ("GET", "/documents/2"),
    ("POST", "/say"),
    ("POST", "/attach"),
    ("POST", "/tap"),
    ("POST", "/topics"),
]
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>굵게</b>"


@pytest.mark.parametrize(("verb", "path"), ENDPOINTS)
async def test_each_endpoint_needs_the_token_and_a_loopback_host(forum, server, http, verb, path):
    body = {"text": "hi", "name": "Plans"}
    for query in ({}, {"token": "틀림"}, {"token": forum.token}):
        assert (await http.request(verb, server.api_url + path, params=query, json=body)).status == 403
    with_token = server.page_url.replace("/?", f"{path}?")
    assert (await http.request(verb, with_token, json=body, headers={"Host": "other.test"})).status == 403
    assert forum.pending_updates == []


async def test_the_page_keeps_its_secrets(forum, server, http):
    response = await http.get(server.page_url)
    assert response.headers["Referrer-Policy"] == "no-referrer"
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert forum.token not in await response.text()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/say", []),
        ("/say", {"text": 5}),
        ("/say", {"text": "hi", "topic": 99}),
        ("/say", {"text": "hi", "replyTo": 99}),
        ("/say", {"text": "hi", "replyTo": "2"}),
        ("/attach", {"text": "no file"}),
        ("/tap", {"message": 99, "data": "x"}),
        ("/topics", {"name": " "}),
    ],
)
async def test_a_bad_action_is_refused(forum, server, http, path, body):
    assert (await http.post(server.page_url.replace("/?", f"{path}?"), json=body)).status == 400
    assert forum.pending_updates == []


@pytest.mark.parametrize("width", [390, 1100])
async def test_typing_and_making_a_topic(forum, server, width):
    async with open_page(server.page_url, width=width, height=720) as page:
        await page.get_by_role("button", name="General").click()
        box = page.get_by_role("textbox", name="Message")
        await box.fill("안녕")
        await box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        await box.press("Shift+Enter")
        await box.press_sequentially("there")
        await box.press("Enter")
        [message] = await forum.until(forum.messages)
        assert (message.text, message.sender) == ("안녕\nthere", forum.owner)
        assert "안녕\nthere" in await page.get_by_role("article").inner_text()

        await box.fill("x" * 4097)
        await expect(page.get_by_text("4097 / 4096")).to_be_visible()
        await expect(page.get_by_role("button", name="Send")).to_be_disabled()

        if width == 390:
            await page.get_by_role("button", name="Back to topics").click()
        await page.get_by_role("button", name="New topic").click()
        await page.get_by_role("textbox", name="Topic name").fill("Plans")
        await page.get_by_role("button", name="Create").click()
        await expect(page.get_by_role("heading", name="Plans")).to_be_visible()
        await box.fill("first")
        await page.get_by_role("button", name="Send").click()
        [message] = await forum.until(lambda: forum.messages(forum.topic_named("Plans")))
        assert message.text == "first"
        assert await page.evaluate("document.documentElement.scrollWidth") == width


async def test_a_card_arrives_is_tapped_edited_and_deleted(forum, server, bot):
    lane = forum.create_topic("Review")
    async with open_page(server.page_url) as page:
        await expect(page.get_by_role("button", name="Review, 0 messages")).to_be_visible()
        markup = {"inline_keyboard": [[{"text": "Merge", "callback_data": "merge:1"}]]}
        card = await bot.send_message(forum.chat_id, "Fix it", message_thread_id=lane, reply_markup=markup)
        await page.get_by_role("button", name="Review, 1 message, unread").click()
        await expect(page.get_by_role("button", name="unread")).to_have_count(0)
        await page.get_by_role("button", name="Merge").click()
        [update] = await bot.get_updates(offset=forum.pending_updates[0]["update_id"] + 1, timeout=20)
        assert update.callback_query.data == "merge:1"
        await bot.answer_callback_query(update.callback_query.id, "Merging")
        await expect(page.get_by_role("status")).to_have_text("Merging")

        await card.edit_text("Merged")
        await expect(page.get_by_role("article")).to_contain_text("Merged")
        await expect(page.get_by_role("log").get_by_role("button")).to_have_text(["Reply"])
        await card.delete()
        await expect(page.get_by_role("article")).to_have_count(0)
        forum.delete_topic(lane)
        await expect(page.get_by_role("heading", name="General")).to_be_visible()


async def test_markup_stays_text(forum, server, bot):
    forum.create_topic(MARKUP)
    markup = {"inline_keyboard": [[{"text": MARKUP, "callback_data": "x"}]]}
    entities = [{"type": "code", "offset": 0, "length": 10}, {"type": "italic", "offset": 5, "length": 20}]
    await bot.send_message(forum.chat_id, MARKUP, entities=entities, reply_markup=markup)
    async with open_page(server.page_url) as page:
        await expect(page.locator(".text")).to_have_text(MARKUP)
        await expect(page.locator("code")).to_have_text(MARKUP[:10])
        await expect(page.get_by_role("button", name=MARKUP)).to_have_count(2)
        assert await page.locator("img, b").count() == 0
        assert await page.title() == "Local forum"
