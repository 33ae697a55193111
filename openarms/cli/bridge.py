"""openarms bridge: connects the agent CLIs that a person starts themselves. It needs no daemon."""

import math
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from openarms.cli import cards
from openarms.errors import Problem
from openarms.plain_text import without_controls

if TYPE_CHECKING:
    from openarms.config import SeatConfig
    from openarms.seats.bridging.base import Bridge

app = typer.Typer(
    help="Connect an agent CLI that you start yourself.", no_args_is_help=True, rich_markup_mode=None
)

Providers = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PROVIDER]...", help="antigravity, claude, codex, gemini or hermes."),
]
_STATES = {
    "absent": "not installed",
    "installed": "installed in {place}",
    "outdated": "outdated in {place}. Run: openarms bridge install {provider}",
    "other_home": "installed in {place} for another home, {home}. Run: openarms bridge install {provider}",
    "error": "{error}",
}


@app.command()
def install(providers: Providers = None) -> None:
    """Add OpenArms's hooks and tools to a CLI's configuration, keeping a backup.

    With no PROVIDER, those of the seats that adopt a pane. A seat that OpenArms launches needs no bridge.
    """
    from openarms.home import Home
    from openarms.runner import Runner
    from openarms.seats import commands
    from openarms.seats.bridging import BRIDGES

    names, home = _known(providers or []), Home()
    seats, seconds = _configured()
    if not (names := names or [seat.provider for seat in seats if seat.provider in BRIDGES]):
        raise Problem(
            f"No seat in {home.config} adopts a pane with a provider that needs a bridge. "
            f"Give a seat a “pane”, or name a provider: {', '.join(BRIDGES)}."
        )
    try:
        home.create()
        commands.install(Runner(os.environ), home)
    except OSError as error:
        raise Problem(f"{error.filename or home.root} cannot be written: {error.strerror}.") from None

    def add(bridge: "Bridge") -> str:
        change = bridge.install(seconds)
        if not change.files:
            return f"already installed in {bridge.place}"
        lines = [f"installed in {bridge.place}", *(f"Backup: {file}" for file in change.backups)]
        return "\n  ".join([*lines, f"Start `{bridge.command}` in the seat's pane, or start it again."])

    _for_each(_bridges(names, seats), add)


@app.command()
def uninstall(providers: Providers = None) -> None:
    """Take OpenArms out of a CLI's configuration, and leave the rest."""
    if not providers:
        raise typer.BadParameter("name the providers to remove. `openarms bridge status` lists them.")
    names, seats = _known(providers), list["SeatConfig"]()
    # A fault in config.toml must not stand in the way of leaving.
    with suppress(Problem):
        seats = _configured()[0]
    _for_each(
        _bridges(names, seats),
        lambda bridge: f"{'removed from' if bridge.uninstall().files else 'not installed in'} {bridge.place}",
    )


@app.command()
def status(as_json: cards.AsJson = False) -> None:
    """Say of each CLI whether its bridge is installed, and up to date."""
    from openarms.seats.bridging import BRIDGES

    seats, seconds = _configured()
    rows = []
    for bridge in _bridges(BRIDGES, seats):
        row = {"provider": bridge.name, "state": "error", "place": None, "home": None, "error": None}
        try:
            row["place"] = str(bridge.place)
            state, home = bridge.status(seconds)
            row |= {"state": state, "home": str(home) if home else None}
        except Problem as problem:
            row["error"] = str(problem)
        rows.append(row)
    if as_json:
        cards.show_json(rows)
    else:
        for row in rows:
            print(without_controls(f"{row['provider']}: {_STATES[str(row['state'])].format(**row)}"))
    if any(row["error"] for row in rows):
        raise typer.Exit(1)


def _known(providers: list[str]) -> list[str]:
    from openarms.seats.bridging import BRIDGES

    names = [name.strip().casefold() for name in providers]
    if unknown := [name for name in names if name not in BRIDGES]:
        raise typer.BadParameter(f"“{unknown[0]}” has no bridge. These do: {', '.join(BRIDGES)}.")
    return names


def _configured() -> tuple[list["SeatConfig"], int]:
    """The seats that adopt a pane, and the seconds for which an approval waits."""
    from openarms import config
    from openarms.core.fleet import Times
    from openarms.home import Home

    home, seconds = Home(), Times().approval
    if not home.config.exists():
        return [], math.ceil(seconds)
    file = config.load_file(home)
    return [seat for seat in file.seats.values() if seat.pane], math.ceil(file.times.get("approval", seconds))


def _bridges(names: Iterable[str], seats: list["SeatConfig"]) -> list["Bridge"]:
    """A seat's `env` may say where its CLI's configuration is, and the daemon looks there."""
    from openarms.home import Home
    from openarms.runner import Runner
    from openarms.seats.bridging import BRIDGES

    bridges = []
    for name in dict.fromkeys(names):
        variants = dict.fromkeys(frozenset(seat.env.items()) for seat in seats if seat.provider == name)
        for variables in variants or [frozenset()]:
            bridges.append(BRIDGES[name](Runner(os.environ), Home(), os.environ | dict(variables)))
    return bridges


def _for_each(bridges: list["Bridge"], act: Callable[["Bridge"], str]) -> None:
    """One CLI's fault does not hold up the others."""
    failed = False
    for bridge in bridges:
        try:
            print(without_controls(f"{bridge.name}: {act(bridge)}"))
        except Problem as problem:
            print(without_controls(f"openarms: {bridge.name}: {problem}"), file=sys.stderr)
            failed = True
    if failed:
        raise typer.Exit(1)
