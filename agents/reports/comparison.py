"""Sets teams side by side, each with the figures of its receipt and its timeline."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from agents.core.errors import Refusal
from agents.core.receipt import Receipt, ReceiptFile
from agents.core.timeline import SpanKind
from agents.models import ModelCall, Team
from agents.queries.folders import team_checkout
from agents.queries.standing import Standing, team_standings
from agents.reports.receipt import merged_changes, receipt_of
from agents.reports.timeline import timeline_of
from agents.repository.changes import recent_changes, with_diffs
from agents.repository.credits import ChangedFile

MOST_COMPARED = 4


@dataclass(frozen=True)
class Compared:
    """One root team. If all its work is merged, the receipt's check and files are those of its last merge."""

    team: Team
    standing: Standing
    receipt: Receipt
    seconds: float
    totals: dict[SpanKind, float]
    models: list[str]
    members: int
    start: str | None

    @property
    def added(self) -> int:
        return sum(file.added for file in self.receipt.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.receipt.files)


def compare(roots: Sequence[Team]) -> list[Compared]:
    standings = team_standings([team for root in roots for team in root.family()])
    return [_compared(root, standings[root.pk]) for root in roots]


def files_side_by_side(runs: Sequence[Compared]) -> dict[str, list[ReceiptFile | None]]:
    """Gives every path that any of them changed, with what each did to it."""
    by_path = [{file.path: file for file in run.receipt.files} for run in runs]
    return {path: [files.get(path) for files in by_path] for path in sorted(set().union(*by_path))}


def diff_of(run: Compared, path: str) -> ChangedFile | None:
    """Gives the file with its diff, or None if that team did not change it."""
    merge = run.receipt.merge
    changes = merged_changes(run.team, merge.number) if merge else recent_changes(run.team)
    if isinstance(changes, Refusal):
        return None
    with closing(with_diffs(run.team, changes, [file for file in changes.files if file.path == path])) as files:
        return next(files, None)


def _compared(root: Team, standing: Standing) -> Compared:
    timeline, checkout, family = timeline_of(root), team_checkout(root), list(root.family())
    models = ModelCall.objects.filter(team__in=family).order_by("model").values_list("model", flat=True).distinct()
    return Compared(
        team=root,
        standing=standing,
        receipt=receipt_of(root, recent_changes(root)),
        seconds=timeline.seconds,
        totals=timeline.totals,
        models=list(models),
        members=sum(team.members.count() for team in family),
        start=checkout.worktree.start.commit if checkout and checkout.worktree else None,
    )
