"""Real agent CLIs. `scripts/test --agents` installs them and runs this folder with no way to the network."""

import fcntl
import os
import socket
import struct
from pathlib import Path

import pytest

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@pytest.fixture(scope="session")
def hermes_program():
    if not (program := os.environ.get("OPENARMS_TEST_HERMES")):
        pytest.skip("needs the pinned Hermes: run scripts/test --agents")
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "an agent CLI is run only in a network namespace of its own"
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return program
