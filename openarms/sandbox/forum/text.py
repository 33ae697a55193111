"""Telegram's rules for text. Every length and offset is in UTF-16 units unless it says bytes."""

import re
from urllib.parse import urlsplit

from .model import Json
from .refusals import bad_request, not_modelled

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_RAW_BYTES = 32_768
MAX_ENTITIES = 100
MAX_LINK_BYTES = 9500
MAX_TOPIC_NAME = 128

_COMMAND = re.compile(r"(?<![\w/<>])/[A-Za-z0-9_]{1,64}(?:@[A-Za-z0-9_]{3,32})?(?![\w/<>])")
_ENTITY_TYPES = frozenset({
    "blockquote", "bold", "bot_command", "cashtag", "code", "email", "expandable_blockquote", "hashtag",
    "italic", "mention", "phone_number", "pre", "spoiler", "strikethrough", "text_link", "underline", "url",
})  # fmt: skip
_UNMODELLED_ENTITY_TYPES = frozenset({"custom_emoji", "date_time", "text_mention"})
_STYLES = frozenset({"bold", "italic", "spoiler", "strikethrough", "underline"})
_QUOTES = frozenset({"blockquote", "expandable_blockquote"})
# Of entities with the same span, the one that comes first here is the outer one.
_OUTERMOST = {"blockquote": 0, "expandable_blockquote": 0, "pre": 1, "code": 2}
_INVISIBLE = " \t\r\n\u00a0\u200b\u200c\u200d\u200e\u200f\u2800\u3000\ufeff"


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def clean_topic_name(name: str) -> str:
    """Telegram clips a long name rather than refuse it."""
    return " ".join(name.split())[:MAX_TOPIC_NAME].rstrip()


def find_commands(text: str) -> list[Json]:
    return [
        {"type": "bot_command", "offset": utf16_length(text[: match.start()]), "length": len(match[0])}
        for match in _COMMAND.finditer(text)
    ]


def check_url(url: str, owner: str) -> None:
    """Refuse what Telegram will not link to, which includes any host without a dot, such as localhost."""
    try:
        parts = urlsplit(url if re.match(r"\w+://|tg:", url) else f"http://{url}")
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise bad_request(f"{owner} URL '{url}' is invalid: Wrong HTTP URL") from None
    if parts.scheme not in ("http", "https", "tg"):
        raise bad_request(f"{owner} URL '{url}' is invalid: Unsupported URL protocol")
    if parts.scheme != "tg" and "." not in host and ":" not in host:
        raise bad_request(f"{owner} URL '{url}' is invalid: Wrong HTTP URL")


def formatted_caption(text: str, raw_entities: object, *, too_long: str) -> tuple[str, list[Json]]:
    """Unlike a message's text, a caption may be blank."""
    if not text.strip(_INVISIBLE):
        return "", []
    return formatted_text(text, raw_entities, too_long=too_long, limit=MAX_CAPTION)


def formatted_text(
    text: str, raw_entities: object, *, too_long: str, limit: int = MAX_TEXT
) -> tuple[str, list[Json]]:
    """Check a bot's text and entities, and return them as Telegram would store them."""
    if not text:
        raise bad_request("message text is empty")
    if len(text.encode()) > MAX_RAW_BYTES:
        raise bad_request("text is too long")
    if not isinstance(raw_entities, list):
        raise bad_request("can't parse entities JSON object")
    units = text.encode("utf-16-le")
    entities = [entity for raw in raw_entities if (entity := _entity(raw, units))["length"]]
    if not text.strip(_INVISIBLE):
        raise bad_request("text must be non-empty")

    # Leading space inside an entity stays, which keeps the first line of a code block indented.
    text = text.rstrip()
    cut = min([len(text) - len(text.lstrip()), *(entity["offset"] for entity in entities)])
    text = text[cut:]
    length = utf16_length(text)
    if length > limit:
        raise bad_request(too_long)
    for entity in entities:
        entity["offset"] -= cut
        entity["length"] = min(entity["length"], length - entity["offset"])
    entities.sort(key=lambda entity: (entity["offset"], -entity["length"], _OUTERMOST.get(entity["type"], 3)))
    entities = _well_nested([entity for entity in entities if entity["length"] > 0])[:MAX_ENTITIES]
    if sum(len(entity.get("url", "").encode()) for entity in entities) > MAX_LINK_BYTES:
        raise bad_request("ENTITIES_TOO_LONG")
    return text, entities


def _well_nested(entities: list[Json]) -> list[Json]:
    """Styles may overlap anything. Of the rest, only a quote holds others, and never another quote."""
    kept: list[Json] = []
    around: list[Json] = []
    for entity in entities:
        if entity["type"] not in _STYLES:
            around = [outer for outer in around if _end(outer) > entity["offset"]]
            if any(_end(outer) < _end(entity) for outer in around):
                raise not_modelled("links, code and quotes that partly overlap, one of which Telegram drops")
            if around and (entity["type"] in _QUOTES or around[-1]["type"] not in _QUOTES):
                continue
            around.append(entity)
        kept.append(entity)
    return kept


def _end(entity: Json) -> int:
    return int(entity["offset"] + entity["length"])


def _entity(raw: object, units: bytes) -> Json:
    if not isinstance(raw, dict):
        raise bad_request("can't parse MessageEntity: expected an Object")
    entity = {name: _field(raw, name, int) for name in ("offset", "length")}
    kind = entity["type"] = _field(raw, "type", str)
    if kind in _UNMODELLED_ENTITY_TYPES:
        raise not_modelled(f"{kind} entities")
    if kind not in _ENTITY_TYPES:
        raise bad_request("can't parse MessageEntity: Unsupported type specified")
    if kind == "text_link":
        entity["url"] = _field(raw, "url", str)
        check_url(str(entity["url"]), "entity")
    if kind == "pre" and raw.get("language"):
        entity["language"] = _field(raw, "language", str)
    _check_span(raw["offset"], raw["length"], units)
    return entity


def _field(raw: Json, name: str, kind: type) -> object:
    if name not in raw:
        raise bad_request(f"can't parse MessageEntity: Can't find field \"{name}\"")
    if type(raw[name]) is not kind:
        expected = "Number" if kind is int else "String"
        raise bad_request(f'can\'t parse MessageEntity: Field "{name}" must be of type {expected}')
    return raw[name]


def _check_span(offset: int, length: int, units: bytes) -> None:
    if offset < 0:
        raise bad_request(f"receive an entity with incorrect offset {offset}")
    if length < 0:
        raise bad_request(f"receive an entity with incorrect length {length}")
    if length == 0:
        return
    total, end = len(units) // 2, offset + length
    if offset > total:
        raise bad_request(f"entity begins after the end of the text at UTF-16 offset {offset}")
    beginning = f"entity beginning at UTF-16 offset {offset}"
    if end > total:
        raise bad_request(f"{beginning} ends after the end of the text at UTF-16 offset {end}")
    for position, what in ((offset, "entity begins"), (end, f"{beginning} ends")):
        is_low_surrogate = position < total and 0xDC <= units[2 * position + 1] <= 0xDF
        if is_low_surrogate:
            byte = len(units[: 2 * position + 2].decode("utf-16-le").encode())
            raise bad_request(f"{what} in a middle of a UTF-16 symbol at byte offset {byte}")
