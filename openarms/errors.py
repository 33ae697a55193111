"""Errors that are meant for a person."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class Problem(Exception):
    """Something a person can put right. Its text names the cause and is shown with no traceback."""


def plain_errors(error: "ValidationError") -> list[str]:
    """A line for each fault, naming the key. The value is left out, since it may be a secret."""
    lines = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        message = (
            "it is missing" if "missing" in fault["type"] else fault["msg"].removeprefix("Value error, ")
        )
        lines.append(f"{key}: {message}" if key else message)
    return lines
