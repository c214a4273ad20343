"""The audit, as a page and as files."""

from datetime import UTC, datetime, time
from typing import Any, get_args

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.core.errors import InvalidArgument
from agents.core.text import storable
from agents.queries.people import Person
from agents.reports.audit import Audit, AuditFilter, DecisionOutcome, as_csv, as_json_lines
from dashboard.access import person_of, teams_under
from dashboard.api.downloads import CSV, JSON_LINES, download
from dashboard.views.responses import refusable

PER_PAGE = 50
# An older team is reached by its address, as from that team's inbox.
TEAMS_OFFERED = 40

_KINDS = {
    "request": "Requests",
    "answer": "Questions",
    "grant": "Grants",
    "call": "Calls decided by rules",
    "merge": "Forced merges",
}
_FORMATS = {"csv": (as_csv, CSV), "jsonl": (as_json_lines, JSON_LINES)}


class Filters(forms.Form):
    team = forms.CharField(required=False, widget=forms.Select)
    kind = forms.ChoiceField(required=False, choices={"": "Everything"} | _KINDS)
    outcome = forms.ChoiceField(
        required=False, choices={"": "Any"} | {name: name.capitalize() for name in get_args(DecisionOutcome)}
    )
    member = forms.CharField(required=False, max_length=150)
    by = forms.CharField(required=False, max_length=150, label="Decided by")
    since = forms.DateField(required=False, label="From (UTC)", widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, label="To (UTC)", widget=forms.DateInput({"type": "date"}))

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET)
        self.person: Person = person_of(request)
        newest = self.person.teams().reverse().values_list("name", flat=True)[:TEAMS_OFFERED]
        names = dict.fromkeys(filter(None, [*newest, storable(request.GET.get("team", ""))]))
        self.fields["team"].widget.choices = [("", "All teams"), *((name, name) for name in names)]

    def audit(self) -> Audit:
        if not self.is_valid():
            raise InvalidArgument(" ".join(f"{self[name].label}: {faults[0]}" for name, faults in self.errors.items()))
        wanted: dict[str, Any] = {name: value for name, value in self.cleaned_data.items() if value}
        for name, edge in (("since", time.min), ("until", time.max)):
            if name in wanted:
                wanted[name] = datetime.combine(wanted[name], edge, UTC)
        teams = teams_under(self.person, wanted.pop("team", ""))
        return Audit(teams, AuditFilter.parse(wanted))


@require_safe
@refusable
def history(request: HttpRequest) -> HttpResponse:
    filters = Filters(request)
    pages: Paginator[Any] = Paginator(filters.audit(), PER_PAGE)  # type: ignore[arg-type]
    context = {"filters": filters, "decisions": pages.get_page(request.GET.get("page"))}
    return render(request, "inbox/history.html", context)


@require_safe
@refusable
def export(request: HttpRequest, extension: str) -> HttpResponseBase:
    write, content_type = _FORMATS[extension]
    return download(f"swarmweb-audit.{extension}", content_type, write(Filters(request).audit()))
