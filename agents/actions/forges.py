"""Adds and removes forges, whose tokens are kept in a file that only this account can read."""

import json

from django.utils import timezone

from agents.actions.authority import require_admin
from agents.actions.credential_files import write_privately
from agents.core.errors import InvalidArgument, NotFound
from agents.core.pull_requests import ForgeSpec, PullState
from agents.forges.addresses import forge_url
from agents.forges.catalog import try_token
from agents.forges.client import ForgeFault
from agents.forges.forge import Account
from agents.forges.logins import is_token
from agents.models import Forge, PullRequest
from agents.outbox import after_commit, broadcast, locked, writing
from agents.queries.forges import saved_tokens, tokens_file
from agents.queries.people import Person


def save_forge(person: Person, spec: ForgeSpec) -> Forge:
    """Tries the token, and keeps it in place of any earlier one for that forge."""
    require_admin(person)
    url, token = forge_url(spec.url), spec.token.strip()
    if not is_token(token):
        raise InvalidArgument("paste the whole token, on one line.", field="token")
    try:
        try_token(Account(spec.kind, url, token, "this form"))
    except ForgeFault as fault:
        if fault.status == 401:
            raise InvalidArgument(f"it was not saved, since {url} refused it.", field="token") from None
        raise InvalidArgument(f"it was not saved. {fault.message}", field="url") from None
    with writing():
        forge, _ = Forge.objects.update_or_create(url=url, defaults={"kind": spec.kind})
        _store(saved_tokens() | {url: token})
    for held_up in PullRequest.objects.filter(forge=url, status=PullState.OPEN, failures__gt=0):
        with locked(held_up) as held_up:
            held_up.change(due_at=timezone.now(), limited_until=None)
    after_commit(broadcast.server_changed)
    return forge


def remove_forge(person: Person, forge_id: int) -> None:
    require_admin(person)
    with writing():
        if not (forge := Forge.objects.filter(pk=forge_id).first()):
            raise NotFound(f"There is no forge {forge_id}.")
        _store({url: token for url, token in saved_tokens().items() if url != forge.url})
        forge.delete()
    after_commit(broadcast.server_changed)


def _store(tokens: dict[str, str]) -> None:
    write_privately(tokens_file(), json.dumps(tokens))
