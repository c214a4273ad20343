"""Reads Swarmweb's variables. An empty one counts as unset, and a bad one is refused by name."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from platformdirs import user_data_path

_FLAGS = dict.fromkeys(["1", "true", "yes", "on"], True) | dict.fromkeys(["0", "false", "no", "off"], False)
_DEFAULT_PORTS = {"http": 80, "https": 443}


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def starting_with(*prefixes: str) -> dict[str, str]:
    return {name: text(name) for name in os.environ if name.startswith(prefixes) and text(name)}


def data_dir() -> Path:
    return Path(text("SWARMWEB_DATA_DIR") or user_data_path("swarmweb")).expanduser().resolve()


def flag(name: str) -> bool | None:
    value = text(name)
    if value and value.lower() not in _FLAGS:
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return _FLAGS.get(value.lower())


def seconds(name: str, default: float) -> float:
    try:
        value = float(text(name) or default)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number of seconds above zero, not {text(name)!r}.")
    return value


def folders(name: str) -> list[Path]:
    return _paths(name, "folders", Path.is_dir)


def python_files(name: str) -> list[Path]:
    return _paths(name, ".py files", lambda path: path.is_file() and path.resolve().suffix == ".py")


def _paths(name: str, kind: str, is_one: Callable[[Path], bool]) -> list[Path]:
    paths = [Path(part.strip()).expanduser() for part in text(name).split(os.pathsep) if part.strip()]
    for path in paths:
        if not (path.is_absolute() and is_one(path)):
            raise ImproperlyConfigured(
                f"{name} must list full paths of {kind}, separated by {os.pathsep!r}, and {str(path)!r} is not one."
            )
    return [path.resolve() for path in paths]


def url(name: str, *schemes: str) -> str:
    """The message leaves the value out, because it may hold a password."""
    value = text(name)
    if value and not _is_url(value, schemes):
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ImproperlyConfigured(f"{name} must be a valid URL that starts with {starts}.")
    return value


def _is_url(value: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(value)
        return parts.scheme in schemes and "://" in value and parts.port != 0
    except ValueError:
        return False


def origin(name: str) -> str:
    """Spelled as a browser spells it in an Origin header."""
    if not (value := url(name, *_DEFAULT_PORTS)):
        return ""
    parts = urlsplit(value)
    host, _ = split_domain_port(parts.netloc)
    if not host or parts.path.strip("/") or parts.query or parts.fragment:
        raise ImproperlyConfigured(f"{name} must be a host's address with no path, such as https://swarm.example.com.")
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(f':{_DEFAULT_PORTS[parts.scheme]}')}"


def postgresql(name: str) -> dict[str, Any] | None:
    if not (value := url(name, "postgresql", "postgres")):
        return None
    database: dict[str, Any] = environ.Env.db_url_config(value)
    if not database.get("NAME"):
        raise ImproperlyConfigured(f"{name} must end in a database's name, as in postgresql://host/swarmweb.")
    return database
