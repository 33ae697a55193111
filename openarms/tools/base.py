"""What a tool is: a class whose docstring and fields the model reads, and whose `run` is what it does."""

import json
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Protocol, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PrivateAttr

from openarms.core import events
from openarms.core.card import Card
from openarms.core.fleet import Role, SeatSpec
from openarms.core.model import Session
from openarms.core.state import State
from openarms.home import Home
from openarms.plain_text import without_controls
from openarms.runner import Runner
from openarms.runtime.engine import Engine

CARD = "The card's title, or its number from openarms_board."
MAX_TITLE = 120


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def one_line(text: str) -> str:
    return " ".join(without_controls(text).split())


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    """Models give a list of one as the item itself, and now and then a list as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith('["'):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value if isinstance(value, list) else [] if value in ("", "[]") else [value]


Filled = Annotated[str, AfterValidator(_not_blank)]
Line = Annotated[str, AfterValidator(one_line)]
FilledLine = Annotated[Line, AfterValidator(_not_blank)]
ANY_CASE = BeforeValidator(_folded)
ONE_OR_MORE = BeforeValidator(_listed)


class ThreadReader(Protocol):
    async def refresh(self) -> str: ...

    async def read(self, session: Session, limit: int) -> tuple[list[str], str]: ...


@dataclass(frozen=True, slots=True)
class Means:
    """What tools have to work with."""

    engine: Engine
    home: Home
    runner: Runner
    zone: ZoneInfo
    # Names the present content of a card's work.
    look: Callable[[Card], Awaitable[str | None]]
    threads: ThreadReader

    @property
    def state(self) -> State:
        return self.engine.state


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: ClassVar[str]
    roles: ClassVar[tuple[Role, ...]]

    # The same for a call that is repeated.
    _key: str = PrivateAttr("")

    @classmethod
    def called(cls, arguments: object, key: str) -> Self:
        request = cls.model_validate(arguments)
        request._key = key
        return request

    @abstractmethod
    async def run(self, means: Means, caller: SeatSpec) -> events.Input | str:
        """The event that this call amounts to or, from a tool that only reads, its answer."""

    async def afterword(self, means: Means) -> str:
        """Added to the reply to an event that was granted."""
        return ""

    @classmethod
    def describe(cls) -> dict[str, Any]:
        # Some model APIs take only plain schemas: no references, unions or titles.
        schema = cls.model_json_schema()
        properties = {}
        for name, field in schema["properties"].items():
            shared = schema.get("$defs", {}).get(field.get("$ref", "").rpartition("/")[2], {})
            properties[name] = {
                k: v for k, v in (shared | field).items() if k not in ("$ref", "title", "default")
            }
        return {
            "name": cls.name,
            "description": one_line(schema["description"]),
            "inputSchema": {
                "type": "object",
                "properties": properties,
                "required": schema.get("required", []),
            },
        }
