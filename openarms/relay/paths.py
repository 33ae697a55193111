"""The places that a seat and the daemon must agree on."""

import os

SEAT_KEY = "OPENARMS_SEAT_KEY"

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
