"""Registers and tries the commands that can take members' turns."""

import os
from contextlib import suppress
from pathlib import Path

from agents.actions.authority import require_admin
from agents.actions.status import launch
from agents.actions.withdrawals import changes_in, trust_in_backend
from agents.core.errors import Confirmation, Conflict, Forbidden, InvalidArgument, NotFound, require_confirmation
from agents.core.external import BackendSpec
from agents.core.states import LIVE, Protocol
from agents.core.text import headline, storable
from agents.drivers.acp.presets.catalog import PRESETS, recognised
from agents.drivers.acp.trial import try_agent
from agents.models import Backend, preferences
from agents.outbox import after_commit, broadcast, locked, writing
from agents.queries.external import running_on
from agents.queries.folders import data_dir
from agents.queries.people import Person

_PROGRAM = ("protocol", "preset", "command", "model", "folders", "variables")


def register(person: Person, spec: BackendSpec, *, confirmed: Confirmation = False) -> Backend:
    """Register a backend. Replacing the program of one of the same name needs a confirmation."""
    require_admin(person)
    spec = _completed(spec)
    columns = spec.model_dump() | {"preset": spec.preset or ""}
    if replaced := _replaced_by(spec):
        if replaced.protocol != spec.protocol:
            raise Conflict(f"{replaced} has the protocol {replaced.protocol}. Remove it first, or choose another name.")
        require_confirmation(_consequences(replaced, spec), confirmed)
        _withdraw(person, replaced, "replaced")
    with writing():
        if not replaced and _replaced_by(spec):
            raise Conflict(f"Someone else has just registered {spec.name}. Look at the list, and add it again.")
        backend, _ = Backend.objects.update_or_create(name__iexact=spec.name, defaults=columns)
    if replaced:
        _restart_members(backend)
        _withdraw(person, backend, "replaced")  # again, for whatever the old processes asked meanwhile
    after_commit(broadcast.server_changed)
    return backend


def _completed(spec: BackendSpec) -> BackendSpec:
    """Gives an agent its preset's command, or its command's preset."""
    if spec.protocol != Protocol.ACP:
        return spec
    name = spec.preset or recognised(spec.command)
    if spec.model.strip() and not name:
        raise InvalidArgument("only a preset takes one. Name it in the agent's command or variables.", field="model")
    command = spec.command.strip() or PRESETS[name].command
    folders = [_showable(typed) for typed in spec.folders]
    return spec.model_copy(
        update={"preset": name or None, "command": command, "model": spec.model.strip(), "folders": folders}
    )


def _showable(typed: str) -> str:
    given = os.path.expanduser(storable(typed).strip())  # noqa: PTH111 (it never raises)
    path = Path(os.path.realpath(given))
    if not (Path(given).is_absolute() and os.path.exists(path)):  # noqa: PTH110 (the same)
        raise InvalidArgument(f"there is nothing at the full path {headline(typed)} on the server.", field="folders")
    holds_too_much = Path.home().resolve().is_relative_to(path) or str(path) in ("/tmp", "/var", "/var/tmp")
    if holds_too_much or path.is_relative_to(data_dir()) or path.parts[1] in ("dev", "proc", "run"):
        raise Forbidden(f"{path} would show far more than an agent needs. Name its own files.", field="folders")
    return given


def try_out(person: Person, name: str) -> str:
    backend = find_backend(person, name)
    if backend.protocol != Protocol.ACP:
        raise Conflict(f"{backend} calls Swarmweb itself, so it can be tried only as a member of a team.")
    return try_agent(backend)


def remove(person: Person, name: str) -> None:
    """Remove a backend that no live member runs on, and end the grants of the members that did."""
    backend = find_backend(person, name)
    _require_unused(backend)
    _withdraw(person, backend, "removed")
    with writing():
        _require_unused(backend)
        backend.delete()
    after_commit(broadcast.server_changed)


def find_backend(person: Person, name: str) -> Backend:
    require_admin(person)
    if backend := Backend.objects.filter(name__iexact=name).first():
        return backend
    raise NotFound(f"There is no backend named {headline(name)!r}.")


def _require_unused(backend: Backend) -> None:
    if members := running_on(backend):
        raise Conflict(f"{backend} is in use. Stop these first: {headline(', '.join(members), 300)}.")
    if preferences().team_defaults.backend.lower() == backend.name.lower():
        raise Conflict(f"{backend} is the backend of new teams. Choose another under Team defaults first.")


def _replaced_by(spec: BackendSpec) -> Backend | None:
    """The backend of the same name, if it is another program. A new purpose does not make it one."""
    old = Backend.objects.filter(name__iexact=spec.name).first()
    return (
        old if old and any((getattr(old, name) or None) != (getattr(spec, name) or None) for name in _PROGRAM) else None
    )


def _consequences(old: Backend, new: BackendSpec) -> str:
    members = headline(", ".join(running_on(old)), 300)
    sentences = [
        f"This replaces the backend {old.name} ({headline(old.command, 300)}).",
        changes_in("Variables", old.variables, new.variables),
        trust_in_backend(old).in_words(),
        members and f"These members' processes will be ended, and go on with the new command: {members}.",
    ]
    return " ".join(filter(None, sentences))


def _withdraw(person: Person, backend: Backend, fate: str) -> None:
    trust_in_backend(backend).withdraw(f"your backend {backend.name} was {fate}", person.name)


def _restart_members(backend: Backend) -> None:
    """End the old program's processes, which could otherwise go on raising cards for the new one to inherit."""
    for member in backend.members.filter(status__in=LIVE):
        with suppress(NotFound), locked(member) as member:
            if member.live:
                member.change(lease_token=member.lease_token + 1, leased_until=None, token_digest=None)
                launch(member)
