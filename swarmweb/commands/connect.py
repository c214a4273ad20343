"""`swarmweb connect`: has another program report to Swarmweb, and ask there."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from django.core.exceptions import ImproperlyConfigured

from swarmweb import environment, startup
from swarmweb.commands.options import DataDir
from swarmweb.folder import DataFolder

if TYPE_CHECKING:
    from agents.drivers.claude_code.hook_settings import Connection, Settings
    from swarmweb.hook_file import HookFile

# Stands in the change that is shown. The token is made once that is agreed to.
NEW_TOKEN = "(a new token)"

Project = Annotated[Path, typer.Argument(metavar="[DIR]", exists=True, file_okay=False, help="The project's folder.")]
Remove = Annotated[bool, typer.Option("--remove", help="Take the hooks out again, and revoke their token.")]
ObserveOnly = Annotated[bool, typer.Option("--observe-only", help="Show sessions, and decide none of their calls.")]
Timeout = Annotated[int, typer.Option(min=5, max=86_400, help="How many seconds a call can wait for a person.")]
Url = Annotated[str, typer.Option(help="Where Claude Code reaches the server. Default: where it last listened.")]
Token = Annotated[str, typer.Option(envvar="SWARMWEB_HOOKS_TOKEN", help="For a server on another machine.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. With no terminal, it never asks.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the change.")]

app = typer.Typer()
programs = typer.Typer(no_args_is_help=True, help="Watch and approve the agents of another program.")
app.add_typer(programs, name="connect")


@programs.command()
@startup.plain_errors()
def claude_code(
    project: Project = Path(),
    remove: Remove = False,
    observe_only: ObserveOnly = False,
    timeout: Timeout = 600,
    url: Url = "",
    token: Token = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    data_dir: DataDir = None,
) -> None:
    """Have a project's Claude Code sessions show here, and ask here. It needs no model provider."""
    from agents.drivers.claude_code.hook_settings import Connection, connected, disconnected
    from swarmweb.hook_file import HookFile

    file = HookFile(project.resolve())
    if remove:
        if _agreed(file, disconnected(file.settings), yes=yes, dry_run=dry_run):
            _disconnect(file)
        else:
            print(f"{file.named} has no hooks of Swarmweb's.")
        return
    file.require_untracked()
    server, token = _given(url, token) if token else _of_this_machine(file, url)
    connection = Connection(server, token, timeout, observe_only)
    if _agreed(file, connected(file.settings, connection), yes=yes, dry_run=dry_run):
        _connect(file, connection)
    else:
        if not dry_run:
            file.keep_from_git()
        print(f"Already connected to {server}.")
    for warning in _warnings(file.settings, server, is_named=bool(url)):
        print(f"swarmweb: {warning}", file=sys.stderr)


def _given(url: str, token: str) -> tuple[str, str]:
    if not url:
        raise ImproperlyConfigured("--token needs --url, the address of the server that made it.")
    if not re.fullmatch(r"swarmweb_[\w-]+", token.strip(), re.ASCII):
        raise ImproperlyConfigured("--token: that is not a Swarmweb token. They begin with swarmweb_.")
    return _origin(url), token.strip()


def _of_this_machine(file: "HookFile", url: str) -> tuple[str, str]:
    """The file's own token serves again, if it is still in use."""
    startup.load_django()
    from django.conf import settings

    from agents.actions import accounts
    from agents.drivers.claude_code.hook_settings import tokens_in
    from swarmweb import database

    server = _origin(url) if url else DataFolder(settings.DATA_DIR).bound_url() or settings.PUBLIC_URL
    database.prepare()
    return server, next(filter(accounts.is_hooks_token, tokens_in(file.settings)), NEW_TOKEN)


def _origin(url: str) -> str:
    if not (found := re.fullmatch(r"(?i)(https?://[\w.:\[\]-]+)/?", url.strip())):
        raise ImproperlyConfigured("--url must be a host's address with no path, such as http://127.0.0.1:8000.")
    return found[1].lower()


def _agreed(file: "HookFile", settings: "Settings", *, yes: bool, dry_run: bool) -> bool:
    """False if there is nothing to change. A no ends the command."""
    from dashboard.render.text import spelled_out

    if settings == file.settings:
        return False
    print(spelled_out(file.difference(settings)), end="\n\n", flush=True)
    if dry_run:
        raise typer.Exit
    return yes or not _has_terminal() or typer.confirm("Make this change?", default=True, abort=True)


def _has_terminal() -> bool:
    return sys.stdin.isatty()


def _connect(file: "HookFile", connection: "Connection") -> None:
    from agents.drivers.claude_code.hook_settings import connected

    file.keep_from_git()
    if connection.token == NEW_TOKEN:
        from agents.actions import accounts
        from swarmweb import database

        token = accounts.issue_token(database.prepare(), f"Claude Code in {file.project.name}", hooks_only=True)
        connection = replace(connection, token=token)
    file.save(connected(file.settings, connection))
    print(f"Connected. Claude Code's sessions in {file.project} now show at {connection.server}.")
    print("The file holds a token, so only you can read it, and git ignores it.")
    if not connection.observe_only:
        print("While the server is down, Claude Code can call no tool here. `swarmweb serve` starts it.")
    print("To undo this, add --remove.")


def _warnings(settings: "Settings", server: str, *, is_named: bool) -> Iterator[str]:
    is_local = re.fullmatch(r"https?://(localhost|127[\d.]+|\[::1\])(:\d+)?", server)
    if not (is_named or DataFolder(environment.data_dir()).last_url()):
        yield f"No server has run on {environment.data_dir()} yet. If yours keeps its data elsewhere, add --data-dir."
    if settings.get("disableAllHooks"):
        yield "The file sets disableAllHooks, so Claude Code posts nothing until you remove that."
    if "allowedHttpHookUrls" in settings:
        yield f"The file sets allowedHttpHookUrls. See that it covers {server}/*."
    if not is_local:
        yield (
            "Claude Code posts to no private address but loopback, and a proxy may cut a waiting call short. "
            "If the server is on this machine, use --url http://127.0.0.1:PORT."
        )


def _disconnect(file: "HookFile") -> None:
    """The file comes first, so that a broken database cannot keep Claude Code blocked."""
    from agents.drivers.claude_code.hook_settings import disconnected, tokens_in

    rest = disconnected(file.settings)
    file.save(rest)
    file.clear_away(is_empty=not rest)
    print("Disconnected.", flush=True)
    revoked = _revoke(tokens_in(file.settings))
    print("Its token is revoked." if revoked else "If its token is still in use, revoke it under Settings > Account.")


def _revoke(tokens: list[str]) -> bool:
    if not (DataFolder(environment.data_dir()).has_data or environment.text("SWARMWEB_DATABASE_URL")):
        return False
    startup.load_django()
    from agents.actions import accounts
    from swarmweb import database

    database.prepare()
    return accounts.revoke_hooks_tokens(tokens) > 0
