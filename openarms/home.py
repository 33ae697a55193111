"""Where things are under OPENARMS_HOME, and the lock that gives a home one daemon."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from openarms.errors import Problem
from openarms.relay import paths

_PACKAGE = Path(__file__).parent
# A wheel carries bridges/ inside the package. In a checkout it lies beside it.
BRIDGES = _PACKAGE / "bridges" if (_PACKAGE / "bridges").is_dir() else _PACKAGE.parent / "bridges"


def user_home(environment: Mapping[str, str]) -> Path:
    """Where an agent CLI with this environment keeps its configuration."""
    return Path(environment.get("HOME") or Path.home())


class Home:
    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or paths.home()).absolute()
        self.config = self.root / "config.toml"
        self.credentials = self.root / "credentials"
        self.telegram_env = self.credentials / "telegram.env"
        self.seat_secret = self.credentials / "seat-secret"
        self.state = self.root / "state"
        self.database = self.state / "openarms.db"
        self.spool = Path(paths.spool(str(self.root)))
        self.socket = Path(paths.socket(str(self.root)))
        self.bin = self.state / "bin"
        self.seats = self.state / "seats"
        self.panes = Path(paths.panes(str(self.root)))
        self.attachments = self.state / "attachments"
        self.outgoing = self.state / "outgoing"
        self.histories = self.state / "histories"
        self.surveys = self.state / "surveys"
        self.worktrees = self.root / "worktrees"
        self.log = self.root / "logs" / "openarms.log"

    def media(self, seat: str) -> Path:
        return self.seats / seat / "media"

    def readable(self, seat_folder: Path) -> tuple[Path, Path]:
        """Where a seat is told to read: its turns that go by file, and attachments."""
        return seat_folder / "turns", self.attachments

    def create(self) -> None:
        folders = (
            self.credentials,
            self.state,
            self.spool,
            self.panes,
            self.root / "skills",
            self.log.parent,
        )
        for folder in (self.root, *folders):
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o700)
        for credential in self.credentials.glob("*.env"):
            credential.chmod(0o600)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The kernel drops the lock when the process ends, however it ends."""
        with (self.state / "daemon.lock").open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.seek(0)
                raise Problem(
                    f"OpenArms is already running on {self.root} (process {file.read() or 'starting'}). "
                    "Two daemons would type every message twice. Stop that one, or set another OPENARMS_HOME."
                ) from None
            file.truncate(0)
            file.write(str(os.getpid()))
            file.flush()
            yield
