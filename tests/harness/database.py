"""Empties the test database by copying a blank one over it, which is much quicker than Django's flush."""

import sqlite3
from contextlib import closing

import pytest
from django.db import connection


@pytest.fixture(scope="session")
def _blank_database(django_db_setup, django_db_blocker):
    with closing(sqlite3.connect(":memory:")) as blank:
        with django_db_blocker.unblock():
            connection.ensure_connection()
            connection.connection.backup(blank)
        yield blank


@pytest.fixture
def transactional_db(_blank_database, django_db_blocker):
    """Takes the place of pytest-django's fixture."""
    with django_db_blocker.unblock():
        yield
        connection.ensure_connection()
        _blank_database.backup(connection.connection)
