"""Text from a person or an agent, made safe for a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def without_controls(text: str) -> str:
    """Tabs and line breaks stay. Every kind of line break becomes one line feed."""
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
