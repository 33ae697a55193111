"""The local forum's things as TL objects."""

from datetime import UTC, datetime

from telethon import types

DC = 2
GENERAL = 1
ACCESS_HASH = 0x5EED_0F_A11
ANONYMOUS_ADMIN = 1_087_968_824
NO_SETTINGS = types.PeerNotifySettings()


def date(seconds):
    return datetime.fromtimestamp(int(seconds), UTC)


def channel_id(forum):
    return -forum.chat_id - 10**12


def peer(forum):
    return types.PeerChannel(channel_id(forum))


def channel(number, title="Local forum"):
    photo = types.ChatPhotoEmpty()
    return types.Channel(number, title, photo, date(1), megagroup=True, forum=True, access_hash=ACCESS_HASH)


def user(forum, person):
    bot = {"bot": True, "bot_info_version": 1} if person.is_bot else {}
    me = person == forum.owner
    return types.User(person.id, is_self=me, access_hash=person.id, first_name=person.first_name, **bot)


def named_in(forum, messages):
    """The `chats` and `users` that go with these messages."""
    senders = {each.sender for each in messages if each.sender.id != ANONYMOUS_ADMIN}
    return {"chats": [channel(channel_id(forum))], "users": [user(forum, each) for each in senders]}


def message(forum, posted):
    anonymous = posted.sender.id == ANONYMOUS_ADMIN
    common = {
        "date": date(posted.date),
        "from_id": None if anonymous else types.PeerUser(posted.sender.id),
        "out": posted.sender == forum.owner,
        "reply_to": _header(posted),
    }
    if posted.service is None:
        return types.Message(posted.id, peer(forum), message=posted.text, media=_media(posted), **common)
    created = posted.service.get("forum_topic_created")
    action = types.MessageActionTopicCreate(created["name"], 0) if created else types.MessageActionTopicEdit()
    return types.MessageService(posted.id, peer(forum), action=action, **common)


def topic(forum, number, title, top_message, *, closed=False):
    unread = (0,) * 6
    creator = types.PeerUser(forum.owner.id)
    return types.ForumTopic(
        number, date(1), peer(forum), title, 0, top_message, *unread, creator, NO_SETTINGS, closed=closed
    )


def _header(posted):
    answered = posted.reply_to.id if posted.reply_to else None
    if posted.topic in (None, posted.id):
        return answered and types.MessageReplyHeader(reply_to_msg_id=answered)
    return types.MessageReplyHeader(
        forum_topic=True, reply_to_msg_id=answered or posted.topic, reply_to_top_id=answered and posted.topic
    )


def _media(posted):
    """A file's id is that of its message."""
    if (media := posted.media) is None:
        return None
    located = (posted.id, ACCESS_HASH, b"reference", date(posted.date))
    if posted.document is None:
        sizes = [types.PhotoSize("x", media.width, media.height, media.size)]
        return types.MessageMediaPhoto(photo=types.Photo(*located, sizes, DC))
    attributes = [types.DocumentAttributeFilename(media.name)] if media.name else []
    if media.kind == "voice":
        attributes = [types.DocumentAttributeAudio(1, voice=True)]
    document = types.Document(*located, "application/octet-stream", media.size, DC, attributes)
    return types.MessageMediaDocument(document=document)
