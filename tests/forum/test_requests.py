"""How a request is read, who may make it, and what the bot learns about itself and its chat."""

import asyncio
import subprocess
import sys

import aiohttp
import pytest

from openarms.sandbox.forum import Forum, Hang, User, serve


async def test_the_bot_and_its_chat(forum, bot):
    me, chat = await bot.get_me(), await bot.get_chat(forum.chat_id)
    assert (me.id, me.is_bot) == (bot.id, True)
    assert (chat.id, chat.type, chat.is_forum) == (forum.chat_id, "supergroup", True)


async def test_members_and_rights(forum, bot, refusal):
    forum.rights.remove("can_pin_messages")
    forum.say("hello", sender=User(7, "Guest"))
    admin = await bot.get_chat_member(forum.chat_id, forum.bot.id)
    assert (admin.status, admin.can_manage_topics, admin.can_pin_messages) == ("administrator", True, False)
    assert (await bot.get_chat_member(forum.chat_id, forum.owner.id)).status == "creator"
    assert (await bot.get_chat_member(forum.chat_id, 7)).status == "member"
    assert await refusal("getChatMember", user_id=8) == "member not found"
    assert await refusal("getChatMember") == "invalid user_id specified"


async def test_every_encoding_gives_the_same_call(forum, http, url):
    params = {"chat_id": forum.chat_id, "text": "12", "disable_notification": True, "entities": []}
    form = {"chat_id": str(forum.chat_id), "text": "12", "disable_notification": "true", "entities": "[]"}
    await http.get(url("sendMessage"), params=form)
    await http.post(url("SENDMESSAGE"), data=form)
    await http.post(url("sendmessage"), data=aiohttp.FormData(form, default_to_multipart=True))
    await http.post(url("sendMessage"), json=params)
    assert [(c.method, c.params, c.status) for c in forum.calls] == [("sendMessage", params, 200)] * 4


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", b'{"text": "\\ud83d"}'])
async def test_an_unreadable_body_is_a_bad_request(http, url, body):
    response = await http.post(url("getMe"), data=body, headers={"Content-Type": "application/json"})
    assert (await response.json())["error_code"] == 400


async def test_a_wrong_token_method_or_chat(server, http, call, refusal):
    response = await http.get(f"{server.api_url}/bot1:wrong/getMe")
    assert response.status == 401
    assert await response.json() == {"ok": False, "error_code": 401, "description": "Unauthorized"}
    assert (await call("makeCoffee"))["error_code"] == 404
    assert await refusal("getChat", chat_id=-1009) == "chat not found"
    assert await refusal("sendMessage", chat_id=None, text="hi") == "chat_id is empty"


async def test_what_is_not_modelled_is_refused_by_name(forum, http, url, refusal):
    reason = await refusal("sendMessage", text="*hi*", parse_mode="Markdown")
    assert reason == "the local forum does not model parse_mode"
    upload = aiohttp.FormData({"chat_id": str(forum.chat_id)})
    upload.add_field("video", b"contents", filename="clip.mp4")
    response = await http.post(url("sendVideo"), data=upload)
    assert (await response.json())["description"].endswith("does not model sendVideo")
    assert forum.messages() == []


async def test_until_returns_the_value_or_times_out(forum):
    asyncio.get_running_loop().call_soon(forum.create_topic, "Plans")
    assert await forum.until(lambda: forum.topic_named("Plans")) == next(iter(forum.topics))
    with pytest.raises(TimeoutError):
        await forum.until(forum.messages, timeout=0)


async def test_shutdown_ends_polls_hangs_and_pages(http):
    forum = Forum()
    forum.faults.add("getMe", Hang())
    async with serve(forum) as server:
        root = f"{server.api_url}/bot{forum.token}"
        events = await http.get(server.page_url.replace("/?", "/events?"))
        waits = [http.post(f"{root}/getUpdates?timeout=50"), http.post(f"{root}/getMe"), events.read()]
        outcomes = asyncio.gather(*waits, return_exceptions=True)
        await forum.until(lambda: len(forum.calls) == 2)
    assert all(isinstance(outcome, aiohttp.ClientError) for outcome in await outcomes)
    assert [call.status for call in forum.calls] == [0, 0]
    assert forum.watchers == []


def test_the_package_imports_nothing_else_from_openarms():
    script = "import sys, openarms.sandbox.forum; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    others = {m for m in loaded if m.startswith("openarms") and not m.startswith("openarms.sandbox.forum")}
    assert others == {"openarms", "openarms.sandbox"}
