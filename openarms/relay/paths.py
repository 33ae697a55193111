"""The places that a seat and the daemon must agree on."""

import os

SEAT_KEY = "OPENARMS_SEAT_KEY"
CONVERSATION = "OPENARMS_CONVERSATION"

# The longest Unix socket path is 107 bytes on Linux and 103 on macOS.
_LONGEST_ADDRESS = 103
_opened_folders: dict[str, int] = {}


def home() -> str:
    return os.path.expanduser(os.environ.get("OPENARMS_HOME") or "~/.openarms")


def spool(home: str) -> str:
    return os.path.join(home, "state", "spool")


def socket(home: str) -> str:
    return os.path.join(home, "state", "daemon.sock")


def address(socket: str) -> str:
    """A name for this socket that is short enough to bind or connect to, where Linux offers one."""
    if len(os.fsencode(socket)) <= _LONGEST_ADDRESS or not os.path.isdir("/proc/self/fd"):
        return socket
    folder, name = os.path.split(socket)
    if folder not in _opened_folders:
        _opened_folders[folder] = os.open(folder, os.O_RDONLY)
    return f"/proc/self/fd/{_opened_folders[folder]}/{name}"


def panes(home: str) -> str:
    return os.path.join(home, "state", "panes")


def conversation(home: str, id: str) -> str:
    """Where a bridge notes the CLI's own name for this conversation."""
    return os.path.join(home, "state", "conversations", id)


def pane_file() -> str:
    """Where the key of this pane is, if it is adopted."""
    # TMUX is the server's socket, its process id and a session.
    server = os.environ.get("TMUX", "").rpartition(",")[0].rpartition(",")[2]
    return os.path.join(panes(home()), f"{server}{os.environ.get('TMUX_PANE', '')}")


def agent_file(pane_file: str) -> str:
    """Names the process group that last said it was ready in that pane."""
    return f"{pane_file}.agent"


def seat_key() -> str:
    """A launched seat has its key in the environment. An adopted one finds it under its pane's name."""
    if key := os.environ.get(SEAT_KEY):
        return key
    try:
        with open(pane_file()) as file:
            return file.read()
    except OSError:
        return ""
