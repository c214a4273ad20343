"""Finds an install that was repeated, within the team or by the project's earlier teams."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from agents.core.findings import Finding, FindingKind, Remedy, RemedyKind
from agents.core.states import CallStatus
from agents.core.text import counted, headline
from agents.core.tools.reported import COMMAND_TOOLS, command_in
from agents.models import ToolCall
from agents.models.ledger import HAS_FAILED
from agents.reports.findings.install_commands import TELLING_WORDS, Install, install_in
from agents.reports.findings.records import Records

# The first time, nobody could know that it would be needed.
FEWEST_RUNS = 2
# The latest commands that are read, of those that may be installs.
MOST_COMMANDS = 100


def find(records: Records) -> Iterator[Finding]:
    groups: dict[str, list[tuple[ToolCall, Install]]] = defaultdict(list)
    for call, install in installs_in(records.calls):
        groups[install.packages].append((call, install))
    earlier = installs_in(ToolCall.objects.filter(team__in=records.earlier_team_ids)) if groups else []
    for packages, runs in groups.items():
        teams = {call.team_id for call, install in earlier if install.packages == packages}
        if len(runs) + len(teams) < FEWEST_RUNS:
            continue
        first, install = runs[0]
        here = f"An install ran {len(runs)} times" if runs[1:] else "An install ran again"
        yield Finding(
            kind=FindingKind.REPEATED_INSTALL,
            summary=f"{here}, after {counted(len(teams), 'earlier team')} had run it too." if teams else f"{here}.",
            subject=headline(install.command, 200),
            evidence=records.step_of(first.pk),
            remedy=Remedy(kind=RemedyKind.SETUP, value=install.command),
            **records.spent_on([call for call, _ in runs]),
        )


def installs_in(calls: QuerySet[ToolCall]) -> list[tuple[ToolCall, Install]]:
    """Those that succeeded, oldest first."""
    may_install = reduce(or_, (Q(input__contains=word) for word in TELLING_WORDS))
    found = sorted(calls.filter(may_install, tool__in=COMMAND_TOOLS).order_by().values_list("pk", flat=True))
    latest = ToolCall.objects.filter(
        pk__in=found[-MOST_COMMANDS:], status=CallStatus.DONE, in_background=False
    ).exclude(HAS_FAILED)
    return [
        (call, install)
        for call in latest.defer("result", "printed", "verdict")
        if (install := install_in(command_in(call.tool, call.arguments) or ""))
    ]
