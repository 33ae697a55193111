"""The commands on a seat's PATH. They ignore the seat's own Python settings, and know their home."""

import shlex
import sys
from pathlib import Path

import openarms
from openarms.home import Home
from openarms.runner import Runner

_IMPORT_ROOT = str(Path(openarms.__file__).parents[1])
_RELAYS = {"openarms-hook": "hook", "openarms-mcp": "mcp", "openarms-lens-identify": "lens"}


def relay(module: str) -> list[str]:
    find_package = f"import sys; sys.path.append({_IMPORT_ROOT!r})"
    return [sys.executable, "-ISc", f"{find_package}; from openarms.relay.{module} import main; main()"]


def install(runner: Runner, home: Home) -> None:
    commands = {name: relay(module) for name, module in _RELAYS.items()}
    # A bridge serves all of a user's homes, so a seat that names its own keeps it.
    opening = f'#!/bin/sh\n[ -n "$OPENARMS_HOME" ] || export OPENARMS_HOME={shlex.quote(str(home.root))}\n'
    for name, command in (commands | {"openarms": [sys.executable, "-I", "-m", "openarms"]}).items():
        runner.write(home.bin / name, f'{opening}exec {shlex.join(command)} "$@"\n', mode=0o700)
