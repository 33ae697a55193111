"""Each fault: what the client sees, and whether the call took effect."""

import asyncio

import pytest
from aiogram.exceptions import (
    ClientDecodeError,
    TelegramNetworkError,
    TelegramRetryAfter,
    TelegramServerError,
)

from openarms.sandbox.forum import Drop, Fail, Garbage, Hang


def texts(forum):
    return [message.text for message in forum.messages()]


@pytest.mark.parametrize(
    ("fault", "error", "status", "sent"),
    [
        (Fail(500), TelegramServerError, 500, []),
        (Fail(429, retry_after=7), TelegramRetryAfter, 429, []),
        (Garbage(), ClientDecodeError, 502, []),
        (Drop(), TelegramNetworkError, 0, []),
        (Drop(after_effect=True), TelegramNetworkError, 0, ["first"]),
    ],
)
async def test_a_fault_spoils_one_call(forum, bot, fault, error, status, sent):
    forum.faults.add("sendMessage", fault)
    with pytest.raises(error):
        await bot.send_message(forum.chat_id, "first")
    await bot.send_message(forum.chat_id, "second")
    assert [call.status for call in forum.calls] == [status, 200]
    assert texts(forum) == [*sent, "second"]


async def test_times_and_when(forum, call):
    forum.faults.add("sendmessage", Fail(400, "Bad Request: TOPIC_DELETED"), 2, lambda p: p["text"] == "b")
    descriptions = [(await call("sendMessage", text=text)).get("description") for text in "abbb"]
    assert descriptions == [None, "Bad Request: TOPIC_DELETED", "Bad Request: TOPIC_DELETED", None]


async def test_a_lasting_fault_ends_when_cleared(forum, call):
    forum.faults.add("getMe", Fail(503), times=None)
    assert [(await call("getMe"))["description"] for _ in range(3)] == ["Service Unavailable"] * 3
    forum.faults.clear()
    assert (await call("getMe"))["ok"]


@pytest.mark.parametrize("after_effect", [False, True])
async def test_a_hanging_call_goes_on_when_cleared(forum, bot, after_effect):
    forum.faults.add("sendMessage", Hang(after_effect))
    sending = asyncio.create_task(bot.send_message(forum.chat_id, "held"))
    await forum.until(lambda: forum.calls)
    assert (forum.calls[0].status, texts(forum)) == (None, ["held"] if after_effect else [])
    forum.faults.clear()
    assert (await sending).text == "held"
    assert texts(forum) == ["held"]


@pytest.mark.parametrize("after_effect", [False, True])
async def test_a_hanging_call_whose_client_left(forum, bot, after_effect):
    forum.faults.add("sendMessage", Hang(after_effect))
    sending = asyncio.create_task(bot.send_message(forum.chat_id, "held"))
    await forum.until(lambda: forum.calls)
    sending.cancel()
    await forum.until(lambda: forum.calls[0].status == 0)
    forum.faults.clear()
    await bot.get_me()
    assert texts(forum) == (["held"] if after_effect else [])


async def test_clearing_just_after_the_client_left_does_not_apply_its_call(forum, url):
    forum.faults.add("sendMessage", Hang())
    _, _, address, path = url(f"sendMessage?chat_id={forum.chat_id}&text=held").split("/", 3)
    _, writer = await asyncio.open_connection(*address.split(":"))
    writer.write(f"GET /{path} HTTP/1.1\r\nHost: {address}\r\n\r\n".encode())
    await forum.until(lambda: forum.calls)
    writer.write_eof()
    forum.faults.clear()
    await forum.until(lambda: forum.calls[0].status is not None)
    writer.close()
    assert (forum.calls[0].status, texts(forum)) == (0, [])


async def test_a_long_poll_that_outlasts_its_hang_is_answered(forum, bot):
    forum.faults.add("getUpdates", Hang(after_effect=True))
    polling = asyncio.create_task(bot.get_updates(timeout=50))
    await forum.until(lambda: forum.calls)
    forum.faults.clear()
    forum.say("hello")
    await forum.until(lambda: forum.calls[0].status == 200)
    assert [update.message.text for update in await polling] == ["hello"]
