"""Gives a team's receipt: that of its present work, or the one that a merge froze, with its diff."""

from agents.core.errors import NotFound, Refusal
from agents.core.receipt import (
    MergeRecord,
    Receipt,
)
from agents.models import FrozenReceipt, Team
from agents.queries.people import Person
from agents.repository.changes import Changes, changes_of, recorded_changes, summed_edits, works_in_place
from agents.repository.receipts import build_receipt, merge_receipts, merges_of


def receipt_of(team: Team, changes: Changes | Refusal | None = None, reader: Person | None = None) -> Receipt:
    """The receipt of the root team's work that is not merged yet. Without `changes`, this runs git.

    If nothing has happened since the latest merge, it is that merge's frozen receipt.
    """
    root = team.root
    live = build_receipt(root, changes or _read_changes(root), reader)
    if live.merges and not live.file_count and not _has_worked_since(root, live.merges[-1]):
        return frozen_receipt(root, live.merges[-1].number)
    return live


def frozen_receipt(team: Team, number: int) -> Receipt:
    frozen = _frozen(team, number, "work")
    imported = frozen.job_id is None
    return frozen.receipt.model_copy(update={"merge": frozen.record, "merges": merges_of(team), "imported": imported})


def merged_changes(team: Team, number: int) -> Changes:
    """What Changes showed when the merge of this number was made."""
    frozen = _frozen(team, number, "receipt")
    return recorded_changes(team.root.branch or frozen.target, frozen.work.files)


def _frozen(team: Team, number: int, unwanted: str) -> FrozenReceipt:
    if frozen := merge_receipts(team).defer(unwanted).filter(number=number).first():
        return frozen
    raise NotFound(f"merge: {team.root.name} has no merge numbered {number}.")


def _read_changes(root: Team) -> Changes | Refusal:
    try:
        return summed_edits(root) if works_in_place(root) else changes_of(root)
    except Refusal as refusal:
        return refusal


def _has_worked_since(root: Team, merge: MergeRecord) -> bool:
    latest = (team.calls.values_list("created_at", flat=True).last() for team in root.family())
    return any(at and at > merge.at for at in latest)
