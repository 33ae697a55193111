"""openarms card and openarms seat: the owner's controls, from a terminal.

Merging, overriding a check and approving a command are not here: an agent with a shell could run them.
"""

import json
import os
import subprocess
import sys
from typing import Annotated, Any

import typer

from openarms.errors import Problem
from openarms.plain_text import without_controls
from openarms.relay import client, paths

card = typer.Typer(help="Look at a card, or steer it.", no_args_is_help=True, rich_markup_mode=None)
seat = typer.Typer(help="Look at the seats, or steer one.", no_args_is_help=True, rich_markup_mode=None)

Card = Annotated[str, typer.Argument(metavar="CARD", help="A title, or a number from `openarms board`.")]
Seat = Annotated[str, typer.Argument(metavar="SEAT")]
Reason = Annotated[str, typer.Option("--reason", "-m", help="Kept in the card's story.")]
ForWorker = Annotated[str, typer.Option("--reason", "-m", help="Passed to the card's worker.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def show_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))


def _request(method: str, verb: str, **params: str) -> None:
    reply = client.call(method, {"key": paths.seat_key(), "verb": verb, **params})
    print(without_controls(reply["text"]))


@card.command()
def show(name: Card, as_json: AsJson = False) -> None:
    """Print its contract, and each round's evidence and verdict."""
    shown = client.call("card.show", {"card": name})
    show_json(shown["card"]) if as_json else print(without_controls(shown["details"]))


@card.command()
def why(name: Card) -> None:
    """Print its story, and whose move it is."""
    print(without_controls(client.call("card.show", {"card": name})["story"]))


@card.command()
def hold(name: Card, reason: Reason = "") -> None:
    """Pause it and keep everything."""
    _request("card.request", "hold", card=name, text=reason)


@card.command()
def quarantine(name: Card, reason: Reason = "") -> None:
    """Stop it at once. Nothing from it is acted on until release."""
    _request("card.request", "quarantine", card=name, text=reason)


@card.command()
def release(name: Card, reason: ForWorker = "") -> None:
    """End its hold or quarantine."""
    _request("card.request", "release", card=name, text=reason)


@card.command()
def reassign(
    name: Card, to: Annotated[str, typer.Argument(metavar="[SEAT]")] = "", reason: ForWorker = ""
) -> None:
    """Give it to another worker, with its branch, notes and feedback."""
    _request("card.request", "reassign", card=name, seat=to, text=reason)


@card.command()
def archive(name: Card, reason: Reason = "") -> None:
    """Put it away. Its history and its branch are kept."""
    _request("card.request", "archive", card=name, text=reason)


@seat.command("list")
def list_seats(as_json: AsJson = False) -> None:
    """Print each seat and its condition."""
    seats = client.call("seat.list")["seats"]
    if as_json:
        return show_json(seats)
    for one in seats:
        running = ("idle" if one["idle"] else "busy") if one["ready"] else "starting"
        print(without_controls(f"{one['name']} ({one['role']}): {one['next'] or running}"))
    return None


@seat.command()
def attach(name: Seat) -> None:
    """Show its pane in this terminal. Ctrl+B, then D, leaves it running."""
    found = client.call("seat.locate", {"seat": name})
    tmux, pane = found["tmux"], found["pane"]
    if not sys.stdin.isatty():
        raise Problem("Attaching needs a terminal. /screen in the forum sends a picture of the pane.")
    socket = subprocess.run(
        [*tmux, "display-message", "-p", "#{socket_path}"], capture_output=True, check=False
    )
    # Within that very server, attaching would show the session inside itself.
    inside = os.environ.get("TMUX", "").rsplit(",", 2)[0] == os.fsdecode(socket.stdout).strip()
    show = ["select-window", "-t", pane, ";", "select-pane", "-t", pane, ";"]
    show += ["switch-client" if inside else "attach-session", "-t", pane]
    environment = {key: value for key, value in os.environ.items() if inside or key != "TMUX"}
    os.execvpe(tmux[0], [*tmux, *show], environment)


@seat.command("quarantine")
def quarantine_seat(name: Seat, reason: Reason = "") -> None:
    """Stop a worker at once, and quarantine every open card that it has worked on."""
    _request("seat.request", "quarantine", seat=name, text=reason)


@seat.command("release")
def release_seat(name: Seat) -> None:
    """End its quarantine, and that of the cards that went with it."""
    _request("seat.request", "release", seat=name)


@seat.command()
def restart(name: Seat) -> None:
    """Start its agent again, in the same conversation. A turn that it is on is cut short."""
    _request("seat.request", "restart", seat=name)
