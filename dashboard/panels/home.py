"""The overview: what happened since a person last looked, and what stands in the way of their teams' work."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Sum
from pydantic import ValidationError

from agents.core.errors import InvalidArgument
from agents.core.outcomes import Outcome, OutcomeName
from agents.core.overview import Group, TeamFilter
from agents.core.text import counted, in_a_list
from agents.models import Grant, Server, preferences
from agents.models.providers import NO_KEY, chosen_provider
from agents.queries.external import agent_backends
from agents.queries.folders import data_dir, disk_is_full
from agents.queries.key import configured_endpoint
from agents.queries.overview import grouped, last_look, matching
from agents.queries.projects import projects_of
from agents.workspace.shell import reserve
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.rows import Row, rows_of

ON_A_PAGE = 25

# Each group's heading, and how many of its teams the first page shows.
GROUPS = {
    Group.NEEDS_YOU: ("Needs you", 10),
    Group.TO_REVIEW: ("Ready to review", 6),
    Group.AT_WORK: ("At work", 10),
    Group.MERGED: ("Merged", 4),
    Group.OTHER: ("The rest", 4),
    Group.ARCHIVED: ("Archived", 4),
}
_NEWS = {
    Group.NEEDS_YOU: ("needs you", "need you"),
    Group.TO_REVIEW: ("is ready to review", "are ready to review"),
    Group.AT_WORK: ("is at work", "are at work"),
    Group.MERGED: ("was merged", "were merged"),
    Group.OTHER: ("ended with nothing to review", "ended with nothing to review"),
}


@dataclass(frozen=True)
class Section:
    group: Group
    heading: str
    count: int
    rows: list[Row]


@panel("obstacles", "home/obstacles.html")
def obstacles(page: Page) -> Context:
    cause = reserve.cause(data_dir())
    return {
        "disk_full": disk_is_full(),
        "disk_filled_by": cause[1] if cause and page.person.teams().filter(pk=cause[0]).exists() else "",
        "no_key": not (configured_endpoint() or agent_backends().exists()),
        "provider_problem": problem if (problem := chosen_provider().problem) != NO_KEY else "",
        "disabled": not preferences().swarms_enabled,
        "switch_is_fixed": settings.ENABLE_SWARMS is not None,
    }


@panel("overview-head", "home/head.html")
def overview_head(page: Page) -> Context:
    """It tells of all the person's teams, whatever the list below is narrowed to."""
    wanted, since = _filter_of(page), last_look(page.person)
    news = {group: page.groups[group] for group in _NEWS}
    for group, column in ((Group.MERGED, "merged_at"), (Group.OTHER, "ended_at")):
        if since:
            recent = set(page.person.teams().filter(**{f"{column}__gt": since}).values_list("pk", flat=True))
            news[group] = [pk for pk in news[group] if pk in recent]
    if not since:
        del news[Group.OTHER]
    told = [pk for ids in news.values() for pk in ids]
    projects = list(projects_of(page.person).order_by("name").values("pk", "name"))
    return {
        "since": since,
        "has_teams": any(page.groups.values()),
        "news": _in_words({group: len(ids) for group, ids in news.items() if ids}),
        "told": len(told),
        "spent": page.person.teams().filter(pk__in=told).aggregate(usd=Sum("cost_usd", default=0))["usd"],
        "briefing": _fresh_briefing(page, since),
        "wanted": wanted,
        "projects": projects,
        "project": next((one for one in projects if one["pk"] == wanted.project), None),
        "groups": [(group, heading, len(page.groups[group])) for group, (heading, _) in GROUPS.items()],
        "outcomes": [Outcome(name=name) for name in OutcomeName],
    }


def _in_words(counts: dict[Group, int]) -> str:
    parts = [
        f"{count if index else counted(count, 'team')} {_NEWS[group][count > 1]}"
        for index, (group, count) in enumerate(counts.items())
    ]
    return f"{in_a_list(parts)}." if parts else ""


def _fresh_briefing(page: Page, since: datetime | None) -> int | None:
    """The latest absence, if it is still on or ended after the person's last look."""
    away = Grant.objects.filter(away=True, team__in=page.person.teams()).only("returned_at").last()
    return away.pk if away and not (since and away.returned_at and away.returned_at <= since) else None


@panel("teams", "home/teams.html")
def team_list(page: Page) -> Context:
    """The first page has the latest few of each group. A group that is chosen has pages of its own."""
    wanted = _filter_of(page)
    is_narrowed = wanted.model_copy(update={"group": None}) != TeamFilter()
    groups = grouped(matching(page.person.teams(), wanted), page.needs) if is_narrowed else page.groups
    paged = Paginator(groups[wanted.group], ON_A_PAGE).get_page(page.number("page")) if wanted.group else None
    if wanted.group and paged is not None:
        shown = {wanted.group: list(paged)}
    else:
        shown = {group: ids[: GROUPS[group][1]] for group, ids in groups.items()}
        if not wanted.q:
            del shown[Group.ARCHIVED]
    rows = rows_of(page, {pk: group for group, ids in shown.items() for pk in ids})
    return {
        "sections": [
            Section(group, GROUPS[group][0], len(groups[group]), [row for row in rows if row.group == group])
            for group, ids in shown.items()
            if ids
        ],
        "paged": paged,
        "since": last_look(page.person),
        "has_teams": any(page.groups.values()),
        "is_filtered": wanted != TeamFilter(),
        "archived": 0 if Group.ARCHIVED in shown else len(groups[Group.ARCHIVED]),
    }


def _filter_of(page: Page) -> TeamFilter:
    given = {name: page.query[name] for name in ("q", "outcome", "group") if name in page.query}
    try:
        return TeamFilter.model_validate(given | {"project": page.number("project")})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidArgument(f"{fault['loc'][0]}: {fault['msg']}.") from None


@panel("restored", "shell/restored.html")
def restored_notice(page: Page) -> Context | None:
    """Only administrators get the report, because it names teams that others may not see."""
    restore = Server.objects.exclude(restored_at=None).values_list("restored_at", "restore_report").first()
    if restore is None:
        return None
    restored_at, report = restore
    return {"restored_at": restored_at, "report": report.splitlines() if page.person.is_admin else []}
