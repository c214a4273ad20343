"""The `swarmweb` command."""

from importlib.metadata import version
from typing import Annotated

import typer

from swarmweb import startup
from swarmweb.commands import connect, run, serving, transfer, upkeep
from swarmweb.commands.options import DataDir

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _module in (serving, run, connect, transfer, upkeep):
    app.add_typer(_module.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"swarmweb {version('swarmweb')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]


@app.callback()
def swarmweb(_: Version = False) -> None:
    """Run teams of coding agents on a repository, approve their risky actions, and merge verified work."""


@app.command(add_help_option=False, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def manage(context: typer.Context, data_dir: DataDir = None) -> None:
    """Run one of Django's management commands."""
    startup.manage(context.args)
