"""An agent's Markdown as Telegram text and entities.

The result is the source with the marks that became entities taken out. The parser only says where things
are, so whatever is not understood here, or cannot be shown by Telegram, arrives as written.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

from openarms.telegram.markdown_draft import Draft
from openarms.telegram.markdown_emphasis import emphasise
from openarms.telegram.markdown_rich import Rich, encodable, is_blank, join, size
from openarms.telegram.markdown_split import opening, split
from openarms.telegram.markdown_table import find_tables, lay_out

__all__ = ["Rich", "join", "opening", "render", "size", "split"]

_Span = tuple[int, int]

_INLINE_MARK = re.compile(r"[*`]|~~|\]\(|_(?<![^\W_]_)")
_BLOCK_MARK = re.compile(r"^[ \t]*+(?:#++[ \t]|>|-[ \t])|\|", re.MULTILINE)
# Hidden from the parser, so that it finds no HTML and no character references.
_HIDDEN = bytes.maketrans(b"<&\0", b"xxx")
# The parser walks all the open lists and quotes for every line, so their depth is capped.
_TOO_DEEP = re.compile(rb"^([ \t>*+0-9.)-]{100})[ \t>*+0-9.)-]", re.MULTILINE)
_HEADING = re.compile(rb"#{1,6}[ \t]+(?=\S)")
_BULLET = re.compile(rb"[ \t]*([-*])[ \t]+(?![-*][ \t])\S")
_ADDED_LINE = re.compile(rb"^[ \t]*\+", re.MULTILINE)
_QUOTE = re.compile(rb"[ \t]*(>(?: |$))", re.MULTILINE)
_QUOTED_LINE = re.compile(rb"\n([ \t]*>(?: |$))", re.MULTILINE)
_FENCE = re.compile(rb"[ \t]*(`{3,}|~{3,})[ \t]*([^\n]*)")
_LANGUAGE = re.compile(rb"[\w+#.-]{0,32}")
_WEB_ADDRESS = re.compile(
    r"https?://(?:[A-Za-z0-9][A-Za-z0-9-]{0,62}\.){1,8}[A-Za-z][A-Za-z0-9-]{1,62}"
    r"(?::(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}))?(?:[/?#][^\s\x00-\x1f\\]{0,2000})?"
)
_FILE_ENDINGS = "c|cpp|css|go|h|html|java|js|json|jsx|md|py|rs|sh|toml|ts|tsx|txt|yaml|yml"
_LIKE_AN_ADDRESS = re.compile(
    rf"://|\w[.\u2024\uff0e](?!(?:{_FILE_ENDINGS})\b)[^\W\d]{{2}}|\d(?:\.\d{{1,3}}){{3}}"
)
_UNSEEN_IN_LABEL = re.compile(r"[*_~`\xad\u200b-\u200f\u2060\ufeff]")
_BLOCKS = frozenset({"Paragraph", "Heading", "Item", "BlockQuote", "CodeBlock"})
_DOT = Rich("•")


def render(markdown: str) -> Rich:
    markdown = encodable(markdown)
    if not _INLINE_MARK.search(markdown) and not _BLOCK_MARK.search(markdown):
        return Rich(markdown)
    draft = Draft(markdown.replace("\r\n", "\n").replace("\r", "\n").encode())
    _Reading(draft).read(list(find_tables(draft.source)))
    rich = draft.finish()
    return Rich(markdown) if is_blank(rich.text) or rich.text.encode() == draft.source else rich


def _render_cell(cell: str) -> Rich:
    if not _INLINE_MARK.search(cell):
        return Rich(cell)
    # After a first word, nothing in the cell can start a block.
    draft = Draft(b"x " + cell.encode())
    draft.replace(0, 2)
    _Reading(draft).read([])
    return draft.finish()


def _events(source: bytes, tables: list[_Span]) -> Iterator[tuple[str, Any, int, int]]:
    """Each element's name, details and place. The end of an element is named with a slash."""
    import pyromark  # Plain answers never need it.

    # With no reference definitions, which would swallow their lines.
    seen = bytearray(_TOO_DEEP.sub(rb"\1x", source).translate(_HIDDEN).replace(b"]:", b"]x"))
    for start, end in tables:
        seen[start:end] = b"\n".join(
            (b"x" * len(line.lstrip())).rjust(len(line)) for line in source[start:end].split(b"\n")
        )
    for event, place in pyromark.events_with_range(seen.decode()):
        name, details = _named(event)
        if name in ("Start", "End"):
            prefix = "/" if name == "End" else ""
            name, details = _named(details)
            name = prefix + name
        yield name, details, place["start"], place["end"]


def _named(value: Any) -> tuple[str, Any]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class _Reading:
    """One pass over the parser's events, which writes its edits into a draft."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._source = draft.source
        # Stretches that hold no emphasis. An empty one is the edge of a block, which none may cross.
        self._literal: list[_Span] = []

    def read(self, tables: list[_Span]) -> None:
        # Beside lines that start with a plus, a dash is more likely a removed line than a bullet.
        is_diff = bool(_ADDED_LINE.search(self._source))
        taken: list[_Span] = []
        quoted_until = linked_until = 0
        events = _events(self._source, tables)
        for name, details, start, end in events:
            if name in _BLOCKS:
                self._literal += (start, start), (end, end)
            if name == "Heading":
                self._heading(start, end)
            elif name == "Item":
                self._bullet(start, is_diff=is_diff)
            elif name == "BlockQuote" and start >= quoted_until:
                quoted_until = end
                self._quote(start, end)
            elif name == "Code":
                taken.append((start, end))
                self._code(start, end)
            elif name in ("Link", "Image") and start >= linked_until:
                linked_until = end
                taken.append((start, end))
                self._link(start, end, details)
            elif name == "CodeBlock":
                taken.append((start, end))
                self._literal.append((start, end))
                lines = []
                while (line := next(events))[0] != "/CodeBlock":
                    lines.append(line[2:])
                if details != "Indented" and lines:
                    self._fenced(start, end, lines)
        self._tables(tables, taken)
        self._emphasis()

    def _heading(self, start: int, end: int) -> None:
        # An underlined heading stays as it is, because `---` also follows a line of YAML.
        if marks := _HEADING.match(self._source, start, end):
            self._draft.replace(*marks.span())
            self._draft.mark(marks.end(), start + len(self._source[start:end].rstrip()), "bold")

    def _bullet(self, start: int, *, is_diff: bool) -> None:
        bullet = _BULLET.match(self._source, start)
        if not bullet or (is_diff and bullet[1] == b"-"):
            return
        # A row of stars is a cron schedule, and not lists inside lists.
        if not self._source[max(start - 2, 0) : bullet.start(1)].rstrip(b" \t").endswith((b"*", b"-")):
            self._draft.replace(*bullet.span(1), _DOT)

    def _quote(self, start: int, end: int) -> None:
        """Telegram's quotes do not nest, so inner ones keep their marks. `>>>` and `>=` are no quotes."""
        first = _QUOTE.match(self._source, start, end)
        if not first or not self._source[start:end].strip(b"> \t\n"):
            return
        self._draft.replace(*first.span(1))
        for line in _QUOTED_LINE.finditer(self._source, first.end(), end):
            self._draft.replace(*line.span(1))
        self._draft.mark(first.end(), start + len(self._source[start:end].rstrip()), "blockquote")

    def _code(self, start: int, end: int) -> None:
        self._literal.append((start, end))
        written = self._source[start:end]
        code = written.strip(b"`")
        if is_blank(code.decode()):
            return
        margin = (len(written) - len(code)) // 2 + (code.startswith(b" ") and code.endswith(b" "))
        self._draft.replace(start, start + margin)
        self._draft.replace(end - margin, end)
        self._draft.mark(start + margin, end - margin, "code")

    def _link(self, start: int, end: int, details: dict[str, str]) -> None:
        first = self._source.index(b"[", start) + 1
        last = end - len(details["dest_url"].encode()) - len(b"]()")
        if last < first or not self._source.startswith(b"](", last):
            return
        self._literal.append((last, end))
        label, url = self._source[first:last].decode(), self._source[last + 2 : end - 1].decode()
        if _can_hide(url, behind=label):
            # The mark of an image goes too, unless it may be the end of a sentence.
            self._draft.replace(first - 1 if self._source[start - 1 : start].strip() else start, first)
            self._draft.replace(last, end)
            self._draft.mark(first, last, "text_link", url)

    def _fenced(self, start: int, end: int, lines: list[_Span]) -> None:
        fence = _FENCE.match(self._source, start, end)
        is_closed = fence and fence[1] in self._source[lines[-1][1] : end]
        if not fence or not is_closed or is_blank(b"".join(self._source[a:b] for a, b in lines).decode()):
            return
        language = fence[2].rstrip()
        if _LANGUAGE.fullmatch(language):
            # The indentation of a fence in a list would push in the block's first line alone.
            line = self._source.rfind(b"\n", 0, start) + 1
            read = start if self._source[line:start].strip() else line
        else:
            # A title or a path after the fence stays, as a line above the block.
            self._draft.replace(start, fence.start(2))
            read, language = fence.end() + 1, b""
        for first, last in lines:
            if first > read:
                self._draft.replace(read, first)
            read = max(read, last)
        self._draft.replace(read - 1, start + len(self._source[start:end].rstrip()))
        self._draft.mark(lines[0][0], read - 1, "pre", language.decode())

    def _tables(self, tables: list[_Span], taken: list[_Span]) -> None:
        outermost: list[_Span] = []
        for span in taken:
            if not outermost or span[0] >= outermost[-1][1]:
                outermost.append(span)
        for start, end in tables:
            index = bisect_left(outermost, (end, 0))
            if not index or outermost[index - 1][1] <= start:
                self._literal += (start, start), (start, end)
                self._draft.replace(start, end, lay_out(self._source[start:end].decode(), _render_cell))

    def _emphasis(self) -> None:
        stretches: list[_Span] = []
        read = 0
        for start, end in sorted([*self._literal, (len(self._source), len(self._source))]):
            if start > read:
                stretches.append((read, start))
            read = max(read, end)
            if start == end and stretches:
                emphasise(self._draft, stretches)
                stretches = []


def _can_hide(url: str, *, behind: str) -> bool:
    """Telegram refuses some targets, and a label that reads as another address would mislead."""
    label = _UNSEEN_IN_LABEL.sub("", behind)
    if is_blank(label) or not _WEB_ADDRESS.fullmatch(url):
        return False
    address = url.partition("://")[2].rstrip("/")
    is_honest = behind.strip("`*").rstrip("/") in (url.rstrip("/"), address, address.partition("/")[0])
    return is_honest or not _LIKE_AN_ADDRESS.search(label)
