"""openarms bridge: connects the agent CLIs that a person starts themselves."""

import typer

app = typer.Typer(help="Connect an agent CLI that you start yourself.", no_args_is_help=True, rich_markup_mode=None)
