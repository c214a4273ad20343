"""The first steps of every command."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from swarmweb import environment
from swarmweb.folder import DataFolder


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with one line, and no traceback, for a fault that the user can put right."""
    try:
        yield
    except ImproperlyConfigured as error:
        sys.exit(f"swarmweb: {error}")


def prepared_folder() -> DataFolder:
    folder = DataFolder(environment.data_dir())
    try:
        folder.prepare()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep data in {folder.path}: {error.strerror}. Choose another folder with --data-dir."
        ) from error
    return folder


def collect_garbage_less_often() -> None:
    """At Python 3.11's threshold of 700 objects, the collector takes a quarter of the start-up time."""
    gc.set_threshold(20_000)


def load_django() -> None:
    collect_garbage_less_often()
    prepared_folder()
    os.environ["DJANGO_SETTINGS_MODULE"] = "swarmweb.settings"
    django.setup()
    # The commands that agents run must not find our settings in place of their own project's.
    del os.environ["DJANGO_SETTINGS_MODULE"]


def manage(arguments: list[str]) -> None:
    with plain_errors(), TemporaryDirectory() as scratch:
        # It opens the database only to compare histories, which is no reason to touch a developer's real data.
        if arguments[:1] == ["makemigrations"]:
            os.environ["SWARMWEB_DATA_DIR"] = scratch
        load_django()
        execute_from_command_line(["swarmweb manage", *arguments])
