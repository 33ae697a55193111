"""Installing, removing and judging a bridge. Each CLI says only what it needs, and where."""

import os
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import ClassVar

from openarms.home import Home, user_home
from openarms.runner import Runner
from openarms.seats.bridging.documents import Document
from openarms.seats.bridging.draft import Draft
from openarms.seats.providers.hooked import SERVER


class State(StrEnum):
    ABSENT = auto()
    INSTALLED = auto()
    OUTDATED = auto()
    OTHER_HOME = auto()


@dataclass(frozen=True, slots=True)
class Change:
    files: list[Path]
    backups: list[Path]


class Bridge(ABC):
    name: ClassVar[str]
    # How to start the CLI so that it can be adopted.
    command: ClassVar[str]

    def __init__(self, runner: Runner, home: Home, environment: Mapping[str, str]) -> None:
        self.runner = runner
        self.home = home
        self.environment = environment

    @property
    @abstractmethod
    def place(self) -> Path:
        """The CLI's folder of configuration."""

    @property
    def own_folder(self) -> Path | None:
        """Its files are not the user's, so they are replaced as they are."""
        return None

    @abstractmethod
    def add(self, draft: Draft, approval_seconds: int) -> None: ...

    @abstractmethod
    def remove(self, draft: Draft) -> None: ...

    @abstractmethod
    def homes(self, draft: Draft) -> list[Path | None]:
        """For each part that an agent cannot do without, the home that it leads to. None if it is missing."""

    def install(self, approval_seconds: int) -> Change:
        draft = self._draft()
        self.add(draft, approval_seconds)
        return Change(draft.changed, draft.commit(back_up=True))

    def uninstall(self) -> Change:
        draft = self._draft()
        self.remove(draft)
        return Change(draft.changed, draft.commit(back_up=False))

    def is_connected(self) -> bool:
        return all(map(self._is_this_home, self.homes(self._draft())))

    def status(self, approval_seconds: int) -> tuple[State, Path | None]:
        """Its state, and the home that it leads to."""
        draft = self._draft()
        if not (homes := [home for home in self.homes(draft) if home]):
            return State.ABSENT, None
        if other := next((home for home in homes if not self._is_this_home(home)), None):
            return State.OTHER_HOME, other
        self.add(draft, approval_seconds)
        whole = not draft.changed and draft.exists(self.server_command)
        return State.INSTALLED if whole else State.OUTDATED, homes[0]

    @property
    def server_command(self) -> str:
        return str(self.home.bin / "openarms-mcp")

    def folder_named(self, variable: str, default: str = "") -> Path:
        """The folder in this variable, or else this one in the user's home."""
        user = user_home(self.environment)
        return Path(os.path.expanduser(self.environment.get(variable) or Path(user, default))).absolute()

    def _draft(self) -> Draft:
        return Draft(self.runner, self.own_folder)

    def _is_this_home(self, home: Path | None) -> bool:
        return home is not None and os.path.realpath(home) == os.path.realpath(self.home.root)


def home_of_server(document: Document, table: str = "mcpServers") -> Path | None:
    return _home_of(str(document.get(dict, table, SERVER).get("command")))


def home_of_hook(hook: Mapping[str, object]) -> Path | None:
    with suppress(ValueError):
        return _home_of(shlex.split(str(hook["command"]))[0])
    return None


def _home_of(program: str) -> Path | None:
    home = Path(program).parent.parent.parent
    return home if Path(program).parent == Home(home).bin else None


def set_allowed(settings: Document, rule: str, *, allowed: bool) -> None:
    rules = settings.get(list, "permissions", "allow")
    if (rule in rules) != allowed:
        settings.put([*rules, rule] if allowed else [r for r in rules if r != rule], "permissions", "allow")
