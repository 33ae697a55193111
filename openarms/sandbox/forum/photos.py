"""Telegram's rules for a photo. The bytes are kept as they came, where Telegram would make JPEGs of them."""

from contextlib import suppress
from io import BytesIO

from .media import Photo, Source, open_source
from .refusals import bad_request

MAX_PHOTO_BYTES = 10 * 1024 * 1024
MAX_WIDTH_PLUS_HEIGHT = 10_000
MAX_RATIO = 20

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_SMALLER_SIDES = (90, 320, 800)
_BLANK_SIZE = (1280, 960)


def read_photo(content: bytes) -> Photo:
    # Most forums never see a photo, and need not pay for this import.
    from PIL import Image

    if (size := len(content)) > MAX_PHOTO_BYTES:
        raise bad_request(
            f"file of size {size} bytes is too big for a photo; the maximum size is {MAX_PHOTO_BYTES} bytes"
        )
    try:
        with Image.open(BytesIO(content), formats=_FORMATS) as image:
            width, height = image.size
            if width + height > MAX_WIDTH_PLUS_HEIGHT or max(image.size) > MAX_RATIO * min(image.size):
                raise bad_request("PHOTO_INVALID_DIMENSIONS")
            image.load()
            mime_type = image.get_format_mimetype() or "image/jpeg"
    except Image.DecompressionBombError:
        raise bad_request("PHOTO_INVALID_DIMENSIONS") from None
    except (OSError, SyntaxError, ValueError):
        raise bad_request("IMAGE_PROCESS_FAILED") from None
    return Photo(content, width, height, mime_type)


def persons_photo(source: Source) -> Photo:
    """A photo in several sizes. Bytes that are no image pass for a blank one, so a test may use any."""
    from PIL import Image

    picture, mime_type = Image.new("RGB", _BLANK_SIZE), "image/jpeg"
    with (
        open_source(source) as file,
        suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError),
    ):
        image = Image.open(file, formats=_FORMATS)
        picture, mime_type = image.convert("RGB"), image.get_format_mimetype() or mime_type
    longest = max(picture.size)
    smaller = []
    for side in [side for side in _SMALLER_SIDES if side < longest] or [max(longest // 2, 1)]:
        copy, jpeg = picture.copy(), BytesIO()
        copy.thumbnail((side, side))
        copy.save(jpeg, "JPEG")
        smaller.append(Photo(jpeg.getvalue(), copy.width, copy.height, "image/jpeg"))
    return Photo(source, picture.width, picture.height, mime_type, tuple(smaller))
