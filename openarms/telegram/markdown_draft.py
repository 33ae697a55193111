"""Edits to a source text, by UTF-8 offset. Whatever no edit covers comes out as written."""

from collections import Counter
from operator import itemgetter

from telegram import MessageEntity

from openarms.core.lengths import units
from openarms.telegram.markdown_rich import Rich, moved

_STYLES = ("bold", "italic", "strikethrough")
# Telegram keeps only one of two such entities that overlap.
_HIDDEN_BY = dict.fromkeys(_STYLES, ("code", "pre")) | {"code": ("text_link",)}
_NOTHING = Rich("")

_Edit = tuple[int, int, Rich]
# Where, 1 for a start or -1 for an end, the kind of entity, and its detail.
_Edge = tuple[int, int, str, str | None]


class Draft:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self._edits: list[_Edit] = []
        self._edges: list[_Edge] = []

    def replace(self, start: int, end: int, new: Rich = _NOTHING) -> None:
        self._edits.append((start, end, new))

    def mark(self, start: int, end: int, kind: str, detail: str | None = None) -> None:
        """The detail is a link's target or a code block's language."""
        self._edges += (start, 1, kind, detail), (end, -1, kind, None)

    def finish(self) -> Rich:
        pieces: list[str] = []
        entities: list[MessageEntity] = []
        edges: list[_Edge] = []
        read = written = 0
        steps: list[_Edge | _Edit] = [*self._edges, *self._edits, (len(self.source), 0, _NOTHING)]
        # The sort is stable, so an edge comes before an edit that starts at the same place.
        for step in sorted(steps, key=itemgetter(0)):
            if step[0] > read:
                pieces.append(self.source[read : step[0]].decode())
                read, written = step[0], written + units(pieces[-1])
            if len(step) == 4:
                edges.append((written, *step[1:]))
                continue
            _, end, new = step
            read = max(read, end)
            if new.text:
                pieces.append(new.text)
                entities += (moved(entity, entity.offset + written, entity.length) for entity in new.entities)
                written += units(new.text)
        entities += _flatten(edges)
        entities.sort(key=lambda entity: (entity.offset, -entity.length))
        return Rich("".join(pieces), tuple(entities))


def _flatten(edges: list[_Edge]) -> list[MessageEntity]:
    """Entities as Telegram would store them, so that they can be counted: none inside its own kind."""
    entities = []
    depth: Counter[str] = Counter()
    details: dict[str, str | None] = {}
    since: dict[str, int] = {}
    for offset, change, changed, detail in sorted(edges, key=itemgetter(0, 1)):
        depth[changed] += change
        if detail:
            details[changed] = detail
        for kind, level in depth.items():
            if level > 0 and not any(depth[other] > 0 for other in _HIDDEN_BY.get(kind, ())):
                since.setdefault(kind, offset)
            elif kind in since:
                start, detail_of_kind = since.pop(kind), details.pop(kind, None)
                url, language = (None, detail_of_kind) if kind == "pre" else (detail_of_kind, None)
                if offset > start:
                    entities.append(MessageEntity(kind, start, offset - start, url=url, language=language))
    return entities
