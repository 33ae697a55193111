"""The owner's account, through an unpatched Telethon, against the loopback MTProto server."""

import asyncio
import json
import sys

import pytest

from openarms.sandbox.forum import User
from openarms.telegram import account_file
from openarms.telegram.account import Account, RemoteTopic, TopicGone
from tests.machine import bare_environment, run
from tests.mtproto import API_HASH, serve_mtproto
from tests.mtproto.fixtures import *  # noqa: F403
from tests.mtproto.fixtures import picture, refusal


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


# Logging in and connecting


async def test_telethon_is_not_loaded_until_a_logged_in_account_is_used(home, server, chat, tmp_path):
    server.log_in(home)
    program = f"""
import asyncio, sys
import openarms.cli.main
from openarms.home import Home
from openarms.telegram.account import Account
async def main():
    account = Account(Home({str(home.root)!r}))
    print(account.logged_in, account.user_id, "telethon" in sys.modules)
    print(await account.topics({chat}), "telethon" in sys.modules)
    await account.close()
asyncio.run(main())
"""
    done = await run(sys.executable, "-c", program, env=bare_environment(tmp_path / "user"))
    assert (done.stdout, done.stderr) == (f"True {server.forum.owner.id} False\n[] True\n", "")


async def test_a_login_and_a_logout_are_noticed_without_a_restart(account, home, server, chat):
    account_file.path(home).unlink()
    assert (account.logged_in, account.user_id) == (False, None)
    error = await refusal(account.topics(chat))
    assert error.lasting
    assert "openarms telegram login" in str(error)
    assert server.requests == []

    server.log_in(home)
    assert account.logged_in
    assert await account.topics(chat) == []

    account_file.path(home).unlink()
    assert (await refusal(account.topics(chat))).lasting
    await server.forum.until(lambda: not server.connections)


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("how", ["revoke", "forget_keys"])
async def test_a_revoked_login_is_said_once_and_a_new_one_mends_it(
    account, home, server, chat, how, connected
):
    if connected:
        await account.topics(chat)
    getattr(server, how)()
    assert account.logged_in
    error = await refusal(account.topics(chat))
    assert (error.lasting, account.logged_in) == (True, False)
    assert str(error).startswith("Telegram ")

    server.requests.clear()
    assert "not logged in" in str(await refusal(account.topics(chat)))
    assert server.requests == []
    server.log_in(home)
    assert await account.topics(chat) == []


@pytest.mark.parametrize("damage", [{"session": ""}, {"api_id": "x"}, {"other": 1}])
async def test_a_damaged_file_is_no_login(account, home, damage):
    file = account_file.path(home)
    file.write_text(json.dumps(json.loads(file.read_text()) | damage))
    assert not account.logged_in


async def test_the_stored_login_is_private_and_does_not_print(account, home):
    assert [oct(file.stat().st_mode & 0o777) for file in home.credentials.iterdir()] == ["0o600"]
    login = account_file.load(home)
    assert API_HASH not in repr(login)
    assert login.session not in repr(login)


async def test_calls_share_one_connection_and_one_search_for_the_group(account, server, chat):
    await asyncio.gather(*(account.topics(chat) for _ in range(5)))
    server.requests.clear()
    await account.topics(chat)
    assert (len(server.connections), set(server.requests)) == (1, {"GetForumTopicsRequest"})


@pytest.mark.parametrize("archived", [False, True])
async def test_the_group_is_found_deep_in_the_chat_list_or_the_archive(account, server, chat, archived):
    server.other_chats, server.archived, server.page_size = 250, archived, 70
    assert await account.topics(chat) == []


async def test_a_group_that_the_account_is_not_in_or_may_not_change(account, server, forum, chat):
    server.other_chats = 120
    assert "not a member" in str(await refusal(account.topics(chat - 1)))
    assert "only in the forum" in str(await refusal(account.topics(forum.owner.id)))
    server.admin = False
    error = await refusal(account.create(chat, "Ideas", "key"))
    assert (error.lasting, "lacks the right" in str(error)) == (True, True)
    server.member = False
    error = await refusal(account.topics(chat))
    assert (error.lasting, "not a member" in str(error), account.logged_in) == (True, True, True)


async def test_telegram_out_of_reach_is_an_error_that_may_pass(home, forum, chat):
    async with serve_mtproto(forum) as server:
        server.log_in(home)
    account = Account(home)
    assert not (await refusal(account.topics(chat))).lasting
    assert account.logged_in
    await account.close()


@pytest.mark.parametrize("request_name", ["GetConfig", "GetForumTopics"])
async def test_a_dropped_connection_fails_the_call_and_the_next_one_works(
    account, server, chat, request_name
):
    server.drop(request_name)
    assert not (await refusal(account.topics(chat))).lasting
    assert await account.topics(chat) == []


async def test_a_silent_connection_is_given_up_and_replaced(open_account, server, chat):
    account = open_account(patience=2)
    await account.topics(chat)
    (silent,) = server.connections
    server.hang()
    assert "did not answer" in str(await refusal(account.topics(chat)))
    assert await account.topics(chat) == []
    await server.forum.until(lambda: silent not in server.connections)


@pytest.mark.parametrize("request_name", ["GetConfigRequest", "GetForumTopicsRequest"])
async def test_a_cancelled_call_disturbs_no_other(account, server, chat, request_name):
    server.hang(request_name)
    call = asyncio.create_task(account.topics(chat))
    await server.forum.until(lambda: request_name in server.requests)
    other = asyncio.create_task(account.topics(chat))
    call.cancel()
    assert await other == []
    assert call.cancelled()


async def test_closing_fails_a_waiting_call_and_does_not_cancel_its_caller(account, server, chat):
    server.hang("GetForumTopics")
    call = asyncio.create_task(account.topics(chat))
    await server.forum.until(lambda: "GetForumTopicsRequest" in server.requests)
    await account.close()
    assert not (await refusal(call)).lasting


async def test_a_flood_wait_is_raised_and_nothing_is_sent_until_it_is_over(open_account, server, chat):
    clock = Clock()
    account = open_account(clock=clock)
    server.flood(40, "CreateForumTopic")
    error = await refusal(account.create(chat, "Ideas", "key"))
    assert (error.retry_after, error.lasting) == (40, False)

    server.drop_connections()
    server.requests.clear()
    clock.now += 39
    assert (await refusal(account.topics(chat))).retry_after == 1
    assert server.requests == []
    await account.close()
    clock.now += 1
    assert await account.create(chat, "Ideas", "key") == server.forum.topic_named("Ideas")


# Topics


@pytest.mark.parametrize("page_size", [100, 37, 1])
async def test_160_topics_are_listed_over_pages(account, server, forum, chat, page_size):
    server.page_size = page_size
    made = [forum.create_topic(f"주제 {number}") for number in range(160)]
    forum.say("General is now in the middle of the list")
    for topic in made[::3]:
        forum.close_topic(topic)
    listed = sorted(await account.topics(chat), key=lambda topic: topic.id)
    assert listed == [
        RemoteTopic(topic, f"주제 {number}", not number % 3) for number, topic in enumerate(made)
    ]


async def test_a_topic_that_is_written_to_during_a_listing_is_not_missed(account, server, forum, chat):
    made = [forum.create_topic(f"Topic {number}") for number in range(160)]
    server.intercept("GetForumTopics", lambda answer: forum.say("bump", made[0]) and answer(), after=1)
    assert sorted(topic.id for topic in await account.topics(chat)) == made


async def test_changes_show_in_the_forum_and_reach_the_bot_as_the_owners(account, forum, chat):
    topic = await account.create(chat, "Ideas", "key")
    for _ in range(2):
        await account.rename(chat, topic, "생각")
        await account.set_closed(chat, topic, True)
    assert await account.topics(chat) == [RemoteTopic(topic, "생각", True)]
    await account.set_closed(chat, topic, False)
    heard = [update["message"] for update in forum.pending_updates]
    assert [key for message in heard for key in message if key.startswith("forum_topic_")] == [
        f"forum_topic_{what}" for what in ("created", "edited", "closed", "reopened")
    ]
    assert {message["from"]["id"] for message in heard} == {forum.owner.id}


async def test_a_long_topic_is_deleted_to_its_end_and_then_is_gone(account, forum, chat):
    topic = forum.create_topic("Long")
    for number in range(250):
        forum.say(str(number), topic)
    for _ in range(2):
        await account.delete(chat, topic)
        assert forum.topics == {}
    for call in (
        account.rename(chat, topic, "x"),
        account.set_closed(chat, topic, True),
        account.history(chat, topic, 5),
    ):
        assert isinstance(await refusal(call), TopicGone)
    assert "General" in str(await refusal(account.delete(chat, 1)))


@pytest.mark.parametrize("refuses_repeats", [False, True])
async def test_a_repeat_after_a_lost_reply_makes_nothing_twice(
    account, server, forum, chat, send, refuses_repeats
):
    server.refuses_repeats = refuses_repeats
    older = forum.create_topic("Ideas")
    server.drop("CreateForumTopic", after_effect=True)
    await refusal(account.create(chat, "Ideas", "key"))
    topic = await account.create(chat, "Ideas", "key")
    assert list(forum.topics) == [older, topic]
    assert await account.create(chat, "Ideas", "another key") not in (older, topic)

    server.drop("SendMedia", after_effect=True)
    await refusal(send(topic))
    assert [await send(topic)] == [message.id for message in forum.messages(topic)]


# History


@pytest.mark.parametrize("page_size", [100, 30])
async def test_history_gives_the_newest_oldest_first(account, server, forum, chat, page_size):
    server.page_size = page_size
    topic, said = forum.create_topic("Long"), []
    for number in range(230):
        said.append(forum.say(f"__init__.py {number}", topic))
        forum.say("elsewhere")
        if not number % 10:
            forum.rename_topic(topic, f"Long {number}")
    for limit in (None, 500, 121, 1):
        read = await account.history(chat, topic, limit)
        wanted = said[-(limit or 230) :]
        assert [(each.id, each.at, each.text) for each in read] == [
            (each.id, each.date, each.text) for each in wanted
        ]
    assert await account.history(chat, topic, 0) == []


@pytest.mark.parametrize("as_a_thread", [True, False])
async def test_general_is_read_apart_from_the_topics(account, server, forum, chat, as_a_thread):
    server.general_is_a_thread = as_a_thread
    topic = forum.create_topic("Busy")
    first = forum.say("first")
    for _ in range(120):
        forum.say("aside", topic, reply_to=forum.say("busy", topic))
    forum.say("second", reply_to=first)
    assert [message.text for message in await account.history(chat, None, 10)] == ["first", "second"]


async def test_history_names_senders_and_files(account, forum, chat):
    forum.say("hello", sender=User(5, "지민"))
    forum.say("masked", anonymous=True)
    forum.post(forum.draft(forum.bot, None, "answer"))
    forum.send("document", b"x", name="보고서.pdf", caption="see")
    forum.send("voice", b"x")
    forum.send("photo", picture())
    assert [(m.sender, m.from_person, m.text, m.file) for m in await account.history(chat, None, None)] == [
        ("지민", True, "hello", ""),
        ("Local forum", True, "masked", ""),
        ("OpenArms", False, "answer", ""),
        ("You", True, "see", "보고서.pdf"),
        ("You", True, "", "voice"),
        ("You", True, "", "photo"),
    ]
