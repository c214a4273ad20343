"""Traces each hunk of a diff to the steps that wrote it.

Every recorded write says which version of a file it began with, which it left, and which lines it replaced. Replaying
those from the diff's old side gives each line its writer. A version that no write left breaks the chain, and the hunks
are then uncertain. Nothing is guessed from a line's text.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from agents.core.receipt import HunkOrigin
from agents.core.states import WriteKind
from agents.models import Team
from agents.queries.steps import steps_of
from agents.repository.changes import Changes, required_worktree
from agents.repository.credits import ChangedFile
from agents.workspace.git import recording
from agents.workspace.git.blobs import contents_between
from agents.workspace.line_changes import MOST_COMPARED_FILES, Hunk, Span, hunks_in, lines_in, version_or_absent

MOST_REPLAYED_WRITES = 500
MOST_STEPS_IN_A_HUNK = 10


@dataclass(frozen=True, eq=False)
class _Write:
    """The columns of a `FileWrite` that a trace needs. A page may replay thousands, and whole rows are slow to load."""

    pk: int
    kind: str
    call_id: int | None
    member_id: int | None
    folder_of_id: int | None
    before: str
    after: str
    spans: list[Span] | None
    source: str
    source_spans: list[Span] | None


_COLUMNS = [column.name for column in fields(_Write)]

# A line is the old side's at this index, or a call's write, or else nobody knows.
Line = int | _Write | None


@dataclass(frozen=True)
class _Version:
    """Where each of its lines came from, and which write took away each line of the old side that it lacks."""

    lines: list[Line] = field(default_factory=list)
    removed: dict[int, _Write] = field(default_factory=dict)

    def line(self, index: int) -> Line:
        return self.lines[index] if index < len(self.lines) else None

    def after(self, spans: Sequence[Span], writer: _Write | None) -> "_Version":
        lines, removed = list(self.lines), dict(self.removed)
        for at, went, came in reversed(spans):
            lines += [None] * (at + went - len(lines))
            removed |= {line: writer for line in lines[at : at + went] if writer and isinstance(line, int)}
            lines[at : at + went] = [writer] * came
        return _Version(lines, removed)

    def merged_with(self, other: "_Version") -> "_Version":
        """Both are accounts of the same lines, each from one side of a merge."""
        length = max(len(self.lines), len(other.lines))
        lines = [other.line(index) if self.line(index) is None else self.line(index) for index in range(length)]
        return _Version(lines, other.removed | self.removed)


@dataclass(frozen=True)
class _Trace:
    writes: list[_Write]
    is_complete: bool


def with_origins(team: Team, changes: Changes, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    """Gives these files, which have their diffs, an origin for each hunk. Of very many, only the first get them."""
    root, traced = team.root, [file for file in files if "\n@@" in file.diff][:MOST_COMPARED_FILES]
    if traced and changes.since and changes.tree:
        traces = _on_a_branch(root, changes.since, changes.tree, traced)
    else:  # A merged or an imported branch has brought its own.
        traces = {} if changes.branch else {file.path: _in_place(root, file) for file in traced}
    calls = {write.call_id for hunks in traces.values() for trace in hunks for write in trace.writes}
    steps = steps_of(root, {call for call in calls if call})

    def origin(trace: _Trace) -> HunkOrigin:
        found = [(one.kind == WriteKind.DURING_COMMAND, steps[one.call_id]) for one in trace.writes if one.call_id]
        proved, suspects = ([step for is_unsure, step in found if is_unsure == wanted] for wanted in (False, True))
        return HunkOrigin(steps=proved, suspects=suspects, uncertain=bool(suspects) or not trace.is_complete)

    return [replace(file, hunks=[*map(origin, traces[file.path])]) if file.path in traces else file for file in files]


def _in_place(root: Team, file: ChangedFile) -> list[_Trace]:
    """Its diff is its edits, one after another."""
    edits = root.file_writes.filter(path=file.path, kind=WriteKind.EDIT, call__preview__isnull=False)
    traces = [
        _Trace([_Write(*columns)], is_complete=True)
        for preview, *columns in edits.values_list("call__preview", *_COLUMNS)
        for _ in range(preview.diff.count("\n@@"))
    ]
    return traces if len(traces) == file.diff.count("\n@@") else []


def _on_a_branch(root: Team, since: str, tree: str, files: list[ChangedFile]) -> dict[str, list[_Trace]]:
    worktree = required_worktree(root)
    contents = contents_between(recording.viewer(worktree), since, tree, [file.path for file in files])
    writes = defaultdict[str, list[_Write]](list)
    recorded = root.file_writes.filter(path__in=[worktree.from_folder(file.path) for file in files])
    for path, *columns in recorded.values_list("path", *_COLUMNS):
        writes[path].append(_Write(*columns))
    traces = {}
    for file in files:
        hunks, own = hunks_in(file.diff), writes[worktree.from_folder(file.path)][-MOST_REPLAYED_WRITES:]
        if hunks is not None and file.path in contents:
            version = _replayed(own, *contents[file.path])
            traces[file.path] = [_trace(version, hunk) for hunk in hunks]
        else:
            traces[file.path] = [_Trace([], is_complete=False)] * file.diff.count("\n@@")
    return traces


def _replayed(writes: list[_Write], old: bytes | None, new: bytes | None) -> _Version:
    start, start_version = _Version(list(range(len(lines_in(old))))), version_or_absent(old)
    known = defaultdict[str, dict[int | None, _Version]](dict)

    def find(version: str, folder: int | None) -> _Version:
        """Two folders can come to the same content by different steps, so a folder's own account is preferred."""
        if version == start_version:
            return start
        accounts = known[version]
        return accounts.get(folder) or accounts.get(None) or next(reversed(accounts.values()), _Version())

    for write in writes:
        folder = write.folder_of_id
        if not write.after or write.spans is None:
            continue
        if write.call_id:
            version = find(write.before, folder).after(write.spans, write)
        elif known[write.after]:  # A merge or an undo has brought a whole version from elsewhere.
            version = find(write.after, write.member_id)
        else:
            version = find(write.before, folder).after(write.spans, None)
            if write.source_spans is not None:
                version = version.merged_with(find(write.source, write.member_id).after(write.source_spans, None))
        known[write.after][folder] = version
    return find(version_or_absent(new), None)


def _trace(version: _Version, hunk: Hunk) -> _Trace:
    """Git may pair equal lines in another way than the writes did. Those never changed, and are passed over."""
    kept = {line for line in version.lines if isinstance(line, int)}
    lines = [*map(version.line, hunk.added), *(version.removed.get(one) for one in hunk.removed if one not in kept)]
    writes = sorted({line for line in lines if isinstance(line, _Write)}, key=lambda write: write.pk)
    return _Trace(writes[-MOST_STEPS_IN_A_HUNK:], is_complete=bool(writes) and None not in lines)
