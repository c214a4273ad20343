"""Finds requests that held up the critical path, although people always approve their like."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from agents.core.errors import Refusal
from agents.core.findings import Finding, FindingKind, Remedy, RemedyKind
from agents.core.secret_files import is_secret
from agents.core.states import RequestStatus
from agents.core.text import counted, headline
from agents.core.timeline import SpanKind
from agents.core.tools.reported import command_in
from agents.models import PermissionRequest
from agents.permissions.gate import Command
from agents.permissions.proposals import propose
from agents.queries.attempts import attempt_of
from agents.reports.findings.records import Records

# Two approvals may be chance. A third, with no rejection, is a habit.
FEWEST_APPROVALS = 3
# A shorter wait is not worth a standing permission.
FEWEST_SECONDS = 10
# The latest that are read, of this team and again of earlier ones.
MOST_REQUESTS = 300

# Edits are taken together, since a rule for one file would seldom serve the next team.
_EDITS = ("Edit",)

Rules = tuple[str, ...]


def find(records: Records) -> Iterator[Finding]:
    if records.timeline.totals.get(SpanKind.PERSON, 0) < FEWEST_SECONDS:
        return
    own = _decided(records.team_ids)
    waits, groups = _waits(records, own), _by_rules(own)
    costly = {rules: group for rules, group in groups.items() if sum(waits[one.pk] for one in group) >= FEWEST_SECONDS}
    earlier = _by_rules(_decided(records.earlier_team_ids)) if costly else {}
    for rules, group in costly.items():
        alike = [*group, *earlier.get(rules, [])]
        if len(alike) < FEWEST_APPROVALS or _was_ever_refused(rules, groups, earlier):
            continue
        proposed = (_rule_for_edits(alike),) if rules == _EDITS else rules
        where = "in this project's latest teams" if rules in earlier else "in this run"
        yield Finding(
            kind=FindingKind.APPROVALS,
            summary=f"The run waited for requests that are always approved: {len(alike)} of {len(alike)} {where}.",
            subject=headline(", ".join(proposed), 200),
            detail=f"would have covered {len(group)} of this run's {counted(len(own), 'request')}",
            seconds=sum(waits[one.pk] for one in group),
            evidence=records.step_of(max(group, key=lambda one: waits[one.pk]).call_id),
            remedy=Remedy(kind=RemedyKind.RULE, value="\n".join(proposed)),
        )


def _decided(team_ids: list[int]) -> list[PermissionRequest]:
    """The latest that a person approved or rejected, oldest first."""
    decided = PermissionRequest.objects.filter(team__in=team_ids, decided_at__isnull=False).exclude(decided_by="")
    by_people = decided.filter(status__in=(RequestStatus.APPROVED, RequestStatus.REJECTED)).select_related("call")
    return list(by_people.defer("said", "call__result", "call__preview", "call__printed").reverse()[:MOST_REQUESTS])[
        ::-1
    ]


def _waits(records: Records, requests: list[PermissionRequest]) -> dict[int, float]:
    """A reply's requests wait together, and run in order. Each is charged the time by which it held up its member."""
    waits, reached = {}, dict[int, datetime]()
    for request in requests:
        assert request.decided_at
        since = max(request.created_at, reached.get(request.member_id, request.created_at))
        reached[request.member_id] = until = max(since, request.decided_at)
        waits[request.pk] = records.on_critical_path(request.member_id, SpanKind.PERSON, since, until)
    return waits


def _by_rules(requests: list[PermissionRequest]) -> dict[Rules, list[PermissionRequest]]:
    groups, known = defaultdict(list), dict[str, Rules]()
    for request in requests:
        if (verdict := request.call.verdict) and verdict.needs:
            if (needs := repr(verdict.needs)) not in known:
                known[needs] = _rules_for(request)
            groups[known[needs]].append(request)
    return {rules: group for rules, group in groups.items() if rules}


def _rules_for(request: PermissionRequest) -> Rules:
    """Those that Always allow would offer. None is proposed for a secret file, however often it was approved."""
    call, verdict = request.call, request.call.verdict
    assert verdict
    paths = [path for need in verdict.needs if need.tool in ("Read", "Edit") for path in need.subject]
    if any(is_secret(path) or path.startswith(("/", "~", "..")) for path in paths):
        return ()
    if command := command_in(call.tool, call.input):
        return tuple(propose(Command(command), verdict))
    if verdict.needs[0].tool == "Edit" and paths:
        return _EDITS
    with suppress(Refusal):  # An imported call may be of a tool that this server lacks.
        return tuple(propose(attempt_of(call).operation, verdict))
    return ()


def _was_ever_refused(rules: Rules, *histories: dict[Rules, list[PermissionRequest]]) -> bool:
    """An approval after an edit counts as a refusal, since a rule would have let the original through."""
    related = (group for history in histories for others, group in history.items() if set(others) & set(rules))
    return any(
        one.status == RequestStatus.REJECTED or one.call.edited_input is not None for group in related for one in group
    )


def _rule_for_edits(requests: list[PermissionRequest]) -> str:
    """Covers the deepest folder that holds all their files."""
    paths = [one.call.verdict.needs[0].subject[0] for one in requests if one.call.verdict]
    folder = posixpath.commonpath([posixpath.dirname(path) for path in paths])
    return f"Edit(./{folder}/**)" if re.fullmatch(r"[\w./-]+", folder) else "Edit(./**)"
