"""Rendered text, cut into messages. Only white space at a cut is left out."""

import re
from collections.abc import Iterator

from telegram import MessageEntity

from openarms.telegram.markdown_rich import Rich, encodable, is_blank, moved, size

_MAX_ENTITIES = 100
# Telegram refuses a message whose links add up to more than about 9,500 bytes.
_MAX_LINK_BYTES = 9000
_KEPT_WHOLE = ("pre", "code", "text_link")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_SPACE = re.compile(r"\s")
_NOT_SPACE = re.compile(r"\S")


def split(rich: Rich, limit: int = 4096) -> list[Rich]:
    """Messages that Telegram stores just as they are. A blank text gives none."""
    if not rich.entities and size(rich) <= limit:
        return [] if is_blank(rich.text) else [Rich(encodable(rich.text).strip())]
    return list(_messages(rich, limit))


def opening(rich: Rich, limit: int) -> Rich:
    """The start of a long answer, ending at a good break."""
    return next(_messages(rich, limit), Rich(""))


def _messages(rich: Rich, limit: int) -> Iterator[Rich]:
    if limit < 2:
        raise ValueError("A character can take two units.")
    # With each pair as two characters, an index into the text is an entity's offset.
    text = _ASTRAL.sub(_as_pair, encodable(rich.text)).rstrip()
    coming = sorted(rich.entities, key=lambda entity: (entity.offset, -entity.length))[::-1]
    near: list[MessageEntity] = []
    cut = 0
    while visible := _NOT_SPACE.search(text, cut):
        start = visible.start()
        near = [entity for entity in near if _end(entity) > start]
        while coming and coming[-1].offset < start + limit and len(near) <= _MAX_ENTITIES:
            if _end(entity := coming.pop()) > start and entity.length:
                near.append(entity)
        if block := _around(near, start, ("pre",)):
            line = max(text.rfind("\n", cut, start) + 1, cut, block.offset)
            start = line if start - line <= limit - 2 else start
        furthest = min(start + limit, len(text))
        if (extra := _first_too_many(near)) and extra.offset > visible.start():
            furthest = min(furthest, extra.offset)
        cut = furthest if furthest == len(text) else _cut(text, near, visible.start(), furthest, limit)
        piece = text[start:cut].rstrip()
        if not is_blank(whole := _from_pairs(piece)):
            yield Rich(whole, _clipped(near, start, start + len(piece)))


def _first_too_many(entities: list[MessageEntity]) -> MessageEntity | None:
    link_bytes = 0
    for count, entity in enumerate(entities, 1):
        link_bytes += len((entity.url or "").encode())
        if count > _MAX_ENTITIES or link_bytes > _MAX_LINK_BYTES:
            return entity
    return None


def _cut(text: str, near: list[MessageEntity], start: int, furthest: int, limit: int) -> int:
    """Where the message ends: after `start`, and at `furthest` at the latest."""
    whole = [entity for entity in near if entity.type in _KEPT_WHOLE and entity.length <= limit]
    if (held := _around(whole, furthest, _KEPT_WHOLE)) and start < held.offset < furthest:
        furthest = held.offset
        if held.type == "pre":
            return furthest
    cut = _break(text, start, furthest, limit, in_code=bool(_around(near, furthest, ("pre",))))
    if (held := _around(whole, cut, _KEPT_WHOLE)) and held.offset < cut:
        return min(_end(held), furthest)
    return cut


def _break(text: str, start: int, furthest: int, limit: int, *, in_code: bool) -> int:
    # An early break would spend one of the chat's few writes on a scrap.
    half = (start + furthest) // 2 + 1
    for gap, earliest in (("\n\n", half), ("\n", start if in_code else half), (" ", half)):
        if (found := text.rfind(gap, earliest, furthest + len(gap))) > start:
            return found
    # A long word, such as an address, moves to the next message if it is whole there.
    found = max(text.rfind(gap, start, furthest + 1) for gap in " \n\t")
    if found > start and (len(text) <= found + 1 + limit or _SPACE.search(text, furthest, found + limit + 2)):
        return found
    return _between_characters(text, start, furthest)


def _between_characters(text: str, start: int, furthest: int) -> int:
    if text[furthest - 1 : furthest + 1].isascii():
        return furthest
    from wcwidth import iter_graphemes  # Its tables take 30 ms to load.

    if "\udc00" <= text[furthest] <= "\udfff":
        furthest -= 1
    following = 2 if "\ud800" <= text[furthest] <= "\udbff" else 1
    *_, last = iter_graphemes(_from_pairs(text[start : furthest + following]))
    boundary = furthest + following - size(Rich(last))
    return boundary if boundary > start else max(furthest, start + 1)


def _around(entities: list[MessageEntity], position: int, kinds: tuple[str, ...]) -> MessageEntity | None:
    return next((one for one in entities if one.offset <= position < _end(one) and one.type in kinds), None)


def _clipped(entities: list[MessageEntity], start: int, end: int) -> tuple[MessageEntity, ...]:
    spans = ((entity, max(entity.offset, start), min(_end(entity), end)) for entity in entities)
    inside = [moved(entity, first - start, last - first) for entity, first, last in spans if last > first]
    return tuple(sorted(inside[:_MAX_ENTITIES], key=lambda entity: (entity.offset, -entity.length)))


def _end(entity: MessageEntity) -> int:
    return entity.offset + entity.length


def _as_pair(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _from_pairs(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le")
