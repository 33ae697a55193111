"""The subcommands. Exit 0 on success, 1 on failure and 2 on wrong usage."""

import json
import sys
from typing import Annotated

import typer

from openarms.errors import Problem
from openarms.relay import client

app = typer.Typer(
    help="Run a team of CLI agents from a Telegram forum, with their work checked for you.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_AGENT = "Use a real agent as the {}: hermes, or custom:COMMAND."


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
def board(as_json: Annotated[bool, typer.Option("--json", help="Print an array of cards.")] = False) -> None:
    """Print the five lanes and their cards."""
    from openarms.cli.board import render

    listing = client.call("board.list")
    print(json.dumps(listing["cards"], ensure_ascii=False, indent=2) if as_json else render(listing))


@app.command()
def demo(
    once: Annotated[
        bool, typer.Option("--once", help="Play the story, print it, and exit 0 if the work reached Done.")
    ] = False,
    pm: Annotated[str | None, typer.Option(metavar="PROVIDER", help=_AGENT.format("PM"))] = None,
    worker: Annotated[str | None, typer.Option(metavar="PROVIDER", help=_AGENT.format("worker"))] = None,
) -> None:
    """Try the whole loop on a local forum, with no account or key."""
    from openarms.cli.demo import run

    run(once=once, pm=pm, worker=worker)


def main() -> None:
    try:
        app(prog_name="openarms")
    except (Problem, client.DaemonError) as problem:
        sys.exit(f"openarms: {problem}")
