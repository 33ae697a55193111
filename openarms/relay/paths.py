"""The places that a seat and the daemon must agree on."""

import os

SEAT_KEY = "OPENARMS_SEAT_KEY"
CONVERSATION = "OPENARMS_CONVERSATION"
# Set when the agent has to ask a person for permission, to the time for which it has to wait.
APPROVAL_SECONDS = "OPENARMS_APPROVAL_SECONDS"

# The longest Unix socket path is 107 bytes on Linux and 103 on macOS.
_LONGEST_ADDRESS = 103
_opened_folders: dict[str, int] = {}


def home() -> str:
    """An installed copy of this folder is told which home installed it."""
    named = os.environ.get("OPENARMS_HOME") or _text_of(os.path.join(os.path.dirname(__file__), "home"))
    return os.path.expanduser(named or "~/.openarms")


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


def terminal_file(home: str, leader: int, terminal: str) -> str:
    """Where the key is for a program that has no environment. Process ids and terminals are both reused."""
    return os.path.join(panes(home), f"{leader}{terminal.replace('/', '-')}")


def seat_key() -> str:
    """A launched seat has its key in the environment. An adopted one finds it under its pane's name."""
    return os.environ.get(SEAT_KEY) or _text_of(pane_file()) or _key_of_terminal()


def _key_of_terminal() -> str:
    try:
        return _text_of(terminal_file(home(), os.getsid(0), os.ttyname(0)))
    except OSError:
        return ""


def _text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
