"""Telegram's rules for a photo. The bytes are kept as they came, where Telegram would make JPEGs of them."""

from io import BytesIO

from .model import Photo
from .refusals import bad_request

MAX_PHOTO_BYTES = 10 * 1024 * 1024
MAX_WIDTH_PLUS_HEIGHT = 10_000
MAX_RATIO = 20

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")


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
