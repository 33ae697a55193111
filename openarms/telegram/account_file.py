"""The stored login: one file, replaced whole, that nobody else can read at any instant.

Telethon's own session file is not used: it is made world-readable, and it locks out a second process.
"""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from openarms.home import Home


@dataclass(frozen=True, slots=True)
class Login:
    api_id: int = field(repr=False)
    api_hash: str = field(repr=False)
    session: str = field(repr=False)
    user_id: int
    name: str


def path(home: Home) -> Path:
    return home.credentials / "telegram-account.json"


def load(home: Home) -> Login | None:
    """A file that is damaged counts as no login, since the cure is the same."""
    try:
        login = Login(**json.loads(path(home).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    numbers = all(isinstance(number, int) and number > 0 for number in (login.api_id, login.user_id))
    texts = all(isinstance(text, str) and text for text in (login.api_hash, login.session))
    return login if numbers and texts else None


def save(home: Home, login: Login) -> None:
    home.create()
    descriptor, draft = tempfile.mkstemp(dir=home.credentials, prefix=".telegram-account-")
    try:
        with os.fdopen(descriptor, "w") as file:
            json.dump(asdict(login), file)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path(home))
    finally:
        Path(draft).unlink(missing_ok=True)
