"""The agent CLIs that can fill a seat, by the name that config.toml uses."""

from openarms.config import Config
from openarms.errors import Problem
from openarms.seats.providers.antigravity import Antigravity
from openarms.seats.providers.base import Provider
from openarms.seats.providers.claude import Claude
from openarms.seats.providers.codex import Codex
from openarms.seats.providers.custom import Custom
from openarms.seats.providers.gemini import Gemini
from openarms.seats.providers.hermes import Hermes

PROVIDERS: dict[str, type[Provider]] = {
    "antigravity": Antigravity,
    "claude": Claude,
    "codex": Codex,
    "custom": Custom,
    "gemini": Gemini,
    "hermes": Hermes,
}


def for_seats(config: Config) -> dict[str, Provider]:
    providers = {}
    for name, seat in config.file.seats.items():
        where = f"In {config.home.config}:\n  seats.{name}"
        if seat.provider not in PROVIDERS:
            raise Problem(f"{where}.provider: “{seat.provider}” is not one of {', '.join(PROVIDERS)}")
        providers[name] = PROVIDERS[seat.provider](seat)
        if not (providers[name].command or seat.pane):
            raise Problem(f"{where}.command: it is missing")
    return providers
