"""The receipt, for the person who decides whether to merge. `?merge=` gives the one that a merge froze."""

from django.urls import reverse

from agents.reports.receipt import frozen_receipt, receipt_of
from agents.repository.changes import recent_changes, works_in_place
from dashboard.panels.findings import shown_findings
from dashboard.panels.page import Page
from dashboard.panels.panel import Context, panel

LISTED_FILES = 50
LISTED_TESTS = 20


@panel("receipt", "receipt/receipt.html")
def receipt(page: Page) -> Context:
    root = page.team.root
    if number := page.number("merge"):
        shown = frozen_receipt(root, number)
    else:
        shown = receipt_of(root, None if works_in_place(root) else recent_changes(root), page.person)
    changes = reverse("team-tab", args=[root.name, "changes"])
    has_work = bool(shown.branch and shown.file_count and not shown.merge)
    return {
        "root": root,
        "receipt": shown,
        "changes": f"{changes}?merge={shown.merge.number}&" if shown.merge else f"{changes}?",
        "files": shown.files[:LISTED_FILES],
        "more_files": max(shown.file_count - LISTED_FILES, 0),
        "tests": shown.test_files[:LISTED_TESTS],
        "more_tests": max(shown.test_file_count - LISTED_TESTS, 0),
        "more_tasks": shown.task_count - len(shown.tasks),
        "more_crossings": shown.left_sandbox_count - len(shown.left_sandbox),
        "more_rejections": shown.rejection_count - len(shown.rejections),
        "has_failed": bool(shown.check and shown.check.last and shown.check.last.status == "failed"),
        "findings": shown_findings(page, root, shown.findings),
        "may_merge": page.is_owner and has_work and not root.kind.awaits_folder,
    }
