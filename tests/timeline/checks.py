"""What must hold for the timeline of any team, whatever has happened to it."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest

from agents.core.timeline import moment_at
from agents.models import Member
from agents.reports.timeline import cache, duration_of, timeline_of


def assert_the_timeline_is_sound(team):
    timeline = timeline_of(team)
    start, end = moment_at(timeline.start), moment_at(timeline.end)
    for member in Member.objects.filter(team__in=team.with_sub_teams()):
        _assert_spans_cover_the_life_of(member, team, timeline, end)
    path = timeline.critical_path
    assert [span.start for span in path] + [end] == [start] + [span.end for span in path]
    for part in path:
        assert any(
            (span.member, span.kind) == (part.member, part.kind) and span.start <= part.start < part.end <= span.end
            for span in timeline.spans
        ), part
    parts = Counter()
    for span in path:
        parts[span.kind] += span.seconds
    assert timeline.totals == pytest.approx(dict(parts))
    assert sum(timeline.totals.values()) == pytest.approx(timeline.seconds)
    assert duration_of(team) == timeline.seconds
    return timeline


def _assert_spans_cover_the_life_of(member, team, timeline, end):
    spans = [span for span in timeline.spans if span.member == member.name_in(team.pk)]
    spawned = member.team.events.filter(subject=member.subject).first().at
    if not spans:
        assert spawned > end - timedelta(milliseconds=1) or not timeline.seconds
        return
    assert spans[0].start <= spawned and spans[-1].end == end
    assert all(span.start < span.end for span in spans)
    assert all(one.end == following.start for one, following in pairwise(spans))


def assert_a_fresh_fold_gives_the_same(team):
    """The timeline that has been fed bit by bit equals the one that another process would make."""
    warm = timeline_of(team)
    cache.forget_all()
    cold = timeline_of(team)
    assert (cold.public(), cold.lulls) == (warm.public(), warm.lulls)
