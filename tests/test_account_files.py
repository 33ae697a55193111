"""Files through the owner's account, against the loopback MTProto server."""

import asyncio
import filecmp
import os
import tracemalloc

import pytest

from openarms.telegram.account import TopicGone
from tests.mtproto.fixtures import *  # noqa: F403
from tests.mtproto.fixtures import picture, refusal

MIB = 1 << 20


async def test_a_60_mib_file_goes_each_way_without_being_held_in_memory(account, forum, chat, tmp_path):
    topic, source, copy = forum.create_topic("Files"), tmp_path / "big", tmp_path / "copy"
    with source.open("wb") as file:
        file.writelines(os.urandom(MIB) for _ in range(60))
    await account.topics(chat)
    # The server is in this process, so its buffers count too.
    tracemalloc.start()
    try:
        sent = await account.upload(chat, topic, source, "big.bin", "", key="key", silent=False)
        await account.download(chat, sent, copy)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    print(f"peak: {peak / MIB:.1f} MiB")
    assert filecmp.cmp(source, forum.message(sent).document.path, shallow=False)
    assert filecmp.cmp(source, copy, shallow=False)
    assert peak < 15 * MIB


@pytest.mark.parametrize("in_topic", [True, False])
async def test_a_document_keeps_its_name_and_caption_and_the_bot_hears_it(forum, send, in_topic):
    topic = forum.create_topic("Files") if in_topic else None
    sent = await send(topic, b"print()", "보고서", "**see** __init__.py")
    (message,) = forum.messages(topic)
    assert (message.id, message.text, message.silent) == (sent, "**see** __init__.py", True)
    assert (message.document.name, message.document.content) == ("보고서", b"print()")
    assert forum.pending_updates[-1]["message"]["from"]["id"] == forum.owner.id


@pytest.mark.parametrize("strays", [False, True])
async def test_a_file_for_a_deleted_topic_does_not_end_in_general(server, forum, send, strays):
    server.strays_to_general = strays
    topic = forum.create_topic("Files")
    server.intercept("SaveFilePart", lambda answer: forum.delete_topic(topic) or answer())
    assert isinstance(await refusal(send(topic)), TopicGone)
    assert forum.messages() == []
    assert ("DeleteMessagesRequest" in server.requests) == strays

    server.requests.clear()
    assert isinstance(await refusal(send(topic)), TopicGone)
    assert "SaveFilePartRequest" not in server.requests


async def test_files_that_cannot_be_sent_or_fetched(account, forum, chat, send, tmp_path):
    file, missing = forum.send("document", b"x", name="a"), tmp_path / "no" / "file"
    for call, words in [
        (lambda: send(None, b""), "is empty"),
        (lambda: send(None, caption="x" * 1025), "caption is too long"),
        (lambda: account.upload(chat, None, missing, "a", "", key="k", silent=True), "cannot be read"),
        (lambda: account.download(chat, file.id, missing), "cannot be written"),
        (lambda: account.download(chat, forum.say("words").id, tmp_path / "to"), "holds no file"),
        (lambda: account.download(chat, 999, tmp_path / "to"), "has been deleted"),
    ]:
        error = await refusal(call())
        assert (error.lasting, words in str(error)) == (True, True), error


async def test_a_photo_is_downloaded(account, forum, chat, tmp_path):
    message = forum.send("photo", picture())
    await account.download(chat, message.id, tmp_path / "photo")
    assert (tmp_path / "photo").read_bytes() == message.photo


async def test_a_broken_or_cancelled_download_leaves_nothing(account, server, forum, chat, tmp_path):
    message, folder = forum.send("document", os.urandom(2 * MIB), name="a"), tmp_path / "in"
    folder.mkdir()
    server.drop("GetFile", after=2)
    assert not (await refusal(account.download(chat, message.id, folder / "a"))).lasting
    assert list(folder.iterdir()) == []

    server.requests.clear()
    server.hang("GetFile", after=2)
    call = asyncio.create_task(account.download(chat, message.id, folder / "a"))
    await forum.until(lambda: server.requests.count("GetFileRequest") == 3)
    call.cancel()
    await asyncio.wait([call])
    assert list(folder.iterdir()) == []


async def test_a_short_wait_within_a_transfer_does_not_end_it(account, server, chat, send, tmp_path):
    content = os.urandom(MIB + 5)
    server.flood(1, "SaveFilePart", after=1)
    server.fail("FLOOD_PREMIUM_WAIT_1", "GetFile", code=420, after=1)
    sent = await send(None, content)
    await account.download(chat, sent, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == content
    assert [server.requests.count(f"{name}Request") for name in ("SaveFilePart", "GetFile")] == [4, 4]

    server.flood(300, "GetFile", after=1)
    assert (await refusal(account.download(chat, sent, tmp_path / "copy"))).retry_after == 300
