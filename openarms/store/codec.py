"""Records, events and actions as JSON, and back."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(value: object) -> str:
    kind: Any = type(value)
    return _adapter(kind).dump_json(value).decode()


def decode(kind: type[T], data: str) -> T:
    key: Any = kind
    value: T = _adapter(key).validate_json(data)
    return value
