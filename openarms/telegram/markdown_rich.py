"""Text with Telegram's entities. Every offset and length is in UTF-16 units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from telegram import MessageEntity

from openarms.core.lengths import units

_SURROGATE = re.compile("[\ud800-\udfff]")
_VISIBLE = re.compile(
    r"[^\s\x00-\x1f\xad\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2800\u3164"
    r"\u030a\u0333\u033f\ufe00-\ufe0f\ufeff\uffa0\ufffc\U000e0000-\U000e007f]"
)


@dataclass(frozen=True, slots=True)
class Rich:
    text: str
    entities: tuple[MessageEntity, ...] = ()


def size(rich: Rich) -> int:
    return units(rich.text)


def join(parts: Sequence[Rich], separator: str = "\n\n") -> Rich:
    """Empty parts are left out, so that they leave no gap."""
    parts = [part for part in parts if part.text]
    entities: list[MessageEntity] = []
    offset = 0
    for part in parts:
        entities += (moved(entity, entity.offset + offset, entity.length) for entity in part.entities)
        offset += size(part) + units(separator)
    return Rich(separator.join(part.text for part in parts), tuple(entities))


def moved(entity: MessageEntity, offset: int, length: int) -> MessageEntity:
    if (offset, length) == (entity.offset, entity.length):
        return entity
    return MessageEntity(
        entity.type, offset, length, entity.url, entity.user, entity.language, entity.custom_emoji_id
    )


def is_blank(text: str) -> bool:
    """Telegram refuses a message that shows nothing."""
    return not _VISIBLE.search(text)


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, and UTF-8 cannot. The stand-in is one unit long too."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
