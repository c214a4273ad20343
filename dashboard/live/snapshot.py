"""Renders what a reload of an address would show, for the person whom the session stands for now."""

from dataclasses import dataclass
from urllib.parse import unquote

from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, QueryDict
from django.urls import Resolver404, resolve
from django.utils.safestring import SafeString
from pydantic import Field

from agents.core.errors import Forbidden, NotFound
from agents.core.schema import Schema
from agents.queries.people import Person
from dashboard.panels.page import Page
from dashboard.panels.panel import render_all
from dashboard.panels.shell import SHELL


class Address(Schema):
    """All that a browser says. A page without `panels` of its own, such as a form, has only its shell kept live."""

    path: str = Field(max_length=2_000)
    query: str = Field("", max_length=8_000)
    panels: bool = True


@dataclass(frozen=True)
class Snapshot:
    panels: dict[str, SafeString]
    team_id: int | None


def take_snapshot(session_key: str | None, address: Address) -> Snapshot:
    """Raises the refusal that a reload would meet."""
    person, path = _signed_in(session_key), unquote(address.path)
    try:
        match = resolve(path)
    except Resolver404:
        match = None
    page = Page(person, path, QueryDict(address.query).dict(), match.kwargs if match else {})
    if not address.panels:
        return Snapshot(render_all(SHELL, page), None)
    lay_out = getattr(match and match.func, "lay_out", None)
    if lay_out is None:
        raise NotFound("There is no live page at this address.")
    panels = render_all([*SHELL, *lay_out(page).panels], page)
    return Snapshot(panels, page.team.pk if "team" in page.route else None)


def require_access(session_key: str | None, team_id: int | None) -> None:
    person = _signed_in(session_key)
    if team_id and not person.teams().filter(pk=team_id).exists():
        raise NotFound("The team is gone, or no longer shared with you.")


def _signed_in(session_key: str | None) -> Person:
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = auth.get_user(request)
    if not isinstance(user, User):
        raise Forbidden("Sign in again.")
    return Person(user)
