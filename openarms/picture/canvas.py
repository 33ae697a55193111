"""Painting cells into a PNG that is always within Telegram's limits for a photo.

Those are 10 MiB, 10,000 pixels of width plus height, and sides in a ratio of at most 20.
"""

from collections.abc import Sequence
from io import BytesIO

from PIL import Image

from .cells import GROUND, Cell, read_cells
from .glyphs import glyph

# At the smallest cell this is 7.3 million pixels, so that a byte for each is under the limit.
MAX_COLUMNS, MAX_ROWS = 500, 200

_MAX_BYTES = 10 * 1024 * 1024
# Telegram shrinks a photo to this, so more pixels would only cost time.
_LONGEST_SIDE = 2560
_SMALLEST_CELL, _LARGEST_CELL = 6, 12
_MARGIN = 12
# A phone would blow up a tiny picture, and crop a thin one in the chat.
_MIN_WIDTH, _MAX_RATIO = 480, 8


def render(rows: Sequence[str], columns: int) -> bytes:
    """A PNG of these lines of `tmux capture-pane -p -e`, less the empty rows below and columns at the right.

    Of a screen over 500 by 200, it shows the bottom left.
    """
    screen = read_cells(rows, min(columns, MAX_COLUMNS))
    while screen and not screen[-1]:
        screen.pop()
    picture = _paint(screen[-MAX_ROWS:])
    png = _encode(picture)
    if len(png) > _MAX_BYTES:
        png = _encode(picture.quantize(method=Image.Quantize.FASTOCTREE))
    return png


def _paint(screen: list[list[Cell]]) -> Image.Image:
    columns = max((row[-1].column + row[-1].width for row in screen if row), default=1)
    fitting = (_LONGEST_SIDE - 2 * _MARGIN) // max(columns, 2 * len(screen))
    cell_width = max(_SMALLEST_CELL, min(fitting, _LARGEST_CELL))
    cell_height = 2 * cell_width
    width = max(columns * cell_width + 2 * _MARGIN, _MIN_WIDTH)
    height = len(screen) * cell_height + 2 * _MARGIN
    picture = Image.new("RGB", (max(width, height // _MAX_RATIO), max(height, width // _MAX_RATIO)), GROUND)
    for number, row in enumerate(screen):
        top = _MARGIN + number * cell_height
        bottom = top + cell_height
        for column, cells, character, look in row:
            left = _MARGIN + column * cell_width
            right = left + cells * cell_width
            if look.ground != GROUND:
                picture.paste(look.ground, (left, top, right, bottom))
            if character != " ":
                mask = glyph(character, cells, look.bold, cell_width)
                picture.paste(look.ink, (left, top, right, bottom), mask)
            if look.underlined:
                picture.paste(look.ink, (left, bottom - 2, right, bottom - 1))
            if look.struck:
                picture.paste(look.ink, (left, top + cell_width, right, top + cell_width + 1))
    return picture


def _encode(picture: Image.Image) -> bytes:
    png = BytesIO()
    picture.save(png, "PNG", compress_level=3)
    return png.getvalue()
