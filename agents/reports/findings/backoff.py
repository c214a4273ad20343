"""Finds a run that spent much of its time waiting to call the model again."""

from bisect import bisect_left
from collections.abc import Iterator

from agents.core.findings import Evidence, Finding, FindingKind, Remedy, RemedyKind
from agents.core.states import Wait
from agents.core.timeline import SpanKind
from agents.queries.members import model_of
from agents.reports.findings.records import Records
from agents.reports.timeline import Timeline
from agents.reports.timeline.tracks import KINDS, Doing, Row

# Of the critical path. Some back-off is the ordinary price of a busy service.
SMALLEST_SHARE = 0.2
# A run that is only seconds long is not worth another model.
FEWEST_SECONDS = 10

# A bad key, a lack of credit or a spending cap would hold up any other model too.
_MODELS_OWN = (Wait.RATE_LIMIT, Wait.RETRY)


def find(records: Records) -> Iterator[Finding]:
    timeline = records.timeline
    seconds = timeline.totals.get(SpanKind.BACKOFF, 0)
    if seconds < max(FEWEST_SECONDS, SMALLEST_SHARE * timeline.seconds):
        return
    row, doing = _typical_wait(timeline, seconds)
    member = next(one for pk, one in records.members.items() if records.name_of(pk) == row.who.name)
    failed = member.model_calls.exclude(fault="").values_list("model", flat=True).last()
    model, began = failed or model_of(member, records.server), member.team.events.filter(seq=doing.event or 0).first()
    is_the_models = began and began.data.get("member", {}).get("waiting_for") in _MODELS_OWN
    yield Finding(
        kind=FindingKind.BACKOFF,
        summary=f"Back-off took {seconds / timeline.seconds:.0%} of the run.",
        subject=model,
        detail=f"({doing.label})" if doing.label else "",
        seconds=seconds,
        evidence=Evidence(member=row.who.name, event=doing.event),
        remedy=Remedy(kind=RemedyKind.MODEL, value=model) if is_the_models else None,
    )


def _typical_wait(timeline: Timeline, seconds: float) -> tuple[Row, Doing]:
    """The span in which the path's back-off reaches its half. Bisection finds it without listing the spans."""

    def waited_until(time: int) -> int:
        leg = timeline.leg_at(time)
        return leg.sums_until(timeline.rows[leg.track], time)[KINDS.index(SpanKind.BACKOFF)]

    time = timeline.start + bisect_left(range(timeline.start, timeline.end), seconds * 500, key=waited_until) - 1
    row = timeline.rows[timeline.leg_at(time).track]
    return row, row.doing_of(row.index_at(time))
