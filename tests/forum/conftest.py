"""A served forum on a hand-wound clock, with aiogram as its client: aiogram validates every reply."""

import aiohttp
import pytest
from aiogram import Bot
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer

from openarms.sandbox.forum import Forum, serve


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def forum(clock):
    return Forum(clock=clock)


@pytest.fixture
async def server(forum):
    async with serve(forum) as server:
        yield server


@pytest.fixture
async def bot(forum, server):
    async with AiohttpSession(api=TelegramAPIServer.from_base(server.api_url)) as session:
        yield Bot(forum.token, session)


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def url(forum, server):
    return lambda method: f"{server.api_url}/bot{forum.token}/{method}"


@pytest.fixture
def call(forum, url, http):
    """Call a method with raw JSON, for what aiogram would not let through, and return the reply's body."""

    async def call(method, **params):
        async with http.post(url(method), json={"chat_id": forum.chat_id} | params) as response:
            body = await response.json()
        assert response.status == body.get("error_code", 200)
        return body

    return call


@pytest.fixture
def refusal(call):
    """Make a call that must get a 400, and return its description without the common prefix."""

    async def refusal(method, **params):
        body = await call(method, **params)
        prefix, _, reason = body.get("description", "").partition(": ")
        assert (body["ok"], body.get("error_code"), prefix) == (False, 400, "Bad Request")
        return reason

    return refusal


@pytest.fixture
def heard(forum, bot):
    """The updates since the last look."""

    async def heard():
        updates = await bot.get_updates()
        await bot.get_updates(offset=forum.next_update_id)
        return updates

    return heard
