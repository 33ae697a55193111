"""A character's shape, from the first bundled font that has it. No shape leaves its cells."""

from functools import lru_cache
from importlib.resources import files
from io import BytesIO

from PIL import Image, ImageChops, ImageDraw, ImageFont

_REGULAR, _BOLD = "DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"
_KOREAN, _SYMBOLS = "NanumGothicCoding.ttf", "Symbola_hint.ttf"
_IN_NO_FONT = "\U0010ffff"
# In cell widths. A cell is twice as high as it is wide.
_FONT_SIZES = {_REGULAR: 5 / 3, _BOLD: 5 / 3, _KOREAN: 11 / 6, _SYMBOLS: 11 / 6}
_BASELINE = 19 / 12


@lru_cache(maxsize=4096)
def glyph(character: str, cells: int, bold: bool, cell_width: int) -> Image.Image:
    """A mask of exactly `cells` cells. What no font has comes out as an empty box."""
    size = cells * cell_width, 2 * cell_width
    if "\u2580" <= character <= "\u259f" and character not in "░▒▓":
        return _block(character, size)
    is_line = "\u2500" <= character <= "\u2593"
    names = [_BOLD] if bold and not is_line else []
    # Nanum's symbols are drawn for two cells, and DejaVu's for one.
    names += [_REGULAR, _SYMBOLS, _KOREAN] if cells == 1 else [_KOREAN, _SYMBOLS, _REGULAR]
    for name in names:
        if (sheet := _draw(character, name, cells, cell_width)) != _missing(name, cells, cell_width):
            break
    else:
        name, sheet = _REGULAR, _missing(_REGULAR, cells, cell_width)
    if name == _KOREAN:
        # Nanum is thinner than DejaVu, and would fade once Telegram has made a JPEG of it.
        sheet = ImageChops.screen(sheet, sheet)
        if bold:
            sheet = ImageChops.lighter(sheet, ImageChops.offset(sheet, 1, 0))
    if name in (_REGULAR, _BOLD):
        # These fit already, but for lines, which overshoot so that they meet their neighbours.
        return sheet.crop((size[0], 0, 2 * size[0], size[1]))
    return _fitted(sheet, size)


def _draw(character: str, name: str, cells: int, cell_width: int) -> Image.Image:
    """The character in the middle of a sheet that is three times as wide as its cells."""
    sheet = Image.new("L", (3 * cells * cell_width, 2 * cell_width))
    font = _font(name, round(cell_width * _FONT_SIZES[name]))
    left = round((sheet.width - font.getlength(character)) / 2)
    ImageDraw.Draw(sheet).text((left, round(cell_width * _BASELINE)), character, 255, font, anchor="ls")
    return sheet


@lru_cache(maxsize=64)
def _missing(name: str, cells: int, cell_width: int) -> Image.Image:
    """Pillow cannot say whether a font has a character, but it draws all that are missing alike."""
    return _draw(_IN_NO_FONT, name, cells, cell_width)


def _fitted(sheet: Image.Image, size: tuple[int, int]) -> Image.Image:
    width, height = size
    left, top, right, bottom = sheet.getbbox() or (width, 0, 2 * width, height)
    if width <= left and right <= 2 * width:
        return sheet.crop((width, 0, 2 * width, height))
    shape = sheet.crop((left, top, right, bottom))
    shape.thumbnail(size, Image.Resampling.LANCZOS)
    mask = Image.new("L", size)
    mask.paste(shape, ((width - shape.width) // 2, (top + bottom - shape.height) // 2))
    return mask


def _block(character: str, size: tuple[int, int]) -> Image.Image:
    """Logos and progress bars are made of blocks, which must fill their cells or show seams."""
    font = _font(_REGULAR, 160)
    left, top, right, bottom = font.getbbox("█")
    sheet = Image.new("L", (int(right), int(bottom)))
    ImageDraw.Draw(sheet).text((0, 0), character, 255, font)
    return sheet.resize(
        size, Image.Resampling.NEAREST, (max(0, left) + 1, max(0, top) + 1, right - 1, bottom - 1)
    )


@lru_cache(maxsize=12)
def _font(name: str, pixels: int) -> ImageFont.FreeTypeFont:
    content = files(__package__).joinpath("fonts").joinpath(name).read_bytes()
    # The other layout engine is there only on some machines, and would make pictures differ.
    return ImageFont.truetype(BytesIO(content), pixels, layout_engine=ImageFont.Layout.BASIC)
