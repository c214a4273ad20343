"""Settings of the whole server: the master switch, the key, models, prices, rules and outlets."""

import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.actions.authority import require_admin
from agents.actions.caps import apply_new_caps
from agents.actions.controls import carry_on
from agents.actions.model_faults import resume_after_key_change
from agents.actions.rejudging import rejudge_everywhere
from agents.actions.validation import require_valid_rules, require_valid_settings
from agents.core.errors import Conflict, InvalidArgument
from agents.core.model_faults import HANDLING, ModelFault, Remedy
from agents.core.states import TeamStatus
from agents.core.teams import Rules
from agents.formats.claude_settings import read_rules
from agents.llm.messages import Endpoint
from agents.models import Preferences, Server, Team, preferences
from agents.outbox import after_commit, broadcast, locked, writing
from agents.permissions.rules import parse_rule
from agents.queries.key import endpoint_for, key_file, saved_key
from agents.queries.people import Person


def update_preferences(person: Person, changes: dict[str, Any]) -> Preferences:
    """Each of `models`, `prices`, `permissions` and `team_defaults` that is given is replaced whole."""
    require_admin(person)
    given = Preferences.parse(changes)
    if "enabled" in given.model_fields_set:
        raise InvalidArgument("the master switch has a route of its own.", field="enabled")
    require_valid_rules(given.permissions)
    require_valid_settings(given.team_defaults, as_defaults=True)
    with writing():
        server = _server()
        before = server.preferences.team_defaults
        server.preferences = server.preferences.overlaid(given)
        changed = [name for name, value in server.preferences.team_defaults if value != getattr(before, name)]
        server.defaults_changed_at |= dict.fromkeys(changed, timezone.now().isoformat())
        server.save()
    if "permissions" in given.model_fields_set:
        rejudge_everywhere(person.name)
    if given.model_fields_set & {"daily_budget_usd", "monthly_budget_usd", "budget_time_zone", "models", "prices"}:
        apply_new_caps()
    after_commit(broadcast.server_changed)
    return server.preferences


def with_imported_rules(rules: Rules, data: bytes) -> tuple[Rules, list[str]]:
    """These rules plus those of a Claude Code settings file, and what in the file had to be left out."""
    imported = read_rules(data, check=parse_rule)
    return rules.plus(allow=imported.allow, ask=imported.ask, deny=imported.deny), list(imported.skipped)


def set_enabled(person: Person, enabled: bool) -> None:
    """The master switch."""
    require_admin(person)
    if settings.ENABLE_SWARMS not in (None, enabled):
        raise Conflict("SWARMWEB_ENABLE_SWARMS sets this. Change the variable and restart.")
    with writing():
        server = _server()
        since = server.disabled_at
    if enabled and since:  # before the switch, so that no request expires in between
        for team in Team.objects.filter(status=TeamStatus.RUNNING):
            with locked(team) as team:
                carry_on(team, since)
    with writing():
        server = _server()
        server.preferences = server.preferences.overlaid(Preferences(enabled=enabled))
        server.disabled_at = None if enabled else since or timezone.now()
        server.save()
    after_commit(broadcast.server_changed)


def save_key(person: Person, key: str, workspace_id: str = "") -> list[str]:
    """Tries the key on every tier's model, and keeps it if any works. Gives what the others answered.

    An empty key means the saved one. It is kept in a file that only this account can read.
    """
    require_admin(person)
    if settings.ANTHROPIC_API_KEY:
        raise Conflict("ANTHROPIC_API_KEY is set, and wins over a key that is entered here.")
    key, workspace_id = key.strip() or saved_key()[0], workspace_id.strip()
    if not key or not key.isascii() or not key.isprintable():
        raise InvalidArgument("paste the whole key, on one line.", field="key")
    if not workspace_id.isascii() or not workspace_id.isprintable():
        raise InvalidArgument("paste the whole id, on one line.", field="workspace_id")
    problems = _try_every_tier(endpoint_for(key, workspace_id))
    with tempfile.NamedTemporaryFile("w", dir=key_file().parent, delete=False) as draft:
        draft.write(f"{key}\n{workspace_id}".strip())
    Path(draft.name).replace(key_file())
    resume_after_key_change()
    after_commit(broadcast.server_changed)
    return problems


def _try_every_tier(endpoint: Endpoint) -> list[str]:
    from agents.llm.client import check_key  # slow to import

    models, problems = list(dict.fromkeys(preferences().tier_models.values())), []
    for model in models:
        if failure := check_key(endpoint, model):
            problems.append(f"{model} did not answer. {failure}")
            if HANDLING[failure.kind].remedy == Remedy.SETTING or len(problems) == len(models):
                field = "workspace_id" if failure.kind == ModelFault.WORKSPACE else "key"
                raise InvalidArgument(f"it was not saved. {failure}", field=field)
    return problems


def remove_key(person: Person) -> None:
    require_admin(person)
    key_file().unlink(missing_ok=True)
    after_commit(broadcast.server_changed)


def _server() -> Server:
    return Server.objects.select_for_update().get_or_create(pk=1)[0]
