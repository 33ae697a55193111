"""Codex CLI. It trusts a hook by its position in a file, so whenever a hook moves, its trust moves too."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from openarms.errors import Problem
from openarms.seats.bridging import hooks
from openarms.seats.bridging.base import Bridge, home_of_hook, home_of_server
from openarms.seats.bridging.documents import Document
from openarms.seats.bridging.draft import Draft
from openarms.seats.providers import codex
from openarms.seats.providers.hooked import SERVER

_SERVERS = "mcp_servers"


class Codex(Bridge):
    name = "codex"
    # Its shared server gives every session the environment of the pane that first started it. Without the
    # feature, it keeps the tools that it had at its start; set for all sessions, that would warn in each.
    command = "codex --no-daemon --enable mcp_tool_list_changed"

    @property
    def place(self) -> Path:
        folder = self.folder_named("CODEX_HOME", ".codex")
        # The path is part of a hook's trust, and Codex follows links only in one that it was given.
        return Path(os.path.realpath(folder)) if self.environment.get("CODEX_HOME") else folder

    def add(self, draft: Draft, approval_seconds: int) -> None:
        config, separate = self._documents(draft)
        if config.get(dict, "features").get("hooks") is False:
            raise Problem(f"{config.file} turns features.hooks off, and the bridge needs hooks.")
        server = config.get(dict, _SERVERS, SERVER)
        if server and not home_of_server(config, _SERVERS):
            raise Problem(
                f"{config.file} has another server called {_SERVERS}.{SERVER}. Rename or remove it."
            )
        # A launched seat's options are merged into this table, so it has no key that they do not set.
        server |= {
            "command": self.server_command,
            "env_vars": list(dict.fromkeys([*codex.MCP_VARIABLES, "OPENARMS_HOME"])),
            "default_tools_approval_mode": "approve",
        }
        config.put(server, _SERVERS, SERVER)
        # Codex warns at each start if both files hold hooks.
        chosen, other = (separate, config) if hooks.events(separate) else (config, separate)
        _set_hooks(other, config, {})
        _set_hooks(chosen, config, codex.Codex.hooks(self.home, approval_seconds, adopted=True))
        separate.save()
        config.save()

    def remove(self, draft: Draft) -> None:
        config, separate = self._documents(draft)
        if home_of_server(config, _SERVERS):
            config.put({}, _SERVERS, SERVER)
        for document in (separate, config):
            _set_hooks(document, config, {})
            document.save()

    def homes(self, draft: Draft) -> list[Path | None]:
        config, separate = self._documents(draft)
        found = {p[0]: home_of_hook(hook) for p, hook in (hooks.ours(config) | hooks.ours(separate)).items()}
        return [home_of_server(config, _SERVERS), *map(found.get, codex.Codex.events)]

    def _documents(self, draft: Draft) -> tuple[Document, Document]:
        return Document(draft, self.place / "config.toml"), Document(draft, self.place / "hooks.json")


def _set_hooks(document: Document, config: Document, wanted: Mapping[str, Any]) -> None:
    def entry(position: hooks.Position, *trusted: object) -> tuple[str, dict[str, str]]:
        event, group, index = position
        key, trust = codex.trust(str(document.file), event, group, {"hooks": trusted})
        return f"{key.rpartition(':')[0]}:{index}", trust

    state = config.get(dict, "hooks", "state")
    for position in hooks.ours(document):
        state.pop(entry(position)[0], None)
    moves = {entry(old)[0]: entry(new)[0] for old, new in hooks.replace(document, wanted).items()}
    state = {moves.get(key, key): value for key, value in state.items()}
    state.update(entry(position, hook) for position, hook in hooks.ours(document).items())
    config.put(state, "hooks", "state")
