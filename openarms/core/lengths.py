"""How long a Telegram message may be, in UTF-16 units: the strictest way in which Telegram might count."""

MAX_TEXT = 4096


def units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2
