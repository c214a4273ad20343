"""Every address of these pages, as each kind of person. One that is added must be refused, or be listed here."""

import re

from django.test import Client
from django.urls import URLResolver

from dashboard.urls import urlpatterns

THESE_PAGES = ("dashboard.views.home", "dashboard.views.settings")
FOR_ANYONE = {
    "/",
    "/inbox/failures/dismiss",  # It takes only those of teams in which the person may approve.
    "/rules",
    "/rules/try",
    "/settings",
    "/settings/account",
    "/settings/account/password",
    "/settings/account/phone",
    "/settings/tokens/create",
    "/settings/tokens/1/revoke",
}
FOR_THE_TEAM = {"/teams/shop/settings/rules", "/teams/shop/settings/rules/try"}
FOR_APPROVERS = {"/teams/shop/title", "/teams/shop/dismiss"}


def addresses(patterns, prefix="/"):
    for one in patterns:
        path = prefix + re.sub(r"<[^>]+>", "1", str(one.pattern).replace("<team>", "shop"))
        if isinstance(one, URLResolver):
            yield from addresses(one.url_patterns, path)
        elif getattr(one.callback, "lay_out", one.callback).__module__.startswith(THESE_PAGES):
            yield path


def statuses(client):
    def status(path):
        answer = client.post(path)
        return (client.get(path) if answer.status_code == 405 else answer).status_code

    return {path: status(path) for path in addresses(urlpatterns)}


def test_each_address_is_closed_to_those_without_the_right(swarm, visitor):
    team = swarm.team()

    assert set(statuses(Client()).values()) == {302}
    for name, more in (("viewer", set()), ("approver", FOR_APPROVERS)):
        answers = statuses(visitor(name, team).client)
        assert {path for path, status in answers.items() if status != 403} == FOR_ANYONE | FOR_THE_TEAM | more
    answers = statuses(visitor("outsider").client)
    assert {status for path, status in answers.items() if path.startswith("/teams/")} == {404}
    assert {
        status for path, status in answers.items() if not path.startswith("/teams/") and path not in FOR_ANYONE
    } == {403}


def test_an_empty_form_is_never_a_server_error(swarm, owner):
    swarm.team()

    assert set(statuses(owner.client).values()) <= {200, 302, 404, 409, 422}
