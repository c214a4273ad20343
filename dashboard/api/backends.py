from datetime import datetime

from ninja import Query
from pydantic import Field

from agents.actions.authority import require_admin
from agents.core.external import BackendSpec
from agents.core.states import Protocol
from agents.drivers import backends
from agents.models import Backend
from agents.models.base import State
from dashboard.api.auth import Request
from dashboard.api.shapes import Output, Page, Paging, Router
from dashboard.panels.settings_backends import described

router = Router()


class BackendOut(Output):
    name: str
    protocol: Protocol
    preset: str | None
    command: str
    model: str
    folders: list[str]
    purpose: str
    variables: list[str] = Field(description="Only the names.")
    members: list[str] = Field(description="The live members that run on it, as `name@team`.")
    created_at: datetime


class Trial(Output):
    message: str


@router.get("/backends", response=Page[BackendOut])
def list_backends(request: Request, paging: Query[Paging]) -> State:
    """List the commands that can take a member's turns."""
    require_admin(request.auth)
    return paging.of(Backend.objects.all(), described)


@router.post("/backends", response={201: BackendOut})
def register_backend(request: Request, body: BackendSpec, replace: bool = False) -> State:
    """Register a command as a backend.

    Changing anything but the purpose of one of the same name needs `replace=true`. Its members' processes are
    started again, and their waiting calls and their own grants are withdrawn.
    """
    return described(backends.register(request.auth, body, confirmed=replace))


@router.get("/backends/{name}", response=BackendOut)
def get_backend(request: Request, name: str) -> State:
    """Get a backend."""
    return described(backends.find_backend(request.auth, name))


@router.post("/backends/{name}/try", response=Trial)
def try_backend(request: Request, name: str) -> State:
    """Start an ACP agent in an empty folder, and have its model say one word.

    If it does not work, the answer is 409 with the cause.
    """
    return {"message": backends.try_out(request.auth, name)}


@router.delete("/backends/{name}", response={204: None})
def remove_backend(request: Request, name: str) -> None:
    """Remove a backend that no live member runs on."""
    backends.remove(request.auth, name)
