"""Writes this version's database to databases/VERSION.sql. Run it for each release, and never change an earlier file.

.venv/bin/python -m tests.upgrades.make_fixture

It needs GitHub's description of its API, from .ci/tools.
"""

import os
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.management import call_command
from django.db import connection

from swarmweb import startup
from tests.harness.variables import NO_CLOUD_CREDENTIALS, THE_DEVELOPERS
from tests.upgrades.dumps import DUMPS, FOLDER

PROJECT = Path(__file__).parents[2]


def main():
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    file = DUMPS / f"{version}.sql"
    if file.exists():
        sys.exit(f"{file.name} exists. Raise the version in pyproject.toml, or delete the file if it is not released.")
    for name in [name for name in os.environ if name.startswith((*THE_DEVELOPERS, "OTEL_", "GH_", "GITHUB_"))]:
        del os.environ[name]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        (folder / "home").mkdir()
        os.environ.update(NO_CLOUD_CREDENTIALS, HOME=str(folder / "home"), SWARMWEB_DATA_DIR=str(folder / "data"))
        startup.load_django()
        call_command("migrate", verbosity=0)
        from tests.upgrades.history import fill_every_table

        fill_every_table(folder)
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as database:
            dump = "".join(f"{statement}\n" for statement in database.iterdump())
    file.write_text(dump.replace(str(folder), FOLDER), encoding="utf-8")
    print(f"Wrote {file}, {file.stat().st_size >> 10} KB.")


if __name__ == "__main__":
    main()
