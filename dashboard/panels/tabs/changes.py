"""The team's diff. `?by=` and `?for=` narrow it to a member or a task, and `?file=` and `?line=` say where to start.

`?merge=` shows what a merge took, as does the tab itself while there is nothing new.
"""

from collections import defaultdict
from contextlib import closing
from pathlib import Path

from agents.core.errors import Refusal
from agents.core.search import each_word
from agents.models import Event, Team
from agents.reports.receipt import merged_changes
from agents.repository.changes import latest_merge, recent_changes, with_diffs, worktree_of
from agents.repository.credits import ChangedFile
from agents.repository.origins import with_origins
from agents.repository.receipts import merges_of
from agents.workspace.git.kept import KEPT_DAYS
from agents.workspace.git.worktree import RepositoryGone
from dashboard.panels.page import Page, may_write
from dashboard.panels.panel import Context, panel
from dashboard.panels.tabs.diffs import part_from

NODES = 2_500
NODES_BESIDE_A_TRANSCRIPT = 1_000
LISTED_FILES = 50
LISTED_COMMITS = 15
LISTED_TASKS = 100
SHOWN_COMMENTS = 40


@panel("changes", "tabs/changes/tab.html")
def changes(page: Page) -> Context:
    found = recent_changes(page.team)
    if isinstance(found, Refusal):
        return {"fault": found.message, "may_relocate": isinstance(found, RepositoryGone) and page.is_owner}
    live, merges = found, {merge.number: merge for merge in merges_of(page.team)}
    if number := page.number("merge") or (0 if live.files else max(merges, default=0)):
        found = merged_changes(page.team, number)
    files = [file for file in found.files if _wanted(page, file)]
    first = next((index for index, file in enumerate(files) if file.path == page.query.get("file")), None)
    line = 0 if first is None else page.number("line") or 0
    with closing(with_diffs(page.team, found, files[first or 0 :])) as shown:
        part = part_from(shown, line, NODES_BESIDE_A_TRANSCRIPT if "member" in page.query else NODES)
    traced = with_origins(page.team, found, [file for file, _ in part.excerpts])
    merged = latest_merge(page.team)
    comments = _comments(page.team, merged)
    listed_from = (first or 0) // LISTED_FILES * LISTED_FILES
    return {
        "changes": found,
        "live": live,
        "shown_merge": merges.get(number),
        "tasks": [(label.number, label) for label in found.by_task][:LISTED_TASKS],
        "found": len(files),
        "listed": files[listed_from : listed_from + LISTED_FILES],
        "after_listed": files[listed_from + LISTED_FILES : listed_from + LISTED_FILES + 1],
        "commits": live.commits[:LISTED_COMMITS],
        "excerpts": [
            (file, excerpt, excerpt.with_origins(file), [] if number else comments[file.path])
            for file, (_, excerpt) in zip(traced, part.excerpts, strict=True)
        ],
        "next": part.next,
        "merged": merged,
        "already_had": not found.files and (worktree := worktree_of(page.team)) and worktree.already_had,
        "left_out": live.left_out[:LISTED_FILES],
        "kept_days": KEPT_DAYS,
        "may_relocate": page.is_owner and not live.branch and _has_lost_its_folder(page.team),
        "may_comment": may_write(page) and not number,
        "may_merge": page.is_owner and page.at is None and bool(live.branch) and not page.team.kind.awaits_folder,
    }


def _has_lost_its_folder(team: Team) -> bool:
    return team.kind.has_folder and not Path(team.workspace).is_dir()


def _wanted(page: Page, file: ChangedFile) -> bool:
    member, task, words = (page.query.get(name, "") for name in ("by", "for", "q"))
    return (
        (not member or member in file.members)
        and (not task or any(label.number == task for label in file.tasks))
        and all(word.is_in(file.path) for word in each_word(words))
    )


def _comments(team: Team, merged: Event | None) -> dict[str, list[Context]]:
    """The latest line comments since the merge, by path."""
    sent = team.messages.exclude(comment_line=None).reverse()
    sent = sent.filter(created_at__gt=merged.at) if merged else sent
    by_path = defaultdict(list)
    for one in list(sent[:SHOWN_COMMENTS])[::-1]:
        by_path[one.comment_path].append({"at": one.created_at, "line": one.comment_line, "text": one.comment_text})
    return by_path
