"""What OpenArms assumes of Telegram. Each check runs on the stand-ins, and on the real thing if asked:

    OPENARMS_LIVE_TEST=1 .venv/bin/pytest tests/live -k real -rA

See docs/telegram-login.md.
"""

import asyncio
import filecmp
import os
import secrets
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import pytest
from dotenv import dotenv_values

from openarms.home import Home
from openarms.sandbox.forum import Forum, serve
from openarms.telegram.account import Account, RemoteTopic, TopicGone
from tests.live.trial import WRITE_PAUSE, open_trial
from tests.mtproto import serve_mtproto

REACTIONS = "👀✍🥱😴🙏"
GONE = ("message thread not found", "TOPIC_DELETED", "TOPIC_ID_INVALID")


@asynccontextmanager
async def stand_ins(tmp_path):
    """The forum keeps its limit of 20 writes a minute, so a check that is too hasty fails here first."""
    now = [1_800_000_000.0]

    async def pause(seconds):
        now[0] += seconds

    forum, home = Forum(clock=lambda: now[0]), Home(tmp_path / "home")
    async with serve(forum) as server, serve_mtproto(forum) as mtproto:
        mtproto.log_in(home)
        settings = {"API_URL": server.api_url, "BOT_TOKEN": forum.token, "CHAT_ID": str(forum.chat_id)}
        home.telegram_env.write_text("".join(f"OPENARMS_TELEGRAM_{k}={v}\n" for k, v in settings.items()))
        yield home, {}, pause
    assert (forum.topics, forum.messages()) == ({}, [])


@asynccontextmanager
async def real_telegram(tmp_path):
    if os.environ.get("OPENARMS_LIVE_TEST") != "1":
        pytest.skip("real Telegram needs OPENARMS_LIVE_TEST=1")
    if "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("parallel workers would write too fast for real Telegram")
    yield Home(), os.environ, asyncio.sleep


@pytest.fixture(params=[stand_ins, real_telegram], ids=["local", "real"])
async def place(request, tmp_path):
    async with request.param(tmp_path) as (home, environment, pause), AsyncExitStack() as stack:
        settings = {**dotenv_values(home.telegram_env, interpolate=False), **environment}
        token, chat, url = (
            (settings.get(f"OPENARMS_TELEGRAM_{name}") or "").strip()
            for name in ("BOT_TOKEN", "CHAT_ID", "API_URL")
        )
        if not (token and chat):
            pytest.skip("set OPENARMS_TELEGRAM_BOT_TOKEN and OPENARMS_TELEGRAM_CHAT_ID")
        if home.state.is_dir():
            # A daemon would take the account's files for requests, and Telegram ends a login used twice.
            stack.enter_context(home.lock())
        base = f"{(url or 'https://api.telegram.org').rstrip('/')}/bot{token}/"
        http = httpx.AsyncClient(base_url=base, timeout=60, trust_env="//127.0.0.1" not in base)
        yield home, await stack.enter_async_context(http), int(chat), pause


@pytest.fixture
async def trial(place):
    async with open_trial(*place[1:]) as trial:
        yield trial
    assert trial.floods == [], "Telegram answered 429 at a pace that OpenArms takes for safe"


@pytest.fixture
async def account(place):
    account = Account(place[0])
    if not account.logged_in:
        pytest.skip("this needs: openarms telegram login")
    yield account
    await account.close()


async def test_a_topic_is_renamed_closed_posted_in_and_reopened(trial):
    topic = {"message_thread_id": trial.topic}
    await trial.do("editForumTopic", name="OpenArms test 이름", **topic)
    assert await trial.refusal("editForumTopic", name="OpenArms test 이름", **topic) == "TOPIC_NOT_MODIFIED"
    await trial.do("closeForumTopic", **topic)
    assert await trial.refusal("closeForumTopic", **topic) == "TOPIC_NOT_MODIFIED"
    assert (await trial.say("An admin bot may post in a closed topic."))["message_thread_id"] == trial.topic
    await trial.do("reopenForumTopic", **topic)


async def test_a_deleted_topic_is_known_by_its_errors(trial):
    topic = {"message_thread_id": trial.topic}
    await trial.say("This makes Telegram cache the topic.")
    await trial.do("deleteForumTopic", **topic)
    assert await trial.refusal("sendMessage", text="OpenArms test", **topic) in GONE
    assert await trial.refusal("editForumTopic", name="OpenArms test", **topic) in GONE
    assert await trial.refusal("reopenForumTopic", **topic) in GONE
    assert await trial.refusal("deleteForumTopic", **topic) in GONE


async def test_general_has_no_thread_id(trial):
    refusal = await trial.refusal("sendMessage", text="OpenArms test", message_thread_id=1)
    assert refusal == "message thread not found"
    assert "is_topic_message" not in await trial.do(
        "sendMessage", text="OpenArms test", disable_notification=True
    )


async def test_4096_utf16_units_fit_in_a_message(trial):
    for text in ("가" * 4096, "😀" * 2048):
        assert (await trial.say(text))["text"] == text
    topic = {"message_thread_id": trial.topic}
    assert await trial.refusal("sendMessage", text="a" * 4097, **topic) == "message is too long"
    # OpenArms is safe either way.
    over = await trial.ask("sendMessage", text="😀" * 2049, **topic)
    print("Length is counted in", "code points" if over["ok"] else "UTF-16 units")


async def test_entities_are_placed_in_utf16_units_and_the_text_is_untouched(trial):
    text = "😀 굵게 __init__ List<int> link\nx = 1"
    entities = [
        {"type": "bold", "offset": 3, "length": 2},
        {"type": "code", "offset": 15, "length": 9},
        {"type": "text_link", "offset": 25, "length": 4, "url": "https://example.com/"},
        {"type": "pre", "offset": 30, "length": 5, "language": "python"},
    ]
    message = await trial.say(text, entities=entities, link_preview_options={"is_disabled": True})
    assert (message["text"], message["entities"]) == (text, entities)


async def test_edits_that_change_nothing_or_have_no_message(trial):
    message = {"message_id": (await trial.say("before"))["message_id"]}
    await trial.do("editMessageText", text="after", **message)
    assert (await trial.refusal("editMessageText", text="after", **message)).startswith(
        "message is not modified"
    )
    await trial.do("deleteMessage", **message)
    assert await trial.refusal("editMessageText", text="later", **message) == "message to edit not found"


def reaction(emoji):
    return [{"type": "emoji", "emoji": emoji}]


async def test_our_reactions_and_typing(trial):
    message = {"message_id": (await trial.say("React to this."))["message_id"]}
    for emoji in REACTIONS:
        await trial.do("setMessageReaction", reaction=reaction(emoji), **message)
    await trial.do("setMessageReaction", reaction=[], **message)
    assert await trial.refusal("setMessageReaction", reaction=reaction("✅"), **message) == "REACTION_INVALID"
    await trial.do("sendChatAction", action="typing", message_thread_id=trial.topic)


async def test_reactions_typing_and_deletes_do_not_count_as_writes(trial):
    """Were they counted, these 8 sends and 40 other calls in a minute would be far over the limit."""
    messages = [(await trial.say(f"Message {number}"))["message_id"] for number in range(8)]
    for message in messages:
        for emoji in REACTIONS[:3]:
            await trial.do("setMessageReaction", message_id=message, reaction=reaction(emoji))
        await trial.do("sendChatAction", action="typing", message_thread_id=trial.topic)
        await trial.do("deleteMessage", message_id=message)
    await trial.say("A send still goes through.")
    assert trial.floods == []


async def send_report(trial):
    files = {"document": ("월간 보고서.txt", "합계".encode())}
    return await trial.do("sendDocument", files, message_thread_id=trial.topic, disable_notification=True)


async def test_a_document_keeps_a_korean_name(trial):
    assert (await send_report(trial))["document"]["file_name"] == "월간 보고서.txt"


async def test_the_account_lists_makes_changes_and_deletes_topics(account, trial):
    chat, key = trial.chat, secrets.token_hex()

    async def paced(call, *arguments):
        await trial.pause(WRITE_PAUSE)
        return await call(chat, *arguments)

    topic = trial.made(await paced(account.create, "OpenArms test, by the account", key))
    assert trial.made(await paced(account.create, "OpenArms test, by the account", key)) == topic
    for _ in range(2):
        await paced(account.rename, topic, "OpenArms test 이름")
        await paced(account.set_closed, topic, True)
    listed = set(await account.topics(chat))
    assert {
        RemoteTopic(trial.topic, "OpenArms test", False),
        RemoteTopic(topic, "OpenArms test 이름", True),
    } <= listed
    for _ in range(2):
        await paced(account.delete, topic)
    assert topic not in [each.id for each in await account.topics(chat)]
    with pytest.raises(TopicGone):
        await paced(account.history, topic, 1)


async def test_the_account_reads_what_the_bot_wrote_by_the_same_ids(account, trial):
    general = await trial.do("sendMessage", text="OpenArms test", disable_notification=True)
    said = [(await trial.say(text))["message_id"] for text in ("one", "two", "three")]
    read = await account.history(trial.chat, trial.topic, 2)
    assert [(each.id, each.text, each.from_person) for each in read] == [
        (said[1], "two", False),
        (said[2], "three", False),
    ]
    in_general = {each.id for each in await account.history(trial.chat, None, 5)}
    assert in_general & {general["message_id"], *said} == {general["message_id"]}


async def test_the_account_moves_a_file_that_a_bot_cannot_fetch(account, trial, tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    await account.download(trial.chat, (await send_report(trial))["message_id"], copy)
    assert copy.read_bytes() == "합계".encode()

    source.write_bytes(os.urandom(21 << 20))
    key = secrets.token_hex()
    sent = await account.upload(
        trial.chat, trial.topic, source, "큰 파일.bin", "__init__", key=key, silent=True
    )
    (last,) = await account.history(trial.chat, trial.topic, 1)
    assert (last.id, last.file, last.text, last.from_person) == (sent, "큰 파일.bin", "__init__", True)
    await account.download(trial.chat, sent, copy)
    assert filecmp.cmp(source, copy, shallow=False)
