"""Brings the database up to date. Any number of processes may try at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from agents.actions import accounts
from swarmweb.folder import DataFolder

_MIGRATION_LOCK = int.from_bytes(b"swarmweb")


def prepare() -> User:
    """Migrate, and give the owner, whom the first run creates."""
    with _sole_migrator():
        _connect()
        call_command("migrate", interactive=False, verbosity=0)
        return accounts.owner()


def is_prepared() -> bool:
    with _sole_migrator():
        _connect()
        executor = MigrationExecutor(connection)
        return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def _connect() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        raise ImproperlyConfigured(f"Cannot open the database {connection.settings_dict['NAME']}: {error}.") from error


@contextmanager
def _sole_migrator() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with DataFolder(settings.DATA_DIR).lock("migration"):
            yield
    else:
        with _unpooled_connection() as holder:
            holder.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            yield


def _unpooled_connection() -> psycopg.Connection:
    """Closing it frees its locks. It also fails at once and says why, where the pool would only time out."""
    try:
        return psycopg.connect(**connection.get_connection_params(), autocommit=True)
    except psycopg.Error as error:
        reason = str(error).splitlines()[0]
        raise ImproperlyConfigured(f"Cannot reach PostgreSQL at SWARMWEB_DATABASE_URL: {reason}") from error
