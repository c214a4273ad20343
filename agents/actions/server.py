"""Settings of the whole server: the master switch, models, prices, rules and outlets."""

from typing import Any

from django.conf import settings
from django.utils import timezone

from agents.actions.authority import require_admin
from agents.actions.caps import apply_new_caps
from agents.actions.controls import carry_on
from agents.actions.rejudging import rejudge_everywhere
from agents.actions.validation import require_valid_rules, require_valid_settings
from agents.core.errors import Conflict, InvalidArgument
from agents.core.model_catalog import ModelChoices
from agents.core.states import TeamStatus
from agents.core.teams import Rules
from agents.formats.claude_settings import read_rules
from agents.models import Preferences, Server, Team
from agents.models.providers import chosen_provider
from agents.outbox import after_commit, broadcast, locked, writing
from agents.permissions.rules import parse_rule
from agents.queries.people import Person


def update_preferences(person: Person, changes: dict[str, Any]) -> Preferences:
    """Each part that is given is replaced whole. `models` and `prices` are those of the provider that is in use."""
    require_admin(person)
    given = Preferences.parse(changes)
    if "enabled" in given.model_fields_set:
        raise InvalidArgument("the master switch has a route of its own.", field="enabled")
    require_valid_rules(given.permissions)
    choices = {name: getattr(given, name) for name in ModelChoices.model_fields if name in changes}
    others = Preferences.model_construct(given.model_fields_set - {*choices}, **dict(given))
    require_valid_settings(given.team_defaults, as_defaults=True)
    with writing():
        server = locked_server()
        before = server.preferences.team_defaults
        server.preferences = server.preferences.overlaid(others).with_choices(chosen_provider().provider, **choices)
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
        server = locked_server()
        since = server.disabled_at
    if enabled and since:  # before the switch, so that no request expires in between
        for team in Team.objects.filter(status=TeamStatus.RUNNING):
            with locked(team) as team:
                carry_on(team, since)
    with writing():
        server = locked_server()
        server.preferences = server.preferences.overlaid(Preferences(enabled=enabled))
        server.disabled_at = None if enabled else since or timezone.now()
        server.save()
    after_commit(broadcast.server_changed)


def locked_server() -> Server:
    return Server.objects.select_for_update().get_or_create(pk=1)[0]
