"""Finds a roster that was larger than its work: members that only took turns, or that did nothing."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Subquery, Sum

from agents.core.findings import Evidence, Finding, FindingKind, Remedy, RemedyKind
from agents.core.states import MemberStatus
from agents.core.text import duration, in_a_list
from agents.core.timeline import SpanKind
from agents.models import Member, Message, ModelCall, PlaybookRun, ToolCall
from agents.reports.findings.records import OneAmount, Records
from agents.reports.timeline.tracks import KINDS

# Of the members' work, the most that may have been done beside the critical path. Hand-overs always overlap a little.
LARGEST_OVERLAP = 0.1
# In less time, a team has had no chance to work side by side.
FEWEST_SECONDS = 30

_WORK = (SpanKind.MODEL, SpanKind.TOOL)
_ONE_ENGINEER = Remedy(kind=RemedyKind.ONE_ENGINEER)


def find_serial_work(records: Records) -> Iterator[Finding]:
    """Its amount is what the hand-overs cost: the lead's steps, and the first step of each worker after the first."""
    if not _is_over(records):
        return
    timeline, lead = records.timeline, records.team.lead
    sums = {row.who.name: row.sums_between(row.born, max(row.born, timeline.end)) for row in timeline.rows.values()}
    worked = {name: sum(own[KINDS.index(kind)] for kind in _WORK) / 1000 for name, own in sums.items()}
    total, on_path = sum(worked.values()), sum(timeline.totals.get(kind, 0) for kind in _WORK)
    if total < FEWEST_SECONDS or total - on_path > LARGEST_OVERLAP * total:
        return
    idle = _idle(records)
    workers = [pk for pk in records.members if pk != lead.pk and pk not in idle and worked.get(records.name_of(pk))]
    if len(workers) < 2 or PlaybookRun.objects.filter(team__in=records.team_ids).exists():
        return  # A playbook's stages follow each other on purpose.
    first_step = Subquery(ModelCall.objects.filter(member=OuterRef("pk")).values("cost_usd")[:1])
    briefings = Member.objects.filter(pk__in=workers[1:]).aggregate(cost=Sum(first_step))["cost"] or 0
    cost, times = float(lead.cost_usd + briefings), [worked[records.name_of(pk)] for pk in workers]
    amount: OneAmount = {"cost_usd": cost} if cost else {"seconds": sum(times) - max(times)}
    yield Finding(
        kind=FindingKind.SERIAL_WORK,
        summary=f"{len(workers)} members worked one after another, so a team was no faster than one engineer.",
        detail=f"{in_a_list([*map(records.name_of, workers)])} worked for {duration(sum(times))} in all"
        + ", and this went on handing the work over" * bool(cost),
        evidence=Evidence(member=records.name_of(workers[1]), step=1),
        remedy=_ONE_ENGINEER,
        **amount,
    )


def find_idle_members(records: Records) -> Iterator[Finding]:
    if not (_is_over(records) and (idle := _idle(records))):
        return
    names, first = [*map(records.name_of, idle)], records.members[idle[0]]
    spawned = first.team.events.filter(subject=first.subject).values_list("seq", flat=True).first()
    yield Finding(
        kind=FindingKind.IDLE_MEMBER,
        summary=f"{f'{len(idle)} members were' if idle[1:] else 'A member was'} spawned and did nothing.",
        detail=f"{in_a_list(names)} made no call and wrote nothing",
        cost_usd=float(sum(records.members[pk].cost_usd for pk in idle)),
        evidence=Evidence(member=names[0], event=spawned),
        remedy=_ONE_ENGINEER,
    )


def _is_over(records: Records) -> bool:
    """Until the team has finished, a member's turn may be still to come."""
    team, has_worked = records.team, records.timeline.seconds > 0
    return len(records.members) > 1 and has_worked and (team.done or team.is_stopped)


def _idle(records: Records) -> list[int]:
    """One that failed or was stopped had no chance, and another program need not report what its members do."""
    acted = Exists(ToolCall.objects.filter(member=OuterRef("pk"))) | Exists(
        Message.objects.filter(author=OuterRef("pk"))
    )
    silent = Member.objects.filter(~acted, team__in=records.team_ids, is_lead=False, last_words="", cut_short="")
    rested = silent.filter(status__in=(MemberStatus.IDLE, MemberStatus.COMPLETED)).values_list("pk", flat=True)
    return [pk for pk in rested if pk in records.members and records.members[pk].capabilities.reports_cost]
