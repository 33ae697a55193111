"""Real agent CLIs. `scripts/test --agents` installs them and runs this folder with no way to the network."""

import fcntl
import os
import socket
import struct
from pathlib import Path

import pytest

from tests.agents.hermes import configure
from tests.agents.model import serve_model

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


@pytest.fixture
async def model(rig, hermes_program):
    """Hermes is in the PM's seat, with this model behind it."""
    async with serve_model() as model:
        configure(rig, model)
        rig.config["seats"]["pm"] = {"role": "pm", "provider": "hermes", "command": [hermes_program]}
        yield model
        for pane in (await rig.tmux("list-panes", "-a", "-F", "#{pane_id}")).split():
            print(await rig.tmux("capture-pane", "-p", "-S", "-200", "-t", pane))
