"""What the reducer knows of the configuration. It is fixed while the daemon runs and is never stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    PM = "pm"
    WORKER = "worker"


class Rank(StrEnum):
    OWNER = "owner"
    # A member whose requests need no tap.
    TRUSTED = "trusted"
    MEMBER = "member"
    VIEWER = "viewer"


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
class Project:
    folder: str
    checks: tuple[Check, ...] = ()
    # The top of the git repository that holds the folder. A plain folder has none.
    repository: str | None = None
    base: str | None = None
    setup: str = ""
    check_wrapper: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    auto_merge: bool = False
    after_merge: str = ""
    # Commands that its seats may run unasked.
    allow: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SeatSpec:
    name: str
    role: Role
    # Its project's folder, or its own.
    folder: str
    project: str | None = None
    # Differs whenever the agent has to be launched again for the configuration to take effect.
    fingerprint: str = ""
    # The git worktree in which it works. Without one, it works in `folder` itself.
    copy: str | None = None
    # Somebody else started its agent, so OpenArms neither ends nor restarts it.
    adopted: bool = False
    interruptible: bool = False
    # Equal for seats that run the same agent, and so are likely to share a usage limit.
    agent: str = ""
    provider: str = ""
    edits_freely: bool = False
    # Its interrupt key also closes a dialog, without agreeing to it.
    dismisses_dialogs: bool = False
    # Refusing at its permission dialog ends its turn.
    denial_ends_turn: bool = False


@dataclass(frozen=True, slots=True)
class Times:
    """Seconds. The meaning of each is in docs/configuration.md."""

    turn: float | None = None
    stall: float = 10 * 60
    check: float = 15 * 60
    approval: float = 8 * 3600
    draft: float = 60
    join: float = 1
    confirm: float = 3
    unconfirmed: float = 120
    wait_notice: float = 30
    wind_down: float = 10
    restart: float = 1
    limit: float = 30 * 60
    old_message: float = 6 * 3600
    archive: float = 7 * 86400


@dataclass(frozen=True, slots=True)
class Fleet:
    seats: Mapping[str, SeatSpec]
    projects: Mapping[str, Project]
    general: Place
    times: Times = Times()
    max_rounds: int = 3
    hand_over_on_limit: bool = False
    timezone: str = "UTC"
    # When the daily digest is sent, as a cron expression.
    digest: str = ""

    @property
    def pm(self) -> SeatSpec:
        return next(seat for seat in self.seats.values() if seat.role is Role.PM)

    def project(self, name: str | None, folder: str) -> Project:
        if name is None:
            return Project(folder)
        # Work must not turn into unchecked work because its project has left the configuration.
        gone = Check("configuration", f"echo 'config.toml has no project {name} any more.'; false")
        return self.projects.get(name) or Project(folder, (gone,))

    def seat_named(self, name: str) -> SeatSpec | None:
        wanted = name.strip().casefold()
        return self.seats.get(name) or next(
            (s for s in self.seats.values() if s.name.casefold() == wanted), None
        )

    @property
    def workers(self) -> list[SeatSpec]:
        return [seat for seat in self.seats.values() if seat.role is Role.WORKER]


def overlap(folder: str, other: str) -> bool:
    """Whether an edit in one of these can be an edit in the other."""
    outer, inner = sorted(path.rstrip("/") + "/" for path in (folder, other))
    return inner.startswith(outer)
