"""The commands that start a server or a worker, and let the owner in."""

import os
from typing import Annotated

import typer

from swarmweb import startup
from swarmweb.commands.options import THREADS, DataDir
from swarmweb.listening import bound_url, listen
from swarmweb.shutdown import exit_on_signals

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the sign-in link.")]

app = typer.Typer()


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None, no_browser: NoBrowser = False) -> None:
    """Serve the dashboard and the API, and run the agents."""
    _serve(host, port, browser=not no_browser, demo=False)


@app.command()
def demo(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None, no_browser: NoBrowser = False) -> None:
    """Serve, with a demo team already at work. It needs no model provider."""
    _serve(host, port, browser=not no_browser, demo=True)


@startup.plain_errors()
def _serve(host: str, port: int, *, browser: bool, demo: bool) -> None:
    exit_on_signals()
    listener = listen(host, port)
    os.environ["SWARMWEB_BOUND_URL"] = bound_url(host, listener)
    startup.load_django()
    from swarmweb import server

    server.run(listener, threads=THREADS, browser=browser, demo=demo)


@app.command()
@startup.plain_errors()
def token(data_dir: DataDir = None) -> None:
    """Print a new API token for the owner."""
    startup.load_django()
    from agents.actions import accounts
    from swarmweb import database

    print(accounts.issue_token(database.prepare(), "command line"))


@app.command()
@startup.plain_errors()
def login(data_dir: DataDir = None) -> None:
    """Print a link that signs the owner in, once."""
    startup.load_django()
    from swarmweb import database, links

    print(links.sign_in_url(database.prepare()))


@app.command()
@startup.plain_errors()
def worker(
    data_dir: DataDir = None,
    concurrency: Annotated[int, typer.Option(min=1, help="How many members can work at once.")] = THREADS,
) -> None:
    """Run agents for a server that uses PostgreSQL and Redis."""
    exit_on_signals()
    startup.load_django()
    from swarmweb import worker

    worker.run(concurrency)
