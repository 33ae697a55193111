"""The parts that terminal agents' screens have in common: an input box, a dialog and its menu."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from openarms.seats.tmux import Screen

_FRAME = re.compile(r"^\s*[│┃║] ?|\s*[│┃║]\s*$")
_RULE = re.compile(r"[\s│╭╮╰╯┌┐└┘]*[─━╌═▄▀]{3,}[\s│╭╮╰╯┌┐└┘]*")
_DIM = re.compile(r"\x1b\[(?:[01];)*2[;m]")
_MARK = "[❯›●>]"  # noqa: RUF001
_NUMBERED = re.compile(rf"\s*({_MARK})?\s*([1-9])[.)] +(\S.*)")
_MARKED = re.compile(rf"(\s*{_MARK} )\S")
_YES_NO = re.compile(r"[\[(](y(?:es)?)\s*/\s*(no?)\b[^\])]*[\])][\s?:>]*$", re.IGNORECASE)
_SIDE_BY_SIDE = re.compile(r"(?:(\[yes\])\s+no|yes\s+\[no\])[\s?:>]*$", re.IGNORECASE)
# As many as a phone has room for.
_MAX_CHOICES = 9


@dataclass(frozen=True, slots=True)
class Box:
    """The input box, in which the cursor rests."""

    top: int
    # The first row below it.
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Menu:
    choices: tuple[str, ...]
    # What to type for each. With none, the mark is moved to a choice, and Enter takes it.
    keys: tuple[str, ...] = ()
    marked: int = 0
    side_by_side: bool = False


def box(
    screen: Screen, sign: re.Pattern[str], placeholder: re.Pattern[str] | None, *, ruled: bool
) -> Box | None:
    """`sign` matches the start of its first row. It lies between rules, or its other rows are indented."""
    rows, cursor = screen.rows, screen.pane.cursor_y
    above, below = range(cursor, 0, -1), range(cursor + 1, len(rows))
    if ruled:
        top = next((y for y in above if is_rule(rows[y - 1])), None)
        end = next((y for y in below if is_rule(rows[y])), None)
    else:
        top = next((y for y in above if rows[y][:2].strip()), None)
        gap = next((y for y in below if not rows[y].strip()), len(rows))
        end = next((y for y in below if rows[y][:2].strip()), gap)
    if top is None or end is None or not (opening := sign.match(f"{rows[top]} ")):
        return None
    indent = opening.end()
    if cursor == top and screen.pane.cursor_x < indent:
        return None
    text = "\n".join([rows[top][indent:], *(row.removeprefix(" " * indent) for row in rows[top + 1 : end])])
    hinted = _DIM.search(screen.styled[top]) or (placeholder and placeholder.match(text))
    at_start = (screen.pane.cursor_x, cursor) == (indent, top)
    return Box(top, end, "" if at_start and (hinted or not text.strip()) else text.rstrip("\n") or " ")


def is_rule(row: str) -> bool:
    return row.startswith("───")


def words_of(rows: Sequence[str]) -> list[str]:
    """The rows without their frames and rules."""
    bare = (_FRAME.sub("", _FRAME.sub("", row)).rstrip() for row in rows)
    return [row.strip("╭╮─") for row in bare if row.strip() and not _RULE.fullmatch(row)]


def squeezed(text: str) -> str:
    """The same however the text was wrapped or framed."""
    return re.sub(r"[\s│┃║]", "", text)


def menu(words: Sequence[str]) -> Menu | None:
    """The choices at the end of a dialog. Whatever stands above them may be a model's writing."""
    if words and (asked := _YES_NO.search(words[-1])):
        return Menu(("Yes", "No"), tuple(f"{answer.lower()}\r" for answer in asked.groups()))
    if words and (asked := _SIDE_BY_SIDE.search(words[-1])):
        return Menu(("Yes", "No"), marked=0 if asked[1] else 1, side_by_side=True)
    return _numbered(words) or _unnumbered(words)


def _numbered(words: Sequence[str]) -> Menu | None:
    found: list[re.Match[str]] = []
    for entry in filter(None, map(_NUMBERED.match, words)):
        found = [entry] if entry[2] == "1" else [*found, entry]
    numbers = "".join(entry[2] for entry in found)
    marked = [index for index, entry in enumerate(found) if entry[1]]
    if len(found) < 2 or len(marked) != 1 or numbers != "123456789"[: len(found)]:
        return None
    # A digit is not typed: one menu takes it for the choice, and the next ignores it.
    return Menu(tuple(entry[3] for entry in found), marked=marked[0])


def _unnumbered(words: Sequence[str]) -> Menu | None:
    marks = [(y, mark.end(1)) for y, row in enumerate(words) if (mark := _MARKED.match(row))]
    if not marks:
        return None
    at, indent = marks[-1]

    def is_choice(y: int) -> bool:
        aligned = 0 <= y < len(words) and len(words[y]) - len(words[y].lstrip()) == indent
        return aligned and not re.search(r" · |\b(enter|esc)\b", words[y], re.IGNORECASE)

    first, last = at, at
    while is_choice(first - 1) and not words[first - 1].endswith(("?", ".", ":")):
        first -= 1
    while is_choice(last + 1):
        last += 1
    choices = tuple(row[indent:] for row in words[first : last + 1])
    return Menu(choices, marked=at - first) if 2 <= len(choices) <= _MAX_CHOICES else None
