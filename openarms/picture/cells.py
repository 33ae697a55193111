"""The lines of `tmux capture-pane -p -e` as cells. Attributes last until changed, even across lines."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import wcwidth
from rich.ansi import AnsiDecoder
from rich.style import Style
from rich.terminal_theme import TerminalTheme

Colour = tuple[int, int, int]

GROUND: Colour = (16, 18, 22)
INK: Colour = (226, 229, 234)

_THEME = TerminalTheme(
    GROUND,
    INK,
    [(40, 44, 52), (240, 96, 104), (110, 204, 120), (230, 192, 96),
     (88, 150, 245), (200, 124, 224), (80, 196, 208), (200, 204, 212)],
    [(124, 132, 146), (255, 132, 136), (148, 232, 152), (252, 220, 128),
     (132, 184, 255), (226, 160, 248), (128, 226, 236), (255, 255, 255)],
)  # fmt: skip
# tmux reports the lines that a curses program draws as letters, between shift-out and shift-in.
_SHIFT_OUT, _SHIFT_IN = "\x0e", "\x0f"
_LINE_DRAWING = dict(zip("+,-.0`afghijklmnopqrstuvwxyz{|}~", "→←↑↓█◆▒°±░␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·", strict=True))
_TAB_STOP = 8


@dataclass(frozen=True, slots=True)
class Look:
    ink: Colour = INK
    ground: Colour = GROUND
    bold: bool = False
    underlined: bool = False
    struck: bool = False


class Cell(NamedTuple):
    column: int
    width: int
    character: str
    look: Look


def read_cells(rows: Sequence[str], columns: int) -> list[list[Cell]]:
    """For each row, the cells within `columns` that show something."""
    pen = _Pen()
    return [[cell for cell in pen.write(row) if cell.column + cell.width <= columns] for row in rows]


class _Pen:
    def __init__(self) -> None:
        self._decoder = AnsiDecoder()
        self._draws_lines = False

    def write(self, row: str) -> Iterator[Cell]:
        column = 0
        for text, is_escape in wcwidth.iter_sequences(row):
            if is_escape:
                self._obey(text)
                continue
            look = _look(self._decoder.style)
            spaces_show = look.ground != GROUND or look.underlined or look.struck
            for cluster in wcwidth.iter_graphemes(text):
                if cluster in (_SHIFT_OUT, _SHIFT_IN):
                    self._draws_lines = cluster == _SHIFT_OUT
                elif cluster == "\t":
                    column += _TAB_STOP - column % _TAB_STOP
                else:
                    character, width = _measure(cluster)
                    if self._draws_lines:
                        character = _LINE_DRAWING.get(character, character)
                    if width and (spaces_show or character != " "):
                        yield Cell(column, width, character, look)
                    column += width

    def _obey(self, escape: str) -> None:
        # rich would read an underline's colour (58) as further attributes, and knows no curly one (4:3).
        if escape.startswith("\x1b[") and escape.endswith("m") and not escape.startswith("\x1b[58"):
            self._decoder.decode_line(escape.replace("[4:", "[4;4:").replace(";4:", ";4;4:"))


@lru_cache(maxsize=4096)
def _measure(cluster: str) -> tuple[str, int]:
    """The one character that stands for a cluster, and the cells that it takes."""
    character = unicodedata.normalize("NFC", cluster)[0]
    # Whether the emoji selector widens a symbol depends on tmux's version. Narrow never cuts a row short.
    width = wcwidth.wcswidth(cluster.replace("\ufe0f", ""))
    return " " if character.isspace() or character == "\u2800" else character, max(0, min(width, 2))


@lru_cache(maxsize=1024)
def _look(style: Style) -> Look:
    ink: Colour = style.color.get_truecolor(_THEME) if style.color else INK
    ground: Colour = style.bgcolor.get_truecolor(_THEME, foreground=False) if style.bgcolor else GROUND
    if style.reverse:
        ink, ground = ground, ink
    if style.dim:
        red, green, blue = ((3 * front + 2 * back) // 5 for front, back in zip(ink, ground, strict=True))
        ink = red, green, blue
    if style.conceal:
        ink = ground
    return Look(ink, ground, bool(style.bold), bool(style.underline), bool(style.strike))
