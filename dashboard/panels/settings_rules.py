"""The editor of the server's rules, or of those of the team in the address."""

from agents.models import preferences
from dashboard.forms.rules import RulesForm
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel

# An older team's rules are reached from its own settings.
TEAMS_OFFERED = 40


@panel("rule-editor", "settings/rule_editor.html")
def rule_editor(page: Page) -> Context | None:
    server = preferences().permissions
    if "team" in page.route:
        inherited = [(name, texts) for name, texts in server if texts]
        return _editor(dict(page.team.root.permissions), page.is_owner) | {"inherited": inherited}
    # They are shown to those whose teams they bind.
    return _editor(dict(server), page.person.is_admin) if page.person.is_admin or page.has_teams else None


@panel("team-rules", "settings/team_rules.html")
def team_rules(page: Page) -> Context:
    newest = page.person.teams().filter(parent=None, archived_at=None).reverse()
    return {"teams": newest.values("name")[:TEAMS_OFFERED]}


def _editor(rules: dict[str, list[str]], editable: bool) -> Context:
    form = RulesForm(initial=rules)
    for field in () if editable else form.fields.values():
        field.widget.attrs |= {"readonly": True, "placeholder": "None"}
    return {"form": form, "editable": editable}
