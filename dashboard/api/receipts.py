from agents.core.receipt import Receipt
from agents.core.schema import Number
from agents.reports.receipt import frozen_receipt, receipt_of
from agents.repository import undo
from agents.repository.undo import Undo
from agents.workspace.git.reverting import RevertPreview
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Router

router = Router()


@router.get("/teams/{team}/receipt", response=Receipt)
def get_receipt(request: Request, team: str, merge: Number | None = None) -> Receipt:
    """Get the receipt: the check, who changed each file, what left the sandbox, and the cost.

    With `merge`, it is the one that was frozen by the merge of that number.
    """
    found = access.get_team(request.auth, team)
    return frozen_receipt(found, merge) if merge else receipt_of(found, reader=request.auth)


@router.get("/teams/{team}/revert", response=RevertPreview)
def preview_revert(request: Request, team: str, path: str | None = None, to: str | None = None) -> RevertPreview:
    """Preview an undo of the file `path`, or of all that came after the commit `to`."""
    return undo.preview_revert(access.get_team(request.auth, team), Undo.parse({"path": path, "to": to}))


@router.post("/teams/{team}/revert", response={204: None})
def revert(request: Request, team: str, body: Undo) -> None:
    """Revert one file, or take all files back to a commit, as a new commit. Nothing outside the folder is undone."""
    undo.revert(request.auth, access.get_team(request.auth, team), body)
