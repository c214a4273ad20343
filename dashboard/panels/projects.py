"""The list of projects, and a project's figures, teams and settings."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from django.db.models import Count, Max, Q, Sum

from agents.core.overview import Group
from agents.core.text import duration
from agents.models import Project
from agents.queries.overview import grouped
from agents.queries.projects import find_project, open_projects, owns, projects_of
from agents.reports.merged_changes import MergedChange, merged_changes_of
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.rows import rows_of
from dashboard.templatetags.ui import money

MOST_TEAMS = 12
LEAST_SLOTS = 10


@dataclass(frozen=True)
class Bar:
    """Its place and size are percentages of the chart."""

    change: MergedChange
    words: str
    x: str
    y: str
    width: str
    height: str


@dataclass(frozen=True)
class Chart:
    slug: str
    title: str
    median: str
    most: str
    median_y: str
    bars: list[Bar]


def project_of(page: Page) -> Project:
    return find_project(page.person, page.route["project_id"])


@panel("projects", "projects/list.html")
def project_list(page: Page) -> Context:
    """The latest to have had a team comes first. Every figure is of the teams that the person sees."""
    teams = page.person.teams().exclude(project=None).order_by().values("project")
    figures: dict[int, Any] = {
        row["project"]: row
        for row in teams.annotate(
            teams=Count("pk"),
            merged=Count("merged_at"),
            waiting=Count("pk", filter=Q(pk__in=page.needs.teams)),
            cost=Sum("cost_usd"),
            latest=Max("created_at"),
        )
    }
    listed = [(project, figures.get(project.pk, {})) for project in projects_of(page.person).defer("settings")]
    return {"projects": sorted(listed, key=lambda pair: pair[1].get("latest", pair[0].created_at), reverse=True)}


@panel("project-head", "projects/head.html")
def project_head(page: Page) -> Context:
    project = project_of(page)
    takes_teams = open_projects(page.person).filter(pk=project.pk).exists()
    return {"project": project, "takes_teams": takes_teams, "is_owner": owns(page.person, project)}


@panel("project-charts", "projects/charts.html")
def project_charts(page: Page) -> Context:
    changes = merged_changes_of(page.person.teams().filter(project=page.route["project_id"]))
    if not changes:
        return {}
    charts = [
        _chart("cost", "Cost", changes, [one.cost_usd for one in changes], money),
        _chart("time", "Time", changes, [one.seconds for one in changes], duration),
        _chart("decisions", "Decisions", changes, [one.decisions for one in changes], "{:g}".format),
    ]
    return {"changes": changes, "charts": charts}


@panel("project-teams", "projects/teams.html")
def project_teams(page: Page) -> Context:
    """Those that need the person come first, as on the overview, which has the rest."""
    groups = grouped(page.person.teams().filter(project=page.route["project_id"]), page.needs)
    ordered = [(team_id, group) for group in Group for team_id in groups[group]]
    return {"rows": rows_of(page, dict(ordered[:MOST_TEAMS])), "count": len(ordered)}


def _chart(
    slug: str, title: str, changes: list[MergedChange], values: list[float], in_words: Callable[[float], str]
) -> Chart:
    """A few bars keep a readable width. One of nothing is still drawn, as a sliver."""
    top, slot = max(values) or 1, 100 / max(len(values), LEAST_SLOTS)
    bars = []
    for index, (change, value) in enumerate(zip(changes, values, strict=True)):
        height = max(100 * value / top, 1.5)
        box = (index + 0.15) * slot, 100 - height, 0.7 * slot, height
        bars.append(Bar(change, in_words(value), *(f"{length:.2f}%" for length in box)))
    middle = median(values)
    return Chart(slug, title, in_words(middle), in_words(max(values)), f"{100 - 100 * middle / top:.2f}%", bars)
