"""Renders what a reload of an address would show."""

from dataclasses import dataclass
from urllib.parse import unquote

from django.http import QueryDict
from django.urls import Resolver404, resolve
from pydantic import Field

from agents.core.errors import NotFound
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
    page: Page
    panels: dict[str, str]
    team_id: int | None


def take_snapshot(address: Address, person: Person) -> Snapshot:
    """Renders every panel at the address, as a reload would, and raises the refusal that a reload would meet."""
    path = unquote(address.path)
    try:
        match = resolve(path)
    except Resolver404:
        match = None
    page = Page(person, path, QueryDict(address.query).dict(), match.kwargs if match else {}, is_update=True)
    layout = [*SHELL]
    if address.panels:
        lay_out = getattr(match and match.func, "lay_out", None)
        if lay_out is None:
            raise NotFound("There is no live page at this address.")
        layout += lay_out(page).panels
    team_id = page.team.pk if address.panels and "team" in page.route else None
    return Snapshot(page, {**render_all(layout, page)}, team_id)
