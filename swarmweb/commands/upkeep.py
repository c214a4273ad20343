"""The commands that check an installation, and keep its data safe."""

from pathlib import Path
from typing import Annotated

import typer
from django.core.exceptions import ImproperlyConfigured

from swarmweb import backups, environment, presence, startup
from swarmweb.commands.options import DataDir
from swarmweb.folder import DataFolder

Live = Annotated[bool, typer.Option("--live", help="Also have each tier's model call a tool. It costs a few cents.")]
Target = Annotated[
    Path | None, typer.Argument(metavar="[FOLDER]", help="A new folder. Default: a dated one in the data folder.")
]
Source = Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder that `swarmweb backup` made.")]
KeepAccess = Annotated[
    bool,
    typer.Option(
        "--keep-access",
        help="If there is no data here to say what has been revoked, keep the backup's tokens, passwords and grants.",
    ),
]

app = typer.Typer()


@app.command()
@startup.plain_errors()
def doctor(live: Live = False, data_dir: DataDir = None) -> None:
    """Check the database, the broker, git, the sandbox and the model provider. It changes nothing."""
    startup.load_django_without_writing()
    from dashboard.render.text import spelled_out
    from swarmweb.doctor import examine

    failed = False
    for finding in examine(live=live):
        print(spelled_out(str(finding)), flush=True)
        failed |= finding.verdict == "FAIL"
    raise typer.Exit(int(failed))


@app.command()
@startup.plain_errors()
def backup(target: Target = None, data_dir: DataDir = None) -> None:
    """Copy the embedded database and the keys, even while a server runs, and print where to."""
    _require_embedded("pg_dump")
    folder = DataFolder(environment.data_dir())
    target = target.expanduser().resolve() if target else backups.dated(folder)
    backups.make(folder, target)
    print(target)


@app.command()
@startup.plain_errors()
def restore(source: Source, keep_access: KeepAccess = False, data_dir: DataDir = None) -> None:
    """Go back to a backup. The present data is kept beside the other backups."""
    _require_embedded("pg_restore")
    folder = startup.prepared_folder()
    if not presence.become_server(folder) or presence.has_runners(folder):
        raise ImproperlyConfigured(f"Swarmweb is running on {folder.path}. Stop it first.")
    startup.load_django()
    from agents.actions import restoring
    from agents.repository.relocating import claim_worktrees
    from swarmweb import database

    report: list[str] = []

    def make_safe(copy: Path) -> None:
        latest = database.read_before_replacing(folder)
        with database.upgraded_copy(copy):
            report.extend(restoring.make_safe(latest, keep_access=keep_access))

    replaced = backups.restore(DataFolder(source.expanduser().resolve()), folder, make_safe)
    print(f"Restored. The data that was there is now in {replaced}" if replaced else "Restored.")
    print(*report, sep="\n")
    claim_worktrees()


def _require_embedded(instead: str) -> None:
    if environment.text("SWARMWEB_DATABASE_URL"):
        raise ImproperlyConfigured(f"SWARMWEB_DATABASE_URL is set, so the data is in PostgreSQL. Use {instead}.")
