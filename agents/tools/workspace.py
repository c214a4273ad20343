"""The tools that read and change a member's working folder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agents.actions.authority import require_alive
from agents.core import pictures
from agents.core.errors import Forbidden, NotFound, Refusal
from agents.core.text import digest
from agents.core.tools.workspace import Edit, EditFile, GitDiff, GitLog, Glob, Grep, Read, ReadFile, WriteFile
from agents.leases.lease import Lease
from agents.llm.messages import Json
from agents.models import Member, ToolCall
from agents.permissions.gate import Editing, Operation, Reading
from agents.queries import gate
from agents.queries.attempts import Attempt
from agents.queries.mcp import Toolbox
from agents.queries.pictures import find_picture
from agents.queries.repository_files import skill_file
from agents.tools.tool import A, GatedTool, Output, OwnTool
from agents.workspace import edits, reading, searching
from agents.workspace.edits import Change, SeenOf
from agents.workspace.folder import TMP, Folder
from agents.workspace.places import locate
from agents.workspace.reading import Page
from agents.workspace.searching import Readable

# Stored rejections have fingerprints from before these arguments, which therefore count only where they are used.
_ADDED_LATER = {
    "edit_file": {"replace_all"},
    "grep": {"ignore_case", "glob", "context", "files_only"},
    "git_diff": {"stat"},
    "git_log": {"limit"},
}
_SKILL_DIFFERS = "[That is your copy, which edits change. To use the skill, follow the person's copy, which differs:]"


@dataclass(frozen=True)
class Workplace:
    """Where a call runs. `readable` says which of the files that it meets it may show without asking."""

    lease: Lease
    call: ToolCall
    folder: Folder
    readable: Readable


@dataclass(frozen=True, kw_only=True)
class WorkspaceTool(OwnTool[A], GatedTool[tuple[Folder, Readable]]):
    """A tool that works in the member's folder. Only roles that edit have one whose access is not "reads"."""

    uses_folder = True

    operation: Callable[[Folder, A], Operation]  # It refuses a path that leaves the folder.
    preview: Callable[[Folder, A, Sequence[Edit], SeenOf | None], Change] | None
    run: Callable[[Workplace, A], Output]

    def definitions(self, *, edits: bool, is_lead: bool, toolbox: Toolbox) -> list[Json]:
        return [self.definition()] if edits or self.access == "reads" else []

    def require_usable(self, member: Member, name: str) -> None:
        if self.access != "reads":
            require_alive(member.team)
            gate.require_editor(member)

    def attempt(self, folder: Folder, name: str, arguments: Any) -> Attempt:
        """The fingerprint leaves out how long a command may run, so that this is no way around a rejection."""
        parsed = self.parse(arguments)
        unused = _ADDED_LATER.get(self.name, set()) - parsed.model_dump(exclude_defaults=True).keys()
        given = parsed.model_dump(exclude={"timeout", "run_in_background", *unused})
        fingerprint = digest([self.schema.__name__, given])
        return Attempt(self.operation(folder, parsed), folder.resolve, fingerprint)

    def preview_of(
        self, folder: Folder, arguments: Any, earlier: Sequence[Any], seen_of: SeenOf | None
    ) -> Change | None:
        earlier_edits = [one for one in earlier if isinstance(one, Edit)]
        return self.preview(folder, self.parse(arguments), earlier_edits, seen_of) if self.preview else None

    def context(self, call: ToolCall, folder: Folder) -> tuple[Folder, Readable]:
        return folder, gate.readable_by(call.member, folder)

    def carry_out(self, lease: Lease, call: ToolCall, context: tuple[Folder, Readable]) -> Output:
        return self.run(Workplace(lease, call, *context), self.parse(call.arguments))


def _reading(folder: Folder, arguments: GitDiff | GitLog) -> Reading:
    return Reading(folder.resolve(arguments.path))


def _reading_anywhere(folder: Folder, path: str) -> Reading:
    """The rest of a worktree is the team's own. The rest of a person's checkout gets its full path, and so asks."""
    try:
        place = locate(folder, path)
    except Forbidden:
        # A command of the same reply may yet make the file. If none does, the read is refused as it runs.
        if not (found := folder.in_tmp(path, may_be_missing=True)):
            raise
        return Reading(f"{TMP}/{found[1]}")
    names = place.names_for_rules(place.path)
    if place.is_beside and not folder.worktree:
        return Reading(str(place.folder.root / place.path), names)
    return Reading(names[0], names[1:])


def _globbing(folder: Folder, arguments: Glob) -> Reading:
    start = searching.split_pattern(arguments.pattern)[0]
    return _reading_anywhere(folder, start) if locate(folder, start).is_beside else Reading(".")


def _editing(folder: Folder, arguments: Edit) -> Editing:
    return Editing(folder.resolve(arguments.path))


def _read_page(at: Workplace, arguments: ReadFile) -> Output:
    if arguments.path.startswith(pictures.PREFIX):
        stored = find_picture(at.call.team, arguments.path.removeprefix(pictures.PREFIX))
        return Output(stored.caption, pictures=(stored,))
    try:
        page = reading.read_file(at.folder, arguments)
    except NotFound:
        if not (theirs := _persons_skill(at, arguments)):
            raise
        page = theirs._replace(path="", excerpt=None)  # It is not in the member's folder, so no write can outdate it.
    else:
        page = _with_persons_skill(at, arguments, page)
    return Output(page.text, path=page.path, excerpt=page.excerpt, pictures=(page.picture,) if page.picture else ())


def _persons_skill(at: Workplace, arguments: ReadFile) -> Page | None:
    """The same page from the person's folder, if the path is in one of the team's skills."""
    found = skill_file(at.call.team, locate(at.folder, arguments.path).name, at.readable)
    return reading.read_file(found[0], arguments.model_copy(update={"path": f"./{found[1]}"})) if found else None


def _with_persons_skill(at: Workplace, arguments: ReadFile, page: Page) -> Page:
    """The prompt describes the person's copy of a skill, while an edit needs the worktree's. So both are given."""
    if at.folder.worktree and page.excerpt and "skill" in page.path.lower():  # Other reads make no query.
        with suppress(Refusal):
            if (theirs := _persons_skill(at, arguments)) and theirs.excerpt and theirs.text != page.text:
                return page._replace(text=f"{page.text}\n{_SKILL_DIFFERS}\n{theirs.text}")
    return page


def _read(at: Workplace, arguments: Read) -> Output:
    return Output(reading.read(at.folder, arguments, at.readable))


def _write_previewed(at: Workplace, arguments: Edit) -> Output:
    assert at.call.preview
    return Output(edits.apply(at.folder, arguments, at.call.preview), path=at.call.preview.path, is_progress=True)


read_file = WorkspaceTool(
    name="read_file",
    schema=ReadFile,
    access="reads",
    label=("Read", "path"),
    icon="file",
    wants_to="read a file",
    fields={"path": ("Path", "line"), "offset": ("First line", "number"), "limit": ("How many lines", "number")},
    operation=lambda folder, arguments: _reading_anywhere(folder, arguments.path),
    preview=None,
    run=_read_page,
    repeatable=True,
)

glob = WorkspaceTool(
    name="glob",
    schema=Glob,
    access="reads",
    label=("Glob", "pattern"),
    icon="search",
    wants_to="search files",
    fields={"pattern": ("Pattern", "line")},
    operation=_globbing,
    preview=None,
    run=_read,
    repeatable=True,
)

grep = WorkspaceTool(
    name="grep",
    schema=Grep,
    access="reads",
    label=("Grep", "pattern"),
    icon="search",
    wants_to="search files",
    fields={
        "pattern": ("Pattern", "line"),
        "path": ("Path", "line"),
        "glob": ("Only files like", "line"),
        "ignore_case": ("Ignore letter case", "flag"),
        "context": ("Lines around each match", "number"),
        "files_only": ("Only name the files", "flag"),
    },
    operation=lambda folder, arguments: _reading_anywhere(folder, arguments.path),
    preview=None,
    run=_read,
    repeatable=True,
)

git_diff = WorkspaceTool(
    name="git_diff",
    schema=GitDiff,
    access="reads",
    label=("Diff", "path"),
    icon="diff",
    wants_to="read a diff",
    fields={"base": ("Compare with", "line"), "path": ("Path", "line"), "stat": ("Only count the lines", "flag")},
    operation=_reading,
    preview=None,
    run=_read,
    repeatable=True,
)

git_log = WorkspaceTool(
    name="git_log",
    schema=GitLog,
    access="reads",
    label=("Log", "path"),
    icon="history",
    wants_to="read the git log",
    fields={"path": ("Path", "line"), "limit": ("How many commits", "number")},
    operation=_reading,
    preview=None,
    run=_read,
    repeatable=True,
)

write_file = WorkspaceTool(
    name="write_file",
    schema=WriteFile,
    access="edits",
    label=("Write", "path"),
    icon="edit",
    wants_to="write a file",
    fields={"path": ("Path", "line"), "content": ("Content", "text")},
    operation=_editing,
    preview=edits.plan,
    run=_write_previewed,
    repeatable=True,  # It writes only if the file is still as it was previewed.
)

edit_file = WorkspaceTool(
    name="edit_file",
    schema=EditFile,
    access="edits",
    label=("Edit", "path"),
    icon="edit",
    wants_to="edit a file",
    fields={
        "path": ("Path", "line"),
        "old_string": ("Replace this", "text"),
        "new_string": ("With this", "text"),
        "replace_all": ("Wherever it occurs", "flag"),
    },
    operation=_editing,
    preview=edits.plan,
    run=_write_previewed,
    repeatable=True,
)
