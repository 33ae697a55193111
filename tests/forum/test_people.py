"""What people send, and how the bot downloads it."""

import asyncio
import tracemalloc
from io import BytesIO

import aiohttp
import pytest
from PIL import Image

from openarms.sandbox.forum import Drop, Fail, Hang

MIB = 1024 * 1024


async def download(bot, file_id):
    return (await bot.download(file_id)).read()


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    ("kind", "name", "told", "folder", "suffix"),
    [
        ("document", "회의 록.pdf", ("회의 록.pdf", "application/pdf"), "documents", ".pdf"),
        ("document", "../../run", ("../../run", "application/octet-stream"), "documents", ""),
        ("voice", "", (None, "audio/ogg"), "voice", ".oga"),
        ("audio", "song.mp3", ("song.mp3", "audio/mpeg"), "music", ".mp3"),
        ("video", "", (None, "video/mp4"), "videos", ".mp4"),
        ("sticker", "", (None, None), "stickers", ".webp"),
    ],
)
async def test_each_kind_of_file_arrives_and_downloads(forum, bot, heard, kind, name, told, folder, suffix):
    sent = forum.send(kind, b"contents", name=name)
    [update] = await heard()
    file = getattr(update.message, kind)
    assert (getattr(file, "file_name", None), getattr(file, "mime_type", None)) == told
    assert (file.file_id, file.file_size, update.message.text) == (sent.file_id, 8, None)
    assert (await bot.get_file(file.file_id)).file_path == f"{folder}/file_{file.file_unique_id}{suffix}"
    forum.remove(sent)
    assert await download(bot, file.file_id) == b"contents"


async def test_an_album_of_photos_has_several_sizes_of_each(forum, bot, heard):
    picture = BytesIO()
    Image.new("RGB", (1000, 500), "red").save(picture, "PNG")
    forum.send("photo", picture.getvalue(), caption="/new 사진", album="7")
    forum.send("photo", b"no image", album="7", forwarded_from="A Name")
    first, second = (update.message for update in await heard())
    assert [(size.width, size.height) for size in first.photo] == [
        (90, 45),
        (320, 160),
        (800, 400),
        (1000, 500),
    ]
    assert (first.caption, first.caption_entities[0].type) == ("/new 사진", "bot_command")
    assert (first.media_group_id, second.media_group_id) == ("7", "7")
    assert (first.forward_origin, second.forward_origin.sender_user_name) == (None, "A Name")
    assert Image.open(BytesIO(await download(bot, first.photo[0].file_id))).size == (90, 45)
    assert await download(bot, first.photo[-1].file_id) == picture.getvalue()
    assert await download(bot, second.photo[-1].file_id) == b"no image"


async def test_a_path_is_streamed_up_to_20_mib(forum, bot, refusal, tmp_path):
    await bot.get_me()
    with (tmp_path / "copy").open("wb") as copy:
        tracemalloc.start()
        try:
            fits = forum.send("document", sparse(tmp_path / "fits.bin", 20 * MIB))
            large = forum.send("document", sparse(tmp_path / "large.bin", 20 * MIB + 1))
            await bot.download(fits.file_id, copy, seek=False)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert copy.tell() == 20 * MIB
    assert peak < 10 * MIB
    assert (large.document.name, large.document.path) == ("large.bin", tmp_path / "large.bin")
    assert await refusal("getFile", file_id=large.file_id) == "file is too big"
    assert await refusal("getFile", file_id="other") == "invalid file_id"


async def test_a_download_needs_the_token_and_a_path_from_get_file(forum, bot, server, http):
    sent = forum.send("document", b"contents")

    async def status(token):
        path = f"documents/file_{sent.document.unique_id}"
        async with http.get(f"{server.api_url}/file/bot{token}/{path}") as response:
            return response.status

    assert await status(forum.token) == 404
    await bot.get_file(sent.file_id)
    assert (await status("1:wrong"), await status(forum.token)) == (401, 200)


async def test_faults_spoil_the_download_of_one_file(forum, bot):
    spoiled, other = forum.send("voice", b"one"), forum.send("voice", b"two")

    def spoil(fault):
        forum.faults.clear()
        forum.faults.add("download", fault, None, when=lambda params: params["file_id"] == spoiled.file_id)

    for fault, error in ((Fail(502), aiohttp.ClientResponseError), (Drop(), aiohttp.ClientConnectionError)):
        spoil(fault)
        with pytest.raises(error):
            await download(bot, spoiled.file_id)
    spoil(Hang())
    waiting = asyncio.create_task(download(bot, spoiled.file_id))
    await forum.until(lambda: (forum.calls[-1].method, forum.calls[-1].status) == ("download", None))
    assert (await download(bot, other.file_id), waiting.done()) == (b"two", False)
    forum.faults.clear()
    assert await waiting == b"one"


async def test_edits_reach_a_bot_that_wants_them(forum, bot, heard, clock):
    said, sent = forum.say("/one"), forum.send("document", b"x", caption="Old")
    await heard()
    forum.edit(said, "Two")
    forum.edit(sent, "New")
    text, caption = (update.edited_message for update in await heard())
    assert (text.message_id, text.text, text.entities, text.edit_date) == (said.id, "Two", None, clock.now)
    assert (caption.caption, caption.document.file_id) == ("New", sent.file_id)
    await bot.get_updates(allowed_updates=["message"])
    forum.edit(said, "Three")
    assert (await heard(), said.text) == ([], "Three")


async def test_a_quote_is_placed_in_utf16_units(forum, heard):
    first = forum.say("😀 one two")
    forum.say("Why?", reply_to=first, quote="two")
    quote = (await heard())[-1].message.quote
    assert (quote.text, quote.position) == ("two", 7)
    with pytest.raises(ValueError, match="a quote is a part"):
        forum.say("Why?", reply_to=first, quote="three")


async def test_a_person_closes_and_reopens_a_topic(forum, heard):
    lane = forum.create_topic("Lane")
    forum.close_topic(lane)
    assert forum.topics[lane].closed
    forum.reopen_topic(lane)
    assert [(u.message.content_type, u.message.message_thread_id) for u in await heard()][1:] == [
        ("forum_topic_closed", lane),
        ("forum_topic_reopened", lane),
    ]
