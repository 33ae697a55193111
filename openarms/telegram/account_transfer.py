"""Files to and from the forum, a part at a time, with the disk kept off the event loop."""

import asyncio
import mimetypes
import os
import secrets
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from telethon import functions, types, utils

from openarms.telegram import account_topics as topics
from openarms.telegram.account_link import Link
from openarms.telegram.account_types import AccountError, Refused, TopicGone

# The largest that Telegram takes. Each part costs a round trip.
_PART = 512 * 1024
_BIG = 10 * 1024 * 1024
_SHORT_WAIT = 15
_WAITS_A_PART = 5


async def _part(start: Callable[[], Awaitable[Any]], *, under_way: bool) -> Any:
    """Telegram slows a long transfer with short waits. If each one ended it, it would never finish."""
    for _ in range(_WAITS_A_PART if under_way else 0):
        try:
            return await start()
        except AccountError as error:
            if error.retry_after is None or error.retry_after > _SHORT_WAIT:
                raise
            await asyncio.sleep(error.retry_after)
    return await start()


async def _message(link: Link, chat: int, message: int) -> Any:
    channel = utils.get_input_channel(await link.peer(chat))
    page = await link.send(functions.channels.GetMessagesRequest(channel, [types.InputMessageID(message)]))
    return next((each for each in page.messages if isinstance(each, types.Message)), None)


async def download(link: Link, chat: int, message: int, to: Path) -> None:
    """`to` appears only when it is whole."""
    if (found := await _message(link, chat, message)) is None:
        raise AccountError("The message with that file has been deleted.", lasting=True)
    media = getattr(found.media, "document", None) or getattr(found.media, "photo", None)
    if not isinstance(media, types.Document | types.Photo):
        raise AccountError("That message holds no file.", lasting=True)
    # Telethon's iterator knows how to reach a file in another data centre.
    parts = link.client.iter_download(media, request_size=_PART)
    fetch = partial(link.step, lambda: anext(parts, None))
    try:
        with tempfile.TemporaryDirectory(dir=to.parent, prefix=".download-") as folder:
            draft = Path(folder, "file")
            with draft.open("wb") as file:
                while part := await _part(fetch, under_way=file.tell() > 0):
                    await asyncio.to_thread(file.write, part)
                if isinstance(media, types.Document) and file.tell() != media.size:
                    raise AccountError("Telegram sent only a part of the file.")
                file.flush()
                await asyncio.to_thread(os.fsync, file.fileno())
            draft.replace(to)
    except OSError as error:
        raise AccountError(f"{to} cannot be written: {error.strerror}.", lasting=True) from None
    finally:
        # It has nothing to close, and says so badly, if it never began.
        with suppress(AttributeError, KeyError):
            await parts.close()


async def upload(
    link: Link, chat: int, topic: int, file: Path, name: str, caption: str, *, key: str, silent: bool
) -> int:
    peer = await link.peer(chat)
    await topics.require(link, chat, topic)
    try:
        stored = await _store(link, file, name)
    except OSError as error:
        raise AccountError(f"{file} cannot be read: {error.strerror}.", lasting=True) from None
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    random = topics.random_id("file", chat, topic, key)
    request = functions.messages.SendMediaRequest(
        peer,
        types.InputMediaUploadedDocument(
            stored, kind, [types.DocumentAttributeFilename(name)], force_file=True
        ),
        caption,
        silent=silent,
        # Without top_msg_id, a post to a topic that has just been deleted goes to General.
        reply_to=None if topic == topics.GENERAL else types.InputReplyToMessage(topic, top_msg_id=topic),
        random_id=random,
    )
    try:
        updates = await link.send(request)
    except Refused as refusal:
        if refusal.reason != "RANDOM_ID_DUPLICATE":
            raise
        updates = None
    if (sent := topics.id_given(updates, random)) is None:
        return await _sent_before(link, chat, topic, name)
    for update in updates.updates:
        message = update.message if isinstance(update, types.UpdateNewChannelMessage) else None
        if message and message.id == sent and topics.topic_of(message) != topic:
            await link.send(functions.channels.DeleteMessagesRequest(utils.get_input_channel(peer), [sent]))
            raise TopicGone
    return sent


async def _store(link: Link, path: Path, name: str) -> Any:
    with path.open("rb") as file:
        if not (size := os.fstat(file.fileno()).st_size):
            raise AccountError(f"{name} is empty, and Telegram takes no empty file.", lasting=True)
        file_id, count = secrets.randbits(63), -(-size // _PART)
        for number in range(count):
            wanted = min(_PART, size - number * _PART)
            if len(part := await asyncio.to_thread(file.read, wanted)) != wanted:
                raise AccountError(f"{name} changed while it was being sent.")
            request = (
                functions.upload.SaveBigFilePartRequest(file_id, number, count, part)
                if size > _BIG
                else functions.upload.SaveFilePartRequest(file_id, number, part)
            )
            if not await _part(partial(link.send, request), under_way=number > 0):
                raise AccountError(f"Telegram did not keep a part of {name}.")
    return (
        types.InputFileBig(file_id, count, name) if size > _BIG else types.InputFile(file_id, count, name, "")
    )


async def _sent_before(link: Link, chat: int, topic: int, name: str) -> int:
    """An earlier attempt sent it, and its reply was lost."""
    for message in reversed(await topics.history(link, chat, topic, 300)):
        if message.from_person and message.file == name:
            return message.id
    raise AccountError(f"{name} was sent before, and is no longer among the newest messages.", lasting=True)
