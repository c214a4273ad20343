from typing import Literal

from pydantic import Field

from agents.actions.server import with_imported_rules
from agents.actions.validation import require_valid_rules
from agents.core.schema import ExactWords, Line, Schema
from agents.core.teams import Rules
from agents.models import preferences
from agents.models.base import State
from agents.permissions.gate import Part, Ruling, Verdict
from agents.queries.trials import try_call
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import FILE_AS_BODY, Output, Router

router = Router()


class Trial(Schema):
    tool: Literal["Bash", "Edit", "Read", "WebFetch", "MCP"] = "Bash"
    subject: ExactWords = Field(description="A command, path, URL or tool's name.", examples=["pytest && git push"])
    team: Line | None = Field(None, description="Without one, it is tried on a new team, under the server's rules.")
    rules: Rules | None = Field(None, description="In place of the saved ones.")


class VerdictOut(Output):
    outcome: Ruling
    rule: str = Field(description="Empty if a default or the mode decided.")
    reason: str
    parts: list[Part] = Field(description="A command in slices, each with its own outcome.")


class Imported(Output):
    rules: Rules
    skipped: list[str] = Field(description="What was left out, and why.")


@router.post("/rules/try", response=VerdictOut)
def try_rules(request: Request, body: Trial) -> Verdict:
    """See what the rules would say to a call. Nothing runs, and grants are left out."""
    team = access.get_team(request.auth, body.team) if body.team else None
    shown = request.auth.is_admin or request.auth.teams().exists()  # the server's rules are not for outsiders
    rules = body.rules or (team.root.permissions if team else preferences().permissions if shown else Rules())
    require_valid_rules(rules)
    return try_call(rules, body.tool, body.subject, team)


@router.post("/rules/import", response=Imported, openapi_extra=FILE_AS_BODY)
def import_rules(request: Request) -> State:
    """Read the rules out of a Claude Code `settings.json`, which is the body. Nothing is saved."""
    rules, skipped = with_imported_rules(Rules(), request.body)
    return {"rules": rules, "skipped": skipped}
