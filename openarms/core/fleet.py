"""What the reducer knows of the configuration. It is fixed while the daemon runs and is never stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    PM = "pm"
    WORKER = "worker"


@dataclass(frozen=True, slots=True)
class Place:
    """A topic of a Telegram chat. General has no thread."""

    chat: int
    thread: int | None = None

    @property
    def session_id(self) -> str:
        return f"topic:{self.chat}:{self.thread or 'general'}"


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    command: str


@dataclass(frozen=True, slots=True)
class SeatSpec:
    name: str
    role: Role
    folder: str
    project: str | None = None
    # Differs whenever the agent has to be launched again for the configuration to take effect.
    fingerprint: str = ""


@dataclass(frozen=True, slots=True)
class Times:
    """Seconds. The meaning of each is in docs/configuration.md."""

    turn: float | None = None
    check: float = 15 * 60
    confirm: float = 3
    unconfirmed: float = 120
    wait_notice: float = 30
    wind_down: float = 10
    restart: float = 1
    old_message: float = 6 * 3600
    archive: float = 7 * 86400


@dataclass(frozen=True, slots=True)
class Fleet:
    seats: Mapping[str, SeatSpec]
    # By project name.
    checks: Mapping[str, tuple[Check, ...]]
    general: Place
    times: Times = Times()

    @property
    def pm(self) -> SeatSpec:
        return next(seat for seat in self.seats.values() if seat.role is Role.PM)

    def checks_of(self, project: str | None) -> tuple[Check, ...]:
        if project is None:
            return ()
        # Work must not turn into unchecked work because its project has left the configuration.
        gone = Check("configuration", f"echo 'config.toml has no project {project} any more.'; false")
        return self.checks.get(project, (gone,))

    @property
    def workers(self) -> list[SeatSpec]:
        return [seat for seat in self.seats.values() if seat.role is Role.WORKER]


def overlap(folder: str, other: str) -> bool:
    """Whether an edit in one of these can be an edit in the other."""
    outer, inner = sorted(path.rstrip("/") + "/" for path in (folder, other))
    return inner.startswith(outer)
