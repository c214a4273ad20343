"""Runs every finder, and puts what they find in order."""

from collections.abc import Callable, Iterable

from agents.core.findings import Finding
from agents.models import Team
from agents.queries.people import Person
from agents.reports.findings import approvals, backoff, cache, failures, installs, large_results, roster, shared_files
from agents.reports.findings.records import Records
from agents.reports.findings.remedies import is_offered

FINDERS: tuple[Callable[[Records], Iterable[Finding]], ...] = (
    approvals.find,
    large_results.find,
    cache.find,
    failures.find,
    installs.find,
    backoff.find,
    roster.find_serial_work,
    roster.find_idle_members,
    shared_files.find,
)
# One kind must not crowd the others out of a list that is read at a glance.
MOST_OF_A_KIND = 2


def findings_of(team: Team, reader: Person | None = None) -> list[Finding]:
    """Gives the findings of a team with its sub-teams, by their share of its duration or of its cost.

    They draw on other teams only as far as the reader sees those, and have only the remedies that the reader may apply.
    Without a reader they hold nothing but the team's own records, and so are fit to be stored or published.
    """
    records = Records(team, reader)

    def largest_first(found: Iterable[Finding]) -> list[Finding]:
        return sorted(found, key=records.share_of, reverse=True)

    found = largest_first(one for find in FINDERS for one in largest_first(find(records))[:MOST_OF_A_KIND])
    return [one if is_offered(one.remedy, records) else one.model_copy(update={"remedy": None}) for one in found]
