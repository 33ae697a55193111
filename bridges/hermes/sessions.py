"""Ties an OpenArms conversation to the Hermes session that a later launch has to resume."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from .relay import paths


def remember(session: str | None) -> None:
    """Compression may give the session a new id in any turn."""
    if session and (conversation := os.environ.get(paths.CONVERSATION)):
        file = Path(paths.conversation(paths.home(), conversation))
        file.parent.mkdir(exist_ok=True)
        file.with_suffix(".part").write_text(session)
        file.with_suffix(".part").replace(file)


def start_afresh_if_gone() -> None:
    """Told to resume a session that it does not have, Hermes shows its prompt and then drops every turn."""
    *command, last = sys.orig_argv
    option, _, session = last.partition("=")
    if option == "--resume" and not _exists(session):
        os.execv(sys.executable, command)


def _exists(session: str) -> bool:
    database = Path(__file__).parents[2] / "state.db"
    if not database.exists():
        return False
    try:
        with closing(sqlite3.connect(database)) as connection:
            return bool(connection.execute("SELECT 1 FROM sessions WHERE id = ?", (session,)).fetchone())
    except sqlite3.Error:
        return True  # A conversation is not given up on a doubt.
