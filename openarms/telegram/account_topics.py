"""Topics and their history, in MTProto's terms."""

import hashlib
from typing import Any

from telethon import functions, types, utils

from openarms.telegram.account_link import Link
from openarms.telegram.account_types import AccountError, Refused, RemoteMessage, RemoteTopic, TopicGone

GENERAL = 1
_PAGE = 100


def random_id(*parts: object) -> int:
    """Telegram drops a request whose random_id it has seen from this account, in whatever chat."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], signed=True) or 1


def id_given(updates: Any, random: int) -> int | None:
    for update in getattr(updates, "updates", ()):
        if isinstance(update, types.UpdateMessageID) and update.random_id == random:
            return int(update.id)
    return None


def topic_of(message: Any) -> int:
    header = message.reply_to
    if isinstance(getattr(message, "action", None), types.MessageActionTopicCreate):
        return int(message.id)
    if not getattr(header, "forum_topic", False):
        return GENERAL
    return int(header.reply_to_top_id or header.reply_to_msg_id)


async def listing(link: Link, chat: int) -> list[RemoteTopic]:
    peer = await link.peer(chat)
    found: dict[int, Any] = {}
    date, message, topic = None, 0, 0
    while True:
        page = await link.send(functions.messages.GetForumTopicsRequest(peer, date, message, topic, _PAGE))
        topics = [each for each in page.topics if isinstance(each, types.ForumTopic)]
        known = len(found)
        found |= {each.id: each for each in topics}
        # A short page is not the last one, and the count may or may not include General.
        if len(found) == known or len(found.keys() - {GENERAL}) >= page.count:
            break
        last = topics[-1]
        dates = {each.id: getattr(each, "date", None) for each in page.messages}
        date = last.date if page.order_by_create_date else dates.get(last.top_message) or last.date
        message, topic = last.top_message, last.id
    if len(found) < page.count:
        # A topic that was written to meanwhile has moved to the front, past the pages still to come.
        page = await link.send(functions.messages.GetForumTopicsRequest(peer, None, 0, 0, _PAGE))
        found |= {each.id: each for each in page.topics if isinstance(each, types.ForumTopic)}
    return [
        RemoteTopic(each.id, each.title, bool(each.closed)) for each in found.values() if each.id != GENERAL
    ]


async def require(link: Link, chat: int, topic: int) -> None:
    if topic != GENERAL:
        page = await link.send(functions.messages.GetForumTopicsByIDRequest(await link.peer(chat), [topic]))
        if not any(isinstance(each, types.ForumTopic) for each in page.topics):
            raise TopicGone


async def history(link: Link, chat: int, topic: int, limit: int | None) -> list[RemoteMessage]:
    try:
        messages = await _read(link, chat, topic, limit, whole_chat=False)
    except (TopicGone, Refused) as error:
        if isinstance(error, Refused) and error.reason != "MSG_ID_INVALID":
            raise
        if topic != GENERAL:
            raise TopicGone from None
        # Telegram does not promise that General can be read as a thread. This is slower, and sure.
        messages = await _read(link, chat, topic, limit, whole_chat=True)
    if not messages:
        await require(link, chat, topic)
    return messages


async def _read(
    link: Link, chat: int, topic: int, limit: int | None, *, whole_chat: bool
) -> list[RemoteMessage]:
    peer = await link.peer(chat)
    found: list[RemoteMessage] = []
    before = 0
    while limit is None or len(found) < limit:
        paging = (before, None, 0, _PAGE, 0, 0, 0)
        page = await link.send(
            functions.messages.GetHistoryRequest(peer, *paging)
            if whole_chat
            else functions.messages.GetRepliesRequest(peer, topic, *paging)
        )
        if not (older := [each for each in page.messages if not before or each.id < before]):
            break
        senders = {utils.get_peer_id(each): each for each in (*page.users, *page.chats)}
        found += [
            _remote(each, senders)
            for each in older
            if isinstance(each, types.Message) and (topic != GENERAL or topic_of(each) == GENERAL)
        ]
        before = older[-1].id
    return found[:limit][::-1]


def _remote(message: Any, senders: dict[int, Any]) -> RemoteMessage:
    # An anonymous admin writes as the group, and is a person all the same.
    sender = senders.get(utils.get_peer_id(message.from_id or message.peer_id))
    return RemoteMessage(
        message.id,
        message.date.timestamp(),
        utils.get_display_name(sender) or "Unknown",
        not getattr(sender, "bot", False),
        message.message or "",
        _file(message),
    )


def _file(message: Any) -> str:
    media = message.media
    if media is None or isinstance(media, types.MessageMediaWebPage | types.MessageMediaEmpty):
        return ""
    if message.sticker:
        return "sticker"
    if message.document and message.file.name:
        return str(message.file.name)
    kind = next((kind for kind in ("voice", "video", "audio") if getattr(message, kind)), None)
    return kind or type(media).__name__.removeprefix("MessageMedia").lower()


async def create(link: Link, chat: int, title: str, key: str) -> int:
    random = random_id("topic", chat, key)
    request = functions.messages.CreateForumTopicRequest(await link.peer(chat), title, random_id=random)
    try:
        if made := id_given(await link.send(request), random):
            return made
    except Refused as refusal:
        if refusal.reason != "RANDOM_ID_DUPLICATE":
            raise
    # An earlier attempt made it, and its reply was lost. Telegram trims a title and clips it.
    wanted = title.split()
    if same := [each.id for each in await listing(link, chat) if each.title.split() == wanted]:
        return max(same)
    raise AccountError("That topic was made before, and has since been renamed or deleted.", lasting=True)


async def edit(
    link: Link, chat: int, topic: int, *, title: str | None = None, closed: bool | None = None
) -> None:
    request = functions.messages.EditForumTopicRequest(await link.peer(chat), topic, title, closed=closed)
    try:
        await link.send(request)
    except Refused as refusal:
        if refusal.reason != "TOPIC_NOT_MODIFIED":
            raise


async def delete(link: Link, chat: int, topic: int) -> None:
    if topic == GENERAL:
        raise AccountError("General cannot be deleted.", lasting=True)
    request = functions.messages.DeleteTopicHistoryRequest(await link.peer(chat), topic)
    try:
        # A long topic goes in several rounds.
        while (await link.send(request)).offset > 0:
            pass
    except TopicGone:
        pass
