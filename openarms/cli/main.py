"""The subcommands. Exit 0 on success, 1 on failure and 2 on wrong usage."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from openarms.cli import bridge, cards, telegram
from openarms.errors import Problem
from openarms.plain_text import without_controls
from openarms.relay import client

app = typer.Typer(
    help="Run a team of CLI agents from a Telegram forum, with their work checked for you.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(cards.card, name="card")
app.add_typer(cards.seat, name="seat")
app.add_typer(bridge.app, name="bridge")
app.add_typer(telegram.app, name="telegram")

_AGENT = "Use a real agent as the {}: hermes, claude, codex, gemini, antigravity, or custom:COMMAND."


@app.command()
def serve(
    skip_backlog: Annotated[
        bool, typer.Option("--skip-backlog", help="Drop the messages that were sent while it was off.")
    ] = False,
) -> None:
    """Run the daemon on OPENARMS_HOME (default ~/.openarms).

    The seats keep running when it stops.
    """
    from openarms import app as daemon
    from openarms.home import Home

    daemon.serve(Home(), skip_backlog=skip_backlog)


@app.command()
def status(as_json: cards.AsJson = False) -> None:
    """Print what waits for you, what is stuck and what is moving."""
    shown = client.call("status.show")
    cards.show_json(shown["items"]) if as_json else print(without_controls(shown["text"]))


@app.command()
def board(
    as_json: cards.AsJson = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Every finished card, not just the newest.")
    ] = False,
) -> None:
    """Print the five lanes and their cards."""
    from openarms.cli.board import render

    listing = client.call("board.list", {"everything": everything})
    cards.show_json(listing["cards"]) if as_json else print(render(listing))


@app.command()
def demo(
    once: Annotated[
        bool, typer.Option("--once", help="Play the story, print it, and exit 0 if the work reached Done.")
    ] = False,
    pm: Annotated[str | None, typer.Option(metavar="PROVIDER", help=_AGENT.format("PM"))] = None,
    worker: Annotated[str | None, typer.Option(metavar="PROVIDER", help=_AGENT.format("workers"))] = None,
    project: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="Work on this git repository in place of the sample. With --once, on a clone of it.",
        ),
    ] = None,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="The project's check, such as 'pytest -q'.")
    ] = None,
) -> None:
    """Try the whole loop on a local forum, with no account or key."""
    from openarms.cli.demo import Options, run

    run(Options(once, pm, worker, project, check))


def main() -> None:
    try:
        app(prog_name="openarms")
    except (Problem, client.DaemonError) as problem:
        sys.exit(without_controls(f"openarms: {problem}"))
