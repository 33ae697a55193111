"""Tables for a phone: aligned columns if they fit its width, and otherwise a paragraph for each row."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise, zip_longest

from telegram import MessageEntity

from openarms.telegram.markdown_rich import Rich, join, size

# About what a phone shows of a code block before it wraps the lines.
_PHONE_COLUMNS = 36
_GAP = "  "
_MAX_GROWTH = 10
_ROW = rb"(?![ \t]*+(?:>|```|~~~))[^\n|]*+\|[^\n]*+"
_RULE = rb"(?=[^\n]*\|)[ \t]*+\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))+[ \t]*+$"
_TABLE = re.compile(rb"^%b\n%b(?:\n%b)+" % (_ROW, _RULE, _ROW), re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_CODE_OR_BAR = re.compile(r"`[^`]*`|(?<!\\)\|")


def find_tables(source: bytes) -> Iterator[tuple[int, int]]:
    """The parser's own tables drop the cells of a row that is longer than the heading."""
    if b"|" in source:
        yield from (match.span() for match in _TABLE.finditer(source))


def lay_out(table: str, render_cell: Callable[[str], Rich]) -> Rich:
    heading, rule, *body = table.split("\n")
    alignments = _cells(rule, 0)
    rows = [[render_cell(cell) for cell in _cells(line, len(alignments))] for line in (heading, *body)]
    if grid := _grid(rows, alignments):
        return grid
    # Every row repeats the heading, so a huge heading would multiply the answer's length.
    if len(heading) * len(body) > _MAX_GROWTH * len(table):
        return Rich(table)
    return join([_record(rows[0], row) for row in rows[1:]])


def _cells(line: str, expected: int) -> list[str]:
    line = line.strip().removeprefix("|")
    if not line.endswith("\\|"):
        line = line.removesuffix("|")
    bars = [bar.start() for bar in _BAR.finditer(line)]
    if len(bars) >= expected:
        # Agents seldom escape a bar inside backticks.
        bars = [found.start() for found in _CODE_OR_BAR.finditer(line) if found[0] == "|"]
    cells = (line[left + 1 : right] for left, right in pairwise([-1, *bars, len(line)]))
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _grid(rows: list[list[Rich]], alignments: list[str]) -> Rich | None:
    count = max(map(len, rows))
    # A code block cannot hold a link, and without its line a struck-out cell says the opposite.
    kinds = {entity.type for row in rows for cell in row for entity in cell.entities}
    if count * len(_GAP) > _PHONE_COLUMNS or kinds & {"text_link", "strikethrough"}:
        return None
    texts = [[cell.text.replace("\t", " ") for cell in row] + [""] * (count - len(row)) for row in rows]
    widths = [max(1, *map(_width, column)) for column in zip(*texts, strict=True)]
    if sum(widths) + len(_GAP) * (count - 1) > _PHONE_COLUMNS:
        return None
    texts.insert(1, ["-" * width for width in widths])
    alignments = alignments + [""] * count
    text = "\n".join(_GAP.join(map(_padded, row, widths, alignments)).rstrip() for row in texts)
    return Rich(text, (MessageEntity("pre", 0, size(Rich(text))),))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # Its tables take 30 ms to load.

    width = wcswidth(text)
    return width if width >= 0 else len(text)


def _padded(text: str, width: int, alignment: str) -> str:
    spare = width - _width(text)
    left = 0 if not alignment.endswith(":") else spare // 2 if alignment.startswith(":") else spare
    return " " * left + text + " " * (spare - left)


def _record(heading: list[Rich], row: list[Rich]) -> Rich:
    lines = [
        join([name, cell], ": ") if cell.text or not name.text else join([name, Rich(":")], "")
        for name, cell in zip_longest(heading, row, fillvalue=Rich(""))
    ]
    # One bold line to a row, since a message holds only so many entities.
    if lines[0].text and all(entity.type == "bold" for entity in lines[0].entities):
        lines[0] = Rich(lines[0].text, (MessageEntity("bold", 0, size(lines[0])),))
    return join(lines, "\n")
