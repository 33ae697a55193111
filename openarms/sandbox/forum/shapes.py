"""Bot API objects as Telegram writes them: a field that does not apply is absent, never null."""

from collections.abc import Mapping, Set

from .model import Document, Json, Message, Photo, Topic, User

CHAT_ID = -1001000000001
CHAT: Json = {"id": CHAT_ID, "title": "Local forum", "is_forum": True, "type": "supergroup"}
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


def full_chat(pinned: Message | None) -> Json:
    shape = CHAT | {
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
        return {"message_id": post.id, "chat": CHAT, "date": 0}
    shape = _without_reply(post)
    replied = post.reply_to
    if replied is None and post.topic is not None and post.topic != post.id:
        replied = topics[post.topic].creation
    if replied is not None and not replied.deleted:
        shape["reply_to_message"] = _without_reply(replied)
    return shape


def pin_notice(post: Message) -> Json:
    return {"pinned_message": _without_reply(post)}


def _without_reply(post: Message) -> Json:
    shape: Json = {"message_id": post.id, "from": user(post.sender), "chat": CHAT, "date": post.date}
    if post.sender == ANONYMOUS_ADMIN:
        shape["sender_chat"] = CHAT
    if post.topic is not None:
        shape |= {"message_thread_id": post.topic, "is_topic_message": True}
    elif post.reply_to is not None:
        # A trap in real Telegram too: a reply in General has a thread id that names no topic.
        shape["message_thread_id"] = post.reply_to.id
    if post.edit_date is not None:
        shape["edit_date"] = post.edit_date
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
        case Document(name, content):
            return {"document": _file(str(post.id), content) | {"file_name": name}} | caption
        case Photo(content, width, height, digest=digest):
            return {"photo": [_file(digest, content) | {"width": width, "height": height}]} | caption


def _file(name: str, content: bytes) -> Json:
    return {"file_id": f"local-file-{name}", "file_unique_id": f"local-{name}", "file_size": len(content)}
