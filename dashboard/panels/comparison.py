"""Compare: teams side by side. `?with=` names the others, and `?file=` opens their diffs of one file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from agents.core.text import duration
from agents.core.timeline import KIND_WORDS, SpanKind, whole_parts
from agents.models import Team
from agents.queries.beginnings import runs_of
from agents.reports.comparison import MOST_COMPARED, Compared, compare, diff_of, files_side_by_side
from dashboard.access import compared_teams
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel
from dashboard.panels.rows import Line, subject_of
from dashboard.templatetags.ui import money

MOST_FILES = 100
MOST_OFFERED = 12
LONGEST_DIFF = 100_000


@dataclass(frozen=True)
class Figure:
    """`share` is its percentage of the largest in its row. `note` sets it against the first team's."""

    words: str
    share: str
    note: str = ""
    is_better: bool = False


@panel("comparison", "projects/compare.html")
def comparison(page: Page) -> Context:
    teams = compared_teams(page.person, page.team, page.query.get("with", ""))
    runs = compare(teams)
    files = files_side_by_side(runs)
    path = page.query.get("file")
    return {
        "subject": subject_of(page.team.root),
        "columns": [_column(page, teams, run, letter) for run, letter in zip(runs, ascii_uppercase, strict=False)],
        "cost": _figures([float(team.cost_usd) for team in teams], money, runs),
        "time": _figures([run.seconds for run in runs], duration, runs),
        "causes": _causes(runs),
        "differences": _differences(runs),
        "files": list(files.items())[:MOST_FILES],
        "more_files": max(len(files) - MOST_FILES, 0),
        "opened": path,
        "diffs": [diff_of(run, path) for run in runs] if path and path in files else [],
        "longest_diff": LONGEST_DIFF,
        "offered": _offered(page, teams),
        "may_rerun": page.is_owner and page.person.may_create_teams and page.team.kind.can_run_again,
    }


def _column(page: Page, teams: list[Team], run: Compared, letter: str) -> Context:
    others = [team for team in teams if team not in (run.team, page.team.root)]
    return {
        "letter": letter,
        "run": run,
        "line": Line(run.standing.tone, run.standing.title, ""),
        "models": ", ".join(model.removeprefix("claude-") for model in run.models),
        "without": _address(page, others) if others and run.team != page.team.root else "",
    }


def _figures(values: list[float], in_words: Callable[[float], str], runs: Sequence[Compared]) -> list[Figure]:
    """Less is only called better of work that succeeded, since a team that gives up is always cheap."""
    figures, first = [], values[0]
    for value, run in zip(values, runs, strict=True):
        change = round(100 * (value - first) / first) if first and run.standing.outcome else 0
        note = f"{abs(change)}% {'less' if change < 0 else 'more'} than A" if change else ""
        is_better = change < 0 and bool(run.standing.outcome and run.standing.outcome.is_success)
        figures.append(Figure(in_words(value), _share(value, max(values)), note, is_better))
    return figures


def _causes(runs: Sequence[Compared]) -> list[tuple[SpanKind, str, list[Figure]]]:
    """Lists each cause of time that any of them has. All bars are on the scale of the longest run."""
    parts, longest = [dict(whole_parts(run.totals)) for run in runs], max(run.seconds for run in runs)
    rows = {kind: [one.get(kind, 0) for one in parts] for kind in SpanKind}
    return [
        (kind, KIND_WORDS[kind][0], [Figure(duration(one) if one else "", _share(one, longest)) for one in seconds])
        for kind, seconds in rows.items()
        if any(seconds)
    ]


def _share(value: float, most: float) -> str:
    return f"{100 * value / most if most else 0:.1f}%"


def _differences(runs: Sequence[Compared]) -> list[str]:
    """Names what makes the comparison less than fair."""
    starts = {run.start for run in runs}
    differing = {
        "They have different goals.": len({run.team.goal for run in runs}) > 1,
        "They started from different commits.": len(starts - {None}) > 1,
        "A team with no worktree started from whatever its folder held then.": None in starts and len(runs) > 1,
        "They have different checks.": len({run.team.check_command for run in runs}) > 1,
    }
    return [words for words, holds in differing.items() if holds]


def _offered(page: Page, teams: list[Team]) -> list[tuple[Team, str]]:
    """Lists teams to add, each with the address that does: other runs of the goal, and then the project's latest."""
    root = page.team.root
    if len(teams) >= MOST_COMPARED:
        return []
    neighbours = page.person.teams().filter(project=root.project_id, parent=None)
    candidates = [*runs_of(page.person, root).reverse()[:MOST_OFFERED], *neighbours.reverse()[:MOST_OFFERED]]
    others = [team for team in teams if team != root]
    fresh = [team for team in dict.fromkeys(candidates) if team not in teams][:MOST_OFFERED]
    return [(team, _address(page, [*others, team])) for team in fresh]


def _address(page: Page, others: list[Team]) -> str:
    return page.link(**{"with": ",".join(team.name for team in others)})
