"""Puts the OpenArms plugin where agy loads it. It has no option for hooks or servers of one launch."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

from openarms.home import BRIDGES, Home, user_home
from openarms.runner import Runner
from openarms.seats.providers.hooked import APPROVAL_MARGIN_SECONDS, SERVER

_SOURCE = BRIDGES / "antigravity"


def folder(environment: Mapping[str, str]) -> Path:
    return Path(user_home(environment), ".gemini/config/plugins", SERVER)


def files(home: Home, approval_seconds: int) -> dict[str, str]:
    """The plugin, with its commands spelt out: an agy that a person starts has none of them on its PATH."""
    sources = (file for file in _SOURCE.rglob("*") if file.suffix in (".json", ".md"))
    texts = {str(file.relative_to(_SOURCE)): file.read_text(encoding="utf-8") for file in sources}
    hooks, servers = json.loads(texts["hooks.json"]), json.loads(texts["mcp_config.json"])
    for entries in hooks[SERVER].values():
        for hook in (inner for entry in entries for inner in entry.get("hooks", [entry])):
            program, mode, *words = hook["command"].split()
            # A hook that fails blocks the tool, in every agy of this user's, so a home that is gone must not.
            hook["command"] = shlex.join([str(home.bin / program), mode, *words]) + " || true"
            if mode == "wait":
                hook["timeout"] = approval_seconds + APPROVAL_MARGIN_SECONDS
    server = servers["mcpServers"][SERVER]
    server["command"] = str(home.bin / server["command"])
    return texts | {
        "hooks.json": json.dumps(hooks, indent=2),
        "mcp_config.json": json.dumps(servers, indent=2),
    }


def install(runner: Runner, home: Home, environment: Mapping[str, str], approval_seconds: int) -> None:
    for name, text in files(home, approval_seconds).items():
        runner.write(folder(environment) / name, text, mode=0o644)
