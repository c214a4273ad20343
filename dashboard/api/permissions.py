from datetime import datetime
from typing import Any

from ninja import Query
from pydantic import Field

from agents.actions import requests
from agents.core.pictures import Attached, fit_attached
from agents.core.schema import Schema, Text
from agents.core.states import RequestStatus
from agents.models import PermissionRequest
from agents.models.base import State
from agents.queries.fates import FateKind, fate_of
from dashboard import access
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router

router = Router()


class FateOut(Output):
    kind: FateKind
    failed: bool = Field(description="It ended in an error, and not by a decision of a person or a rule.")
    why: str = Field(description="What holds it up, stopped it or went wrong. Empty if nothing did.")


class PermissionOut(Output):
    id: int
    team: str
    member: str
    tool: str
    input: dict[str, Any] = Field(description="What the member asked for.")
    edited_input: dict[str, Any] | None = Field(description="What a person approved in its place.")
    status: RequestStatus
    fate: FateOut = Field(description="What has become of the call. An approved one may not have run.")
    said: str = Field(description="What the member said before it asked.")
    task: int | None
    why: str = Field(description="Why the gate asks.")
    diff: str | None = Field(description="For an edit, its exact effect.")
    sandboxed: bool
    refused_before: int | None = Field(description="An equal request that was rejected.")
    reason: str = Field(description="Given with a rejection.")
    rule: str | None = Field(description="The grant that approved it.")
    decided_by: str | None
    created_at: datetime
    expires_at: datetime | None
    decided_at: datetime | None


class Approval(Schema):
    input: dict[str, Any] | None = Field(None, description="Edited arguments. Those that are left out stay.")


class Rejection(Schema):
    reason: Text | None = Field(None, description="The agent reads it.")
    pictures: Attached = []
    stop: bool | None = Field(None, description="Also cancel the member's other open calls.")


def permission_out(asked: PermissionRequest) -> State:
    call = asked.call
    return asked.state() | {
        "fate": fate_of(call),
        "task": call.task and call.task.number,
        "why": call.verdict.reason if call.verdict else "",
        "diff": call.preview and call.preview.diff,
        "expires_at": asked.expires_at,
    }


@router.get("/permissions", response=Page[PermissionOut])
def list_permissions(
    request: Request, paging: Query[Paging], status: RequestStatus | None = None, team: str = ""
) -> State:
    """List permission requests, oldest first.

    `team` takes in its sub-teams.
    """
    rows = PermissionRequest.objects.filter(team__in=access.teams_under(request.auth, team))
    rows = rows.select_related("team", "member", "call__task", "call__member")
    return paging.of(rows.filter(status=status) if status else rows, permission_out)


@router.get("/permissions/{int:id}", response=PermissionOut)
def get_permission(request: Request, id: int) -> State:
    """Get a permission request."""
    return permission_out(access.get_request(request.auth, id))


@router.post("/permissions/{int:id}/approve", response=PermissionOut)
def approve(request: Request, id: int, body: Approval = Approval()) -> State:
    """Approve a request, as it is or with edited arguments. The first decision wins.

    Edited arguments give 409 if their file is no longer the version that the request's `diff` was made from.
    """
    return permission_out(requests.approve(request.auth, access.get_request(request.auth, id), body.input))


@router.post("/permissions/{int:id}/reject", response=PermissionOut)
def reject(request: Request, id: int, body: Rejection = Rejection()) -> State:
    """Reject a request. The first decision wins."""
    asked = access.get_request(request.auth, id)
    return permission_out(
        requests.reject(
            request.auth, asked, body.reason or "", stop=bool(body.stop), pictures=fit_attached(body.pictures)
        )
    )
