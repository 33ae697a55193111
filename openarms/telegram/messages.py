"""What a Telegram message holds: its words, its files, and what it replies to."""

from telegram import (
    Message,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
)
from telegram.helpers import effective_message_type

from openarms.core.chat_events import Attachment

_EXTENSIONS = {"video": "mp4", "animation": "mp4", "video_note": "mp4", "audio": "mp3", "voice": "ogg"}


def words(message: Message) -> str:
    """A link behind words is in no part of the text, so it is added below. A forward is marked as quoted."""
    entities = (*message.entities, *message.caption_entities)
    lines = [
        text(message.text or message.caption or ""),
        *(e.url for e in entities if e.url),
        *_facts(message),
    ]
    said = "\n".join(filter(None, lines))
    if not message.forward_origin:
        return said
    quoted = (f"> {line}" for line in said.splitlines())
    return "\n".join([f"Forwarded from {' '.join(_origin(message).split())}, and quoted:", *quoted])


def _facts(message: Message) -> list[str]:
    if message.sticker:
        return [f"(A sticker: {text(message.sticker.emoji or '')})"]
    if where := message.location:
        name = f"{text(message.venue.title)}, {text(message.venue.address)}, " if message.venue else ""
        return [f"(A place: {name}{where.latitude:f}, {where.longitude:f})"]
    if contact := message.contact:
        return [f"(A contact: {text(contact.first_name)} {contact.last_name or ''}, {contact.phone_number})"]
    return []


def _origin(message: Message) -> str:
    match origin := message.forward_origin:
        case MessageOriginUser():
            return text(origin.sender_user.full_name)
        case MessageOriginHiddenUser():
            return text(origin.sender_user_name)
        case MessageOriginChat():
            return text(origin.sender_chat.title or "a chat")
        case MessageOriginChannel():
            return text(origin.chat.title or "a channel")
    return "elsewhere"


def attachment(message: Message) -> Attachment | None:
    kinds = ("document", "photo", *_EXTENSIONS)
    if not (kind := next((kind for kind in kinds if getattr(message, kind)), None)):
        return None
    file = message.photo[-1] if kind == "photo" else getattr(message, kind)
    unnamed = f"{kind}-{message.message_id}.{_EXTENSIONS.get(kind, 'jpg' if kind == 'photo' else 'bin')}"
    name, size = text(getattr(file, "file_name", None) or unnamed), int(file.file_size or 0)
    return Attachment(text(file.file_id), name, size, int(message.message_id), kind == "voice")


def holds_more(message: Message) -> bool:
    """Something that is neither words nor a file, such as a poll."""
    if attachment(message) or _facts(message):
        return False
    if message.effective_attachment or message.checklist or "rich_message" in message.api_kwargs:
        return True
    # A kind that the library does not know may well be something that the person meant to say.
    return effective_message_type(message) is None


def text(value: object) -> str:
    # The library takes a field of the wrong type without a word.
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value
