"""Finds a command that failed in the same way several times."""

import re
from collections import defaultdict
from collections.abc import Iterator

from django.db.models.functions import Right

from agents.core.findings import Finding, FindingKind, Remedy, RemedyKind
from agents.core.text import headline
from agents.core.tools.reported import command_in
from agents.models import ToolCall
from agents.models.ledger import HAS_FAILED
from agents.reports.findings.installs import installs_in
from agents.reports.findings.records import Records

# A second try tells a flaky failure from a real one. A third tells nothing new.
FEWEST_FAILURES = 3
# The latest that are read.
MOST_FAILURES = 200
# A program says why it failed at the end of its output.
COMPARED_CHARACTERS = 600
NOT_FOUND = 127

# Times and addresses differ between two runs that fail alike. Counts, such as that of failed tests, are progress.
_INCIDENTAL = re.compile(r"\d+(?:[.:]\d+)+|\b\d+ ?m?s\b|0x[0-9a-f]+")


def find(records: Records) -> Iterator[Finding]:
    failed = records.calls.filter(HAS_FAILED, started_at__isnull=False).defer("result", "printed", "verdict", "preview")
    groups: dict[tuple[str, int | None, str], list[ToolCall]] = defaultdict(list)
    for call in failed.annotate(ending=Right("result", 2 * COMPARED_CHARACTERS)).reverse()[:MOST_FAILURES]:
        if command := command_in(call.tool, call.arguments):
            ending = _INCIDENTAL.sub("", vars(call)["ending"])[-COMPARED_CHARACTERS:]
            groups[" ".join(command.split()), call.exit_code or call.pipeline_exit_code, ending].append(call)
    for (command, exit_code, _), calls in sorted(groups.items(), key=lambda group: -len(group[1]))[:FEWEST_FAILURES]:
        if len(calls) >= FEWEST_FAILURES:
            cure = _install_after(records, calls[0])
            yield Finding(
                kind=FindingKind.REPEATED_FAILURE,
                summary=f"A command failed in the same way {len(calls)} times.",
                subject=headline(command, 200),
                detail=f"with exit code {exit_code}" if exit_code else "",
                evidence=records.step_of(calls[-1].pk),
                remedy=Remedy(kind=RemedyKind.SETUP, value=cure) if cure or exit_code == NOT_FOUND else None,
                **records.spent_on(calls),
            )


def _install_after(records: Records, last_failure: ToolCall) -> str:
    """The first install after the last of the failures, which is probably what ended them."""
    later = installs_in(records.calls.filter(pk__gt=last_failure.pk))
    return later[0][1].command if later else ""
