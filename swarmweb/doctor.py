"""`swarmweb doctor`: looks at each thing that Swarmweb needs, and changes none."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection

from agents.core.errors import Refusal
from agents.core.prices import Reported
from agents.core.providers import Provider
from agents.core.roles import Tier
from agents.core.text import counted
from agents.drivers.acp.agent import is_installed
from agents.drivers.acp.trial import try_agent
from agents.drivers.model.rehearsal import rehearse
from agents.models import Backend, Preferences, preferences
from agents.models.providers import NO_KEY, ChosenProvider, chosen_provider
from agents.queries.external import agent_backends
from agents.queries.services import check_redis, missing_workers
from agents.workspace.shell import sandbox
from dashboard.public_url import is_local_only
from swarmweb import database, presence
from swarmweb.folder import DataFolder

OLDEST_GIT = (2, 38)
LITTLE_SPACE = 500 * 2**20
APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_REMEDY = (
    "sudo apt install apparmor-profiles"
    " && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/"
    " && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    words: str

    def __str__(self) -> str:
        return f"{self.verdict:<6}{self.subject:<13}{self.words}"


class _Doubt(Exception):
    """Swarmweb works, but less well than it could."""


def examine(*, live: bool) -> Iterator[Finding]:
    yield _finding("Data folder", _data_folder)
    yield (stored := _finding("Database", _database))
    yield _finding("Broker", _broker)
    if settings.REDIS_URL and stored.verdict == "ok" and not database.is_empty():
        yield _finding("Workers", _workers)
    yield _finding("Address", _address)
    yield _finding("Git", _git)
    yield _finding("Sandbox", _sandbox)
    server = _preferences() if stored.verdict != "FAIL" else Preferences()
    if not server.swarms_enabled:
        yield Finding("warn", "Agents", "The master switch is off, so none takes a step.")
    chosen = chosen_provider()
    subject = "API key" if chosen.provider == Provider.ANTHROPIC else "Provider"
    agents = list(agent_backends()) if stored.verdict == "ok" and not (_is_unmade() or database.is_empty()) else []
    if agents and chosen.problem == NO_KEY:
        yield Finding("ok", subject, "There is none, so teams run only on backends.")
    else:
        yield _finding(subject, partial(_provider, chosen, server.tier_models["S"]))
    for tier in server.tier_models if live and chosen.endpoint else ():
        yield _finding(f"Tier {tier}", partial(_conversation, tier, server))
    for backend in agents:
        yield _finding("Backend", partial(_agent, backend, live=live))


def _finding(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except _Doubt as doubt:
        return Finding("warn", subject, str(doubt))
    except (ImproperlyConfigured, Refusal, DatabaseError, OSError) as fault:
        return Finding("FAIL", subject, " ".join(str(fault).split()))


def _agent(backend: Backend, *, live: bool) -> str:
    if live:
        return f"{backend}: {try_agent(backend)}"
    if not is_installed(backend.command, backend.variables.get("PATH", "")):
        raise ImproperlyConfigured(f"{backend}: its program is not installed, or not on the PATH.")
    return f"{backend}: its program is installed. --live also starts it."


def _data_folder() -> str:
    path: Path = settings.DATA_DIR
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise ImproperlyConfigured(f"Cannot keep data in {path}. Choose another folder with --data-dir.")
    if (free := shutil.disk_usage(nearest).free) < LITTLE_SPACE:
        raise _Doubt(f"{path} has only {free // 2**20} MB free.")
    return f"{path}{'' if nearest == path else ' will be made at the first start'}; {free / 2**30:.1f} GB free."


def _is_unmade() -> bool:
    """Opening an SQLite database would make it."""
    return connection.vendor == "sqlite" and not DataFolder(settings.DATA_DIR).has_data


def _database() -> str:
    if connection.vendor != "sqlite":
        from swarmweb.postgresql import unpooled

        unpooled.require_own_sessions()
    pending = [] if _is_unmade() else database.pending_migrations()
    if _is_unmade() or database.is_empty():
        return f"{connection.display_name}, to be filled at the first start."
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if cursor.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise ImproperlyConfigured("SQLite finds it damaged. Go back to a backup with `swarmweb restore`.")
    if pending:
        raise _Doubt(f"It is {counted(len(pending), 'migration')} behind. `swarmweb serve` will upgrade it.")
    return f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}, up to date."


def _preferences() -> Preferences:
    return Preferences() if _is_unmade() or database.pending_migrations() else preferences()


def _broker() -> str:
    if settings.REDIS_URL:
        check_redis()
        return "Redis answers. Agents run in `swarmweb worker`."
    folder = DataFolder(settings.DATA_DIR)
    running = f"which is running at {folder.last_url()}" if presence.has_server(folder) else "which is not running"
    return f"In memory, inside the server, {running}."


def _workers() -> str:
    if outage := missing_workers():
        raise _Doubt(str(outage))
    return "At least one is running."


def _address() -> str:
    url: str = settings.PUBLIC_URL
    if is_local_only():
        return f"{url}, which only this machine can reach."
    if not url.startswith("https://"):
        raise _Doubt(f"{url} is not encrypted, so passwords and tokens can be read on the way. Put TLS in front.")
    return f"{url}."


def _git() -> str:
    if not shutil.which("git"):
        raise ImproperlyConfigured("It is not on PATH. Install git.")
    said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False)
    if not (version := re.search(r"(\d+)\.(\d+)\S*", said.stdout)):
        raise ImproperlyConfigured(f"`git --version` does not work. {said.stderr}")
    if (int(version[1]), int(version[2])) < OLDEST_GIT:
        raise _Doubt(
            f"Version {version[0]} cannot merge teams' work. Install {OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later."
        )
    return f"Version {version[0]}."


def _sandbox() -> str:
    if not settings.SANDBOX:
        cause = "SWARMWEB_SANDBOX turns it off"
    elif sandbox.available():
        return "Commands run in bubblewrap."
    elif sys.platform != "linux":
        cause = "There is one only on Linux"
    elif not shutil.which("bwrap"):
        cause = "bubblewrap is not installed"
    elif APPARMOR_RESTRICTION.exists() and APPARMOR_RESTRICTION.read_text().strip() == "1":
        raise _Doubt(
            "AppArmor keeps bubblewrap from making user namespaces, so approved commands run with all of your rights. "
            f"On Ubuntu, give it a profile, and start Swarmweb again: {APPARMOR_REMEDY}"
        )
    else:
        cause = "bubblewrap is installed, but the system does not let it make user namespaces"
    raise _Doubt(f"{cause}, so approved commands run with all of your rights.")


def _provider(chosen: ChosenProvider, model: str) -> str:
    if not chosen.endpoint:
        raise ImproperlyConfigured(chosen.problem)
    from agents.llm.client import check_key  # slow to import

    source = chosen.variable or "The key saved under Settings"
    if chosen.provider != Provider.ANTHROPIC:
        source = f"{chosen.label} at {chosen.endpoint.host}, from {chosen.variable or 'Settings'},"
    if failure := check_key(chosen.endpoint, model):
        raise ImproperlyConfigured(f"{source} was tried on {model}. {failure}")
    return f"{source} works."


def _conversation(tier: Tier, server: Preferences) -> str:
    endpoint, model = chosen_provider().endpoint, server.tier_models[tier]
    assert endpoint
    usages = rehearse(endpoint, model, server.effort_of(tier))
    if (price := server.known_price(model)) is None:
        raise _Doubt(f"{model} works, but has no price, so its cost is a guess. Add it under Settings.")
    cost = sum(price.cost(Reported(usage, region=endpoint.billing_region)) for usage in usages)
    return f"{model} called a tool and used its result, for ${cost:.4f}."
