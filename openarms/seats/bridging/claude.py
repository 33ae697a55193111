"""Claude Code. The tools come as a plugin, since a running Claude rewrites the file of a user's servers."""

import json
from pathlib import Path

from openarms.errors import Problem
from openarms.seats.bridging import hooks
from openarms.seats.bridging.base import Bridge, home_of_hook, home_of_server, set_allowed
from openarms.seats.bridging.documents import Document, editing
from openarms.seats.bridging.draft import Draft
from openarms.seats.providers import claude
from openarms.seats.providers.hooked import SERVER

_TOOLS = f"mcp__plugin_{SERVER}_{SERVER}"
_SERVERS = ".mcp.json"


class Claude(Bridge):
    name = "claude"
    command = "claude"

    @property
    def place(self) -> Path:
        return self.folder_named("CLAUDE_CONFIG_DIR", ".claude")

    @property
    def own_folder(self) -> Path:
        # A plugin in this folder is loaded without being listed anywhere.
        return self.place / "skills" / SERVER

    def add(self, draft: Draft, approval_seconds: int) -> None:
        with editing(draft, self._settings) as settings:
            if settings.data.get("disableAllHooks"):
                raise Problem(f"{settings.file} sets disableAllHooks, and the bridge needs hooks.")
            hooks.replace(settings, claude.Claude.hooks(self.home, approval_seconds, adopted=True))
            set_allowed(settings, _TOOLS, allowed=True)
        for name, content in self._plugin().items():
            draft.write(self.own_folder / name, json.dumps(content, indent=2), 0o644)

    def remove(self, draft: Draft) -> None:
        with editing(draft, self._settings) as settings:
            hooks.replace(settings, {})
            set_allowed(settings, _TOOLS, allowed=False)
        for name in self._plugin():
            draft.remove(self.own_folder / name)

    def homes(self, draft: Draft) -> list[Path | None]:
        found = {p[0]: home_of_hook(hook) for p, hook in hooks.ours(Document(draft, self._settings)).items()}
        server = home_of_server(Document(draft, self.own_folder / _SERVERS))
        return [server, *map(found.get, claude.Claude.events)]

    @property
    def _settings(self) -> Path:
        return self.place / "settings.json"

    def _plugin(self) -> dict[str, object]:
        server = {"command": self.server_command, "args": ["--adopted"], "alwaysLoad": True}
        return {
            _SERVERS: {"mcpServers": {SERVER: server}},
            ".claude-plugin/plugin.json": {"name": SERVER, "description": "The tools of an OpenArms seat."},
        }
