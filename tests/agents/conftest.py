"""Real agent CLIs. `scripts/agents` installs them, and runs a command with no way to the network."""

import fcntl
import os
import socket
import struct
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.agents.clis")

from tests.agents.clis import CLIS  # noqa: E402
from tests.agents.hermes import configure  # noqa: E402
from tests.agents.model import serve_model  # noqa: E402

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@pytest.fixture(scope="session")
def loopback_only():
    if not os.environ.get("OPENARMS_TEST_HERMES"):
        pytest.skip("needs the pinned agent CLIs: run scripts/test --agents")
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "an agent CLI is run only in a network namespace of its own"
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


@pytest.fixture(scope="session")
def hermes_program(loopback_only):
    return os.environ["OPENARMS_TEST_HERMES"]


@pytest.fixture(params=CLIS)
async def cli(request, rig, loopback_only):
    """Each CLI in turn, set up as its user would have it, with a model that does as its turn says."""
    async with serve_model() as model:
        yield CLIS[request.param](rig, model)
        await _print_panes(rig)


@pytest.fixture
def pm(rig):
    return rig.add("pm")


async def _print_panes(rig):
    for pane in (await rig.tmux("list-panes", "-a", "-F", "#{pane_id}")).split():
        print(await rig.tmux("capture-pane", "-p", "-S", "-200", "-t", pane))


@pytest.fixture
async def model(rig, hermes_program):
    """Hermes is in the PM's seat, with this model behind it."""
    async with serve_model() as model:
        configure(rig, model)
        rig.config["seats"]["pm"] = {"role": "pm", "provider": "hermes", "command": [hermes_program]}
        yield model
        await _print_panes(rig)
