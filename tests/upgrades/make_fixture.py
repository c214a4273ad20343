"""Writes this version's database to databases/VERSION.sql. Run it for each release, and never change an earlier file.

.venv/bin/python -m tests.upgrades.make_fixture
"""

import os
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.management import call_command
from django.db import connection

from swarmweb import startup
from tests.harness.variables import THE_DEVELOPERS
from tests.upgrades.dumps import DUMPS, FOLDER


def main():
    for name in [name for name in os.environ if name.startswith((*THE_DEVELOPERS, "OTEL_"))]:
        del os.environ[name]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        os.environ["SWARMWEB_DATA_DIR"] = str(folder / "data")
        startup.load_django()
        call_command("migrate", verbosity=0)
        from tests.upgrades.history import fill_every_table

        fill_every_table(folder)
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as database:
            dump = "".join(f"{statement}\n" for statement in database.iterdump())
    file = DUMPS / f"{version('swarmweb')}.sql"
    file.write_text(dump.replace(str(folder), FOLDER), encoding="utf-8")
    print(f"Wrote {file}, {file.stat().st_size >> 10} KB.")


if __name__ == "__main__":
    main()
