"""Bot API objects as Telegram writes them: a field that does not apply is absent, never null."""

from collections.abc import Mapping, Set

from .media import Document, Media, Photo
from .model import Json, Message, Peer, Topic, User
from .text import utf16_length

CHAT_ID = -1001000000001
SUPERGROUP = Peer(CHAT_ID, "supergroup", "Local forum")
BASIC_GROUP = Peer(-4000000001, "group", SUPERGROUP.name)
OWNER = User(100_000_001, "You")
BOT = User(7_000_000_001, "OpenArms", is_bot=True)
# Telegram shows this one stand-in for every anonymous admin of every group.
ANONYMOUS_ADMIN = User(1_087_968_824, "Group", is_bot=True)
BOT_USERNAME = "openarms_local_bot"
DEFAULT_ICON_COLOR = 0x6FB9F0

_USERNAMES = {BOT.id: BOT_USERNAME, ANONYMOUS_ADMIN.id: "GroupAnonymousBot"}
_ADMIN_RIGHTS = (
    "can_be_edited",
    "can_change_info",
    "can_delete_messages",
    "can_delete_stories",
    "can_edit_stories",
    "can_invite_users",
    "can_manage_topics",
    "can_manage_video_chats",
    "can_pin_messages",
    "can_post_stories",
    "can_promote_members",
    "can_restrict_members",
    "can_send_welcome_messages",
)
# Sound and video are never decoded, so these are made up.
_MEASURES: dict[str, Json] = {
    "voice": {"duration": 3},
    "audio": {"duration": 3},
    "video": {"duration": 3, "width": 1280, "height": 720},
    "sticker": {
        "type": "regular", "emoji": "👍", "width": 512, "height": 512,
        "is_animated": False, "is_video": False,
    },
}  # fmt: skip
_GIFT_TYPES = (
    "unlimited_gifts",
    "limited_gifts",
    "unique_gifts",
    "premium_subscription",
    "gifts_from_channels",
)


def user(person: User) -> Json:
    shape: Json = {"id": person.id, "is_bot": person.is_bot, "first_name": person.first_name}
    if person.id in _USERNAMES:
        shape["username"] = _USERNAMES[person.id]
    return shape


def chat(peer: Peer) -> Json:
    shape = {"id": peer.id, "type": peer.kind, "first_name" if peer.kind == "private" else "title": peer.name}
    return shape | ({"is_forum": True} if peer.kind == "supergroup" else {})


def full_chat(peer: Peer, pinned: Message | None) -> Json:
    shape = chat(peer) | {
        "accent_color_id": 0,
        "max_reaction_count": 11,
        "accepted_gift_types": dict.fromkeys(_GIFT_TYPES, False),
    }
    return shape | ({"pinned_message": _without_reply(pinned)} if pinned else {})


def member(person: User, bot_rights: Set[str]) -> Json:
    if person.id == OWNER.id:
        return {"user": user(person), "status": "creator", "is_anonymous": False}
    if person.id == BOT.id:
        admin = {"user": user(person), "status": "administrator", "is_anonymous": False}
        return admin | {"can_manage_chat": True} | {right: right in bot_rights for right in _ADMIN_RIGHTS}
    return {"user": user(person), "status": "member"}


def message(post: Message, topics: Mapping[int, Topic]) -> Json:
    if post.deleted:
        # Date 0 is how Telegram marks a message that the bot can no longer reach.
        return {"message_id": post.id, "chat": chat(post.chat), "date": 0}
    shape = _without_reply(post)
    replied = post.reply_to
    if replied is None and post.topic is not None and post.topic != post.id:
        replied = topics[post.topic].creation
    if replied is not None and not replied.deleted:
        shape["reply_to_message"] = _without_reply(replied)
        if post.quote:
            position = utf16_length(replied.text.partition(post.quote)[0])
            shape["quote"] = {"text": post.quote, "position": position, "is_manual": True}
    return shape


def pin_notice(post: Message) -> Json:
    return {"pinned_message": _without_reply(post)}


def _without_reply(post: Message) -> Json:
    shape: Json = {
        "message_id": post.id,
        "from": user(post.sender),
        "chat": chat(post.chat),
        "date": post.date,
    }
    if post.sender == ANONYMOUS_ADMIN:
        shape["sender_chat"] = shape["chat"]
    if post.topic is not None:
        shape |= {"message_thread_id": post.topic, "is_topic_message": True}
    elif post.reply_to is not None and post.chat.kind == "supergroup":
        # A trap in real Telegram too: a reply in General has a thread id that names no topic.
        shape["message_thread_id"] = post.reply_to.id
    if post.edit_date is not None:
        shape["edit_date"] = post.edit_date
    if post.forwarded_from:
        origin = {"type": "hidden_user", "sender_user_name": post.forwarded_from, "date": post.date}
        shape |= {
            "forward_origin": origin,
            "forward_sender_name": post.forwarded_from,
            "forward_date": post.date,
        }
    if post.album:
        shape["media_group_id"] = post.album
    if post.entities:
        shape["caption_entities" if post.media else "entities"] = post.entities
    if post.keyboard:
        shape["reply_markup"] = {"inline_keyboard": post.keyboard}
    return shape | _content(post)


def _content(post: Message) -> Json:
    caption = {"caption": post.text} if post.text else {}
    match post.media:
        case None:
            return post.service or {"text": post.text}
        case Document() as document:
            return {document.kind: _document(document)} | caption
        case Photo() as photo:
            sizes = (*photo.smaller, photo)
            return {"photo": [file(p) | {"width": p.width, "height": p.height} for p in sizes]} | caption


def _document(document: Document) -> Json:
    shape = file(document) | _MEASURES.get(document.kind, {})
    if document.kind != "sticker":
        shape["mime_type"] = document.mime_type
    if document.name and document.kind not in ("voice", "sticker"):
        shape["file_name"] = document.name
    return shape


def file(media: Media) -> Json:
    return {"file_id": media.file_id, "file_unique_id": media.unique_id, "file_size": media.size}
