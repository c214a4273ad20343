"""A running team's settings. Being live, a form never saves an old value over one that has changed since."""

from django.contrib.auth.models import User
from django.db.models import Q

from agents.core.states import GONE
from agents.models import preferences
from agents.queries.members import all_roles
from dashboard.forms.accounts import RIGHTS
from dashboard.forms.fields import model_choices
from dashboard.forms.server import TiersForm
from dashboard.forms.team_settings import RunningTeamForm
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel


@panel("team-settings", "settings/settings_form.html")
def team_settings(page: Page) -> Context:
    root = page.team.root
    form = RunningTeamForm(page.person, root)
    return {"form": form, "root": root, "note": "Changes apply from each member's next step."}


@panel("team-models", "settings/team/model_sections.html")
def team_models(page: Page) -> Context:
    server, roles, chosen = preferences(), all_roles(), page.team.root.settings.models
    tiers, priced = server.catalog.tiers_with(chosen), server.price_table
    members = [
        (
            member,
            model_choices([*priced, member.model], tiers[(roles.get(member.role) or member.definition).tier]),
        )
        for member in page.members
        if member.status not in GONE and member.capabilities.has_conversation
    ]
    return {"tiers": TiersForm(server.tier_models, chosen), "members": members}


@panel("team-people", "settings/team/access.html")
def team_people(page: Page) -> Context:
    root = page.team.root
    accesses = root.accesses.filter(user__is_superuser=False).select_related("user")
    active = User.objects.filter(is_active=True).order_by("username")
    return {
        "administrators": active.filter(is_superuser=True),
        "accesses": accesses,
        "others": active.exclude(Q(is_superuser=True) | Q(accesses__team=root)),
        "rights": RIGHTS,
    }
