"""Finds files that this team and another of its project have both changed, while neither is merged."""

from collections.abc import Iterator

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum

from agents.core.findings import Evidence, Finding, FindingKind, Remedy, RemedyKind
from agents.core.states import WriteKind
from agents.core.text import headline
from agents.models import FileWrite, ModelCall, Team
from agents.reports.findings.records import Records
from agents.repository.changes import latest_merge

# The project's latest unmerged teams that are compared. Older work that nobody has merged is rarely still wanted.
MOST_TEAMS = 8
# The most files that are compared, and the latest writes to them that are priced.
MOST_FILES, MOST_WRITES = 1_000, 100

# A team with no branch has nothing to merge. One that has just been measured as empty has undone all its work.
_UNMERGED = Q(merged_at=None, archived_at=None) & ~Q(branch="") & ~Q(files_changed=0, refresh_due_at=None)


def find(records: Records) -> Iterator[Finding]:
    """Its amount is the work at stake: what this team's steps that changed those files cost."""
    root, reader = records.team, records.reader
    others = list(
        records.neighbours.filter(_UNMERGED, Exists(FileWrite.objects.filter(team=OuterRef("pk"))))[:MOST_TEAMS]
    )
    if not (reader and others and Team.objects.filter(_UNMERGED, pk=root.pk).exists()):
        return
    writes = _new_writes(root)
    own = _changed(writes)[:MOST_FILES]
    for other in others if own else ():
        if not (shared := _changed(_new_writes(other).filter(path__in=own))):
            continue
        latest = writes.filter(path__in=shared).order_by("-pk").values("call__reply")[:MOST_WRITES]
        cost = ModelCall.objects.filter(reply__in=latest).aggregate(cost=Sum("cost_usd", default=0))["cost"]
        is_seen, files = reader.right_in(other) is not None, f"{len(shared)} files were" if shared[1:] else "A file was"
        yield Finding(
            kind=FindingKind.SHARED_FILE,
            summary=f"{files} also changed by {other.name if is_seen else 'another team'}, and neither team is merged.",
            subject=headline(shared[0], 200),
            detail=f"{f'and {len(shared) - 1} more ' if shared[1:] else ''}may conflict when the second is merged",
            cost_usd=float(cost),
            evidence=Evidence(file=shared[0]),
            remedy=Remedy(kind=RemedyKind.OTHER_TEAM, value=other.name) if is_seen else None,
        )


def _new_writes(root: Team) -> QuerySet[FileWrite]:
    """A merge brings in changes that were made elsewhere, and those are listed where they were made."""
    writes, merged = root.file_writes.exclude(kind=WriteKind.MERGE), latest_merge(root)
    return writes.filter(at__gt=merged.at) if merged else writes


def _changed(writes: QuerySet[FileWrite]) -> list[str]:
    """The paths, in order, but for those whose latest change was undone."""
    latest = (
        writes.order_by("path").values_list("path").annotate(Max("pk"), undone=Max("pk", filter=Q(kind=WriteKind.UNDO)))
    )
    return [path for path, last, undone in latest if last != undone]
