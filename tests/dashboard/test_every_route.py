"""Walks all that the server answers, as nobody, an outsider, a viewer and an approver. A new route must be listed."""

import re

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver

from agents.actions import accounts
from agents.core.states import Right
from dashboard.live.consumer import urlpatterns
from swarmweb.asgi import application
from tests.api.conftest import api, busy  # noqa: F401
from tests.api.routes import AREAS, OWN_TOKEN, ROUTES

LADDER = ["nobody", "outsider", "viewer", "approver", "owner", "admin"]


def under(prefix, names):
    return [prefix + name for name in names.split()]


TEAM, MEMBER, REQUEST = "teams/<team>/", "teams/<team>/members/<name>/", "inbox/requests/<request_id>/"
# By the least that a person must be.
PAGES = {
    "nobody": under("", "healthz sign-in sign-in/<secret> sign-out"),
    "outsider": [
        "",
        *under("", "inbox spend spend.csv rules rules/try settings"),
        *under("inbox/", "briefings failures/dismiss waiting.json history history.csv history.jsonl"),
        *under("settings/", "account account/password account/phone tokens/create tokens/<token_id>/revoke"),
    ],
    "viewer": [
        *under("", "teams/<team> inbox/away/<grant_id> inbox/questions/<question_id>/outcome"),
        *under(TEAM, "<tab> receipt export.jsonl report.md changes.patch settings/rules settings/rules/try"),
        f"{MEMBER}steps/<number>.txt",
        f"{REQUEST}outcome",
    ],
    "approver": [
        *under(REQUEST, "reach edit diff allow approve reject reply"),
        *under("inbox/", "questions/<question_id>/answer calls/<call_id>/checked grants/<grant_id>/revoke"),
        *under("inbox/", "away away/reach away/<grant_id>/end"),
        *under(MEMBER, "message interrupt shut-down stop retry"),
        f"{TEAM}processes/<number>/stop",
        *under(TEAM, "title dismiss pause resume retry say check/run changes/comment runs/<join_id>/stop"),
        *under(f"{TEAM}tasks/", "new <number>/edit <number>/assign <number>/move"),
        *under(f"{TEAM}memory/", "variables memories checkpoints chat/start chat/turn chat/end"),
        *under(f"{TEAM}memory/", "variables/delete memories/delete"),
    ],
    "owner": [
        f"{MEMBER}model",
        *under(TEAM, "archive unarchive"),
        *under(TEAM, "stop reopen advance delete topology add-member settings check/change"),
        *under(f"{TEAM}changes/", "preview merge preview-update update resolve include take-in relocate"),
        *under(f"{TEAM}changes/", "preview-revert revert"),
        *under(f"{TEAM}runs/", "forms/<kind> parallel swarm playbook"),
        *under(f"{TEAM}settings/", "save models models/save people people/save rules/save rules/import"),
    ],
    "admin": [
        "restored/dismiss",
        *under("", "demo new new/create playbooks/upload playbooks/<slug>/remove rules/save rules/import"),
        *under("settings/", "provider/save provider/remove"),
        *under("settings/", "key/save key/remove caps/save switch/on switch/off defaults defaults/save"),
        *under("settings/", "models models/save prices/save prices/remove"),
        *under("settings/", "people people/invite people/invite-again people/update notifications"),
        *under("settings/notifications/", "add <target_id>/try <target_id>/remove"),
    ],
}
for _area in AREAS:
    for _needs, _pages in _area.PAGES.items():
        PAGES[_needs] += _pages
# One form that fills in every page's, so that no refusal for bad input hides a missing check of rights.
FORM = {
    **dict.fromkeys(["text", "subject", "topic", "key", "task", "tasks", "answer", "path", "content"], "word"),
    **dict.fromkeys(["line", "workers", "minutes"], 1),
    **{"team": "shop", "confirm": "shop", "name": "extra", "owner": "coder", "status": "cancelled", "mode": "peer"},
    **{"rules": "Bash(ls)", "choice": "feature", "target": "main", "phase": "beta", "model": "other", "id": "mem-1"},
}


def routes(patterns, prefix=""):
    for one in patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(one.pattern))
        yield from routes(one.url_patterns, route) if isinstance(one, URLResolver) else [route]


def all_routes(prefix):
    return [route for route in routes(get_resolver().url_patterns) if route.startswith(prefix)]


def test_no_route_is_unknown():
    api_routes = {
        "api/v1" + re.sub(r"\{(\w+)\}", r"<\1>", route.path.partition("?")[0]) for route in ROUTES + OWN_TOKEN
    }
    known = {*(page for pages in PAGES.values() for page in pages), *api_routes, *all_routes("admin/")}
    assert set(all_routes("")) == known | {"api/v1/", "api/v1/docs", "api/v1/openapi.json"}
    assert list(routes(urlpatterns)) == ["live"]


@pytest.fixture(params=LADDER[:4])
def visitor(request, swarm, busy):  # noqa: F811
    client = Client()
    client.rank = LADDER.index(request.param)
    if request.param != "nobody":
        client.force_login(user := User.objects.create_user(request.param))
    if request.param in ("viewer", "approver"):
        accounts.set_access(swarm.person, busy[0], user, Right[request.param.upper()])
    return client


def visits(client, team, parameters):
    """Each route's address, the least that a person must be, and a function that goes there."""
    values = {
        **{"team": "shop", "name": "coder", "tab": "tasks", "kind": "playbook", "slug": "own", "number": 1},
        **{"request_id": team.requests.get().pk, "question_id": team.questions.get().pk},
        "digest": team.pictures.get().digest,
        **{"grant_id": team.grants.get().pk, "call_id": team.calls.first().pk},
    }

    def page(route):
        path = "/" + re.sub(r"<(\w+)>", lambda found: str(values.get(found[1], 1)), route)
        # Retrying on another model is for owners, and the plain Retry for approvers.
        posted = client.post(path, FORM | {"model": ""} if route == f"{TEAM}retry" else FORM)
        return posted if posted.status_code != 405 else client.get(path, {"team": "shop"} if "away" in path else {})

    def call(route):
        send = getattr(client, route.method.lower())
        body = {} if route.method == "GET" else {"data": route.body or {}, "content_type": "application/json"}
        return send(f"/api/v1{route.at(parameters(route))}", **body)

    yield from ((route, needs, page) for needs, pages in PAGES.items() for route in pages if route != "sign-out")
    yield from ((route, "admin", page) for route in all_routes("admin/") if not re.search(r"\(|logout", route))
    yield from ((route, route.needs.replace("anyone", "outsider"), call) for route in ROUTES)


def watch_the_team(client):
    async def watch():
        cookie = client.cookies.output(attrs=[], header="", sep=";").strip()
        headers = [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", cookie.encode())]
        socket = WebsocketCommunicator(application, "/live", headers)
        connected, _ = await socket.connect(60)
        if not connected:
            return ""
        await socket.send_json_to({"path": "/teams/shop"})
        frame = await socket.receive_output(60)
        await socket.disconnect()
        return frame.get("text", "")

    return async_to_sync(watch)()


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_each_person_gets_what_their_right_gives_and_no_more(visitor, busy):  # noqa: F811
    team, parameters = busy
    everything = list(visits(visitor, team, parameters))
    closed = [(route, go) for route, needs, go in everything if LADDER.index(needs) > visitor.rank]
    opened = [(route, go) for route, needs, go in everything if LADDER.index(needs) <= visitor.rank]
    events = team.events.count()

    def is_refused(answer):
        return answer.status_code in (401, 403, 404) or re.match("/sign-in|/admin/login", answer.get("Location", ""))

    assert [route for route, go in closed if not is_refused(go(route))] == []
    assert team.events.count() == events
    assert ("coder" in watch_the_team(visitor)) == (visitor.rank >= LADDER.index("viewer"))
    answers = {route if isinstance(route, str) else route[1:3]: go(route) for route, go in opened}
    assert {route for route, answer in answers.items() if answer.status_code in (401, 403, 500)} == set()
    if visitor.rank < LADDER.index("viewer"):
        of_the_team = re.compile(rb"Write a note|Sure\?|note\.txt|/teams/shop")
        assert [route for route, answer in answers.items() if of_the_team.search(b"".join(answer))] == []
