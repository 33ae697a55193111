"""Bridges: what an agent CLI needs in its user's own configuration, for a seat to adopt it."""

from collections.abc import Mapping

from openarms.errors import Problem
from openarms.home import Home
from openarms.runner import Runner
from openarms.seats.bridging.base import Bridge
from openarms.seats.bridging.claude import Claude
from openarms.seats.bridging.codex import Codex
from openarms.seats.bridging.plugins import Antigravity, Gemini, Hermes

BRIDGES: dict[str, type[Bridge]] = {
    bridge.name: bridge for bridge in (Antigravity, Claude, Codex, Gemini, Hermes)
}


def is_installed(provider_name: str, runner: Runner, home: Home, environment: Mapping[str, str]) -> bool:
    """Whether this CLI, started by a person, reports to this home. A provider with no bridge lacks none."""
    if provider_name not in BRIDGES:
        return True
    try:
        return BRIDGES[provider_name](runner, home, environment).is_connected()
    except Problem:
        return False
