"""The CLIs that load the whole bridge from a folder of its own."""

from pathlib import Path

from openarms.seats.bridging.base import Bridge, home_of_server, set_allowed
from openarms.seats.bridging.documents import Document, editing
from openarms.seats.bridging.draft import Draft
from openarms.seats.providers import antigravity_plugin, gemini, hermes_plugin
from openarms.seats.providers.hooked import SERVER

_AGY_TOOLS = f"mcp({SERVER}_{SERVER}/*)"


class Gemini(Bridge):
    name = "gemini"
    command = "gemini"

    @property
    def place(self) -> Path:
        return self.folder_named("GEMINI_CLI_HOME") / ".gemini"

    @property
    def own_folder(self) -> Path:
        return self.place / "extensions" / SERVER

    def add(self, draft: Draft, approval_seconds: int) -> None:
        for name, text in self._extension().items():
            draft.write(self.own_folder / name, text, 0o644)

    def remove(self, draft: Draft) -> None:
        for name in self._extension():
            draft.remove(self.own_folder / name)

    def homes(self, draft: Draft) -> list[Path | None]:
        home = home_of_server(Document(draft, self.own_folder / "gemini-extension.json"))
        return [home if draft.exists(self.own_folder / name) else None for name in self._extension()]

    def _extension(self) -> dict[str, str]:
        variables = {name: f"${{{name}}}" for name in ("TMUX", "TMUX_PANE", "OPENARMS_HOME")}
        return gemini.Gemini.extension(self.home, variables, adopted=True)


class Antigravity(Bridge):
    name = "antigravity"
    command = "agy"

    @property
    def place(self) -> Path:
        return self.folder_named("HOME") / ".gemini"

    @property
    def own_folder(self) -> Path:
        return antigravity_plugin.folder(self.environment)

    def add(self, draft: Draft, approval_seconds: int) -> None:
        self._allow_tools(draft, allowed=True)
        antigravity_plugin.install(draft, self.home, self.environment, approval_seconds)

    def remove(self, draft: Draft) -> None:
        self._allow_tools(draft, allowed=False)
        for name in antigravity_plugin.files(self.home, 0):
            draft.remove(self.own_folder / name)

    def homes(self, draft: Draft) -> list[Path | None]:
        home = home_of_server(Document(draft, self.own_folder / "mcp_config.json"))
        return [home if draft.exists(self.own_folder / n) else None for n in ("plugin.json", "hooks.json")]

    def _allow_tools(self, draft: Draft, *, allowed: bool) -> None:
        with editing(draft, self.place / "antigravity-cli/settings.json") as settings:
            set_allowed(settings, _AGY_TOOLS, allowed=allowed)


class Hermes(Bridge):
    name = "hermes"
    command = "hermes"

    @property
    def place(self) -> Path:
        return hermes_plugin.home_of(self.runner, (), self.environment)

    @property
    def own_folder(self) -> Path:
        return self.place / "plugins" / hermes_plugin.NAME

    def add(self, draft: Draft, approval_seconds: int) -> None:
        hermes_plugin.install(draft, self.place, self.home.root)

    def remove(self, draft: Draft) -> None:
        # First, or the installer would delete the folder itself, ahead of the draft.
        draft.remove(self.own_folder)
        hermes_plugin.uninstall(draft, self.place)

    def homes(self, draft: Draft) -> list[Path | None]:
        status, named = hermes_plugin.status(draft, self.place), draft.read(self.own_folder / "relay/home")
        return [Path(named) if named and part else None for part in (status.installed, status.enabled)]
