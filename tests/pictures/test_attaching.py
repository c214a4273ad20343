"""What a person attaches reaches the model and the pages, travels with its team, and is seen by nobody else."""

import json

import pytest
from django.test import Client

from agents.actions import reruns, teams
from agents.core.pictures import fit, name_of
from agents.core.reruns import RerunSpec
from agents.models import Picture, Team
from tests.api.conftest import InProcess, api, api_for, asking  # noqa: F401
from tests.dashboard.tabs.conftest import Visitor, owner, visitor  # noqa: F401
from tests.drivers.process.test_mcp import post
from tests.harness.scripted import call, http_error, say, use
from tests.harness.swarm import assert_log_matches_tables
from tests.pictures.samples import encoded, plain, sent
from tests.transfer.checks import bring, bring_one, exported, faults_of
from tests.transfer.samples import as_lines

# ruff: noqa: F811

MOCK_UP, BUG, SHOT = plain("red"), plain("green", kind="JPEG"), plain("blue")


def digest(data):
    return fit(data, "").digest


def address(data):
    return f"/teams/shop/pictures/{digest(data)}"


@pytest.fixture
def illustrated(swarm, api, workspace):
    """A team with a picture in its goal, in a result and in a message."""
    (workspace / "shot.png").write_bytes(SHOT)
    swarm.script.add("lead", use(call("read_file", path="shot.png")))
    team = swarm.team("coder", goal="Build this.", pictures=[encoded(MOCK_UP)])
    swarm.run()
    api.ok("POST", "/teams/shop/messages", {"to": "lead", "text": "Not like this.", "pictures": [encoded(BUG)] * 2})
    swarm.run()
    return Team.objects.get(pk=team.pk)


def test_the_model_and_the_pages_get_them(swarm, api, owner, illustrated):
    first, *_, last = swarm.prompts("lead")
    message = api.items("/teams/shop/messages?member=lead")[-1]
    steps = api.items("/teams/shop/members/lead/transcript")

    assert (sent(first), sent(last)) == ([MOCK_UP], [MOCK_UP, SHOT, BUG])
    assert message["pictures"] == [digest(BUG)] and steps[0]["calls"][0]["pictures"] == [digest(SHOT)]
    assert [(one["text"], one["pictures"]) for one in steps[-1]["heard"]] == [("Not like this.", [digest(BUG)])]
    transcript = owner.sees(member="lead")["side"].html
    assert [transcript.count(f'src="{address(data)}"') for data in (MOCK_UP, SHOT, BUG)] == [1, 1, 1]
    assert address(BUG) in owner.sees(event=message["seq"])["inspector"].html
    assert address(SHOT) in owner.sees(event=illustrated.events.get(type="swarm/tool-called").seq)["inspector"].html
    assert_log_matches_tables(illustrated)


def test_teammates_and_later_conversations_are_told_the_names_and_can_look(swarm, illustrated):
    swarm.calls(illustrated, "coder", call("read_file", path=name_of(digest(MOCK_UP))))
    swarm.script.add("lead", http_error(400, message="prompt is too long"))
    swarm.tell(illustrated, "lead")
    swarm.run()

    (told, looked), afresh = swarm.prompts("coder"), swarm.prompts("lead")[-1]
    assert name_of(digest(MOCK_UP)) in told.news and (sent(told), sent(looked)) == ([], [MOCK_UP])
    assert [afresh.news.count(name_of(digest(data))) for data in (MOCK_UP, BUG)] == [1, 1] and sent(afresh) == []


def test_a_rejections_pictures_follow_its_error(swarm, api, owner, asking):
    api.ok("POST", f"/permissions/{swarm.requests()[0].pk}/reject", {"reason": "See.", "pictures": [encoded(BUG)]})
    swarm.run()

    prompt = swarm.prompts("lead")[-1]
    assert prompt.results[0].is_error and sent(prompt) == [BUG]
    assert owner.sees(member="lead")["side"].html.count(f'src="{address(BUG)}"') == 1


def test_a_bad_attachment_is_named_and_changes_nothing(swarm, api, owner, asking):
    bad = [encoded(BUG), encoded(b"<svg onload='alert(1)'/>")]
    new = {"name": "other", "workspace": str(swarm.workspace), "goal": "Go", "pictures": bad}
    events = asking.events.count()

    answers = [
        api.call("POST", "/teams", new),
        api.call("POST", "/teams/shop/messages", {"to": "lead", "text": "See", "pictures": bad}),
        api.call("POST", f"/permissions/{swarm.requests()[0].pk}/reject", {"pictures": bad}),
    ]

    assert all(one.status == 422 and "Attachment 2 is not a PNG" in one.body["message"] for one in answers)
    assert api.call("POST", "/teams", new | {"goal": "", "pictures": bad[:1]}).status == 422
    assert "at most 6" in owner.is_refused("say", text="See", pictures=bad[:1] * 7)
    assert "takes no pictures" in owner.is_refused("say", text="/team:status", pictures=bad[:1])
    assert (Team.objects.count(), asking.events.count(), Picture.objects.count()) == (1, events, 0)


def test_they_are_served_inert_and_only_to_those_who_see_their_team(swarm, api, api_for, owner, visitor, illustrated):
    swarm.team(name="other")

    for response in (visitor("viewer", illustrated).get(address(BUG)), api.client.get(f"/api/v1{address(BUG)}")):
        assert (response.content, response["Content-Type"]) == (BUG, "image/jpeg")
        assert "sandbox" in response["Content-Security-Policy"] and response["X-Content-Type-Options"] == "nosniff"
    cached, outsider = {"If-None-Match": f'"{digest(BUG)}"'}, visitor("outsider", illustrated)
    clients = (owner.client, outsider.client, Client())
    assert [client.get(address(BUG), headers=cached).status_code for client in clients] == [304, 404, 302]
    assert api_for("stranger").call("GET", address(BUG)).status == 404
    assert owner.get(address(BUG).replace("shop", "other")).status_code == 404


def test_they_go_with_their_team_and_come_back_with_its_export(swarm, owner, illustrated):
    again = reruns.rerun(swarm.person, illustrated, RerunSpec())
    data = exported(illustrated)
    teams.delete_team(swarm.person, illustrated, "shop")
    assert list(Picture.objects.values_list("team", "digest")) == [(again.pk, digest(MOCK_UP))]

    copy = bring_one(swarm.person, data)

    transcript = owner.sees(member="lead")["side"].html
    for picture in (MOCK_UP, SHOT, BUG):
        assert data.count(encoded(picture).encode()) == 1
        assert address(picture) in transcript and owner.get(address(picture)).content == picture
    assert copy.goal_pictures == [digest(MOCK_UP)] and bring(swarm.person, data).teams[0].words == "Nothing new."


def test_an_imported_picture_that_is_not_what_it_claims_costs_nothing_else(swarm, owner, illustrated):
    lines = [json.loads(line) for line in exported(illustrated).splitlines()]
    lines[-1]["more"]["appendix"]["pictures"] |= {digest(BUG): encoded(b"<script>"), digest(SHOT): encoded(MOCK_UP)}
    teams.delete_team(swarm.person, illustrated, "shop")

    report = bring(swarm.person, as_lines(lines))

    assert ["damaged" in fault for fault in faults_of(report)] == [True, True]
    assert Picture.objects.get().digest == digest(MOCK_UP) and "Not like this." in owner.sees(member="lead")


def test_an_external_member_gets_them_over_rest_and_mcp(swarm, api):
    swarm.script.always["lead"] = say("")
    swarm.team()
    spec = {"name": "bot", "role": "senior-engineer", "external": True}
    bot = InProcess(api.ok("POST", "/teams/shop/members", spec)["token"])
    api.ok("POST", "/teams/shop/messages", {"to": "bot", "text": "See.", "pictures": [encoded(MOCK_UP)]})

    [letter] = bot.ok("GET", "/member/mail")["mail"]
    reading = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_mail", "arguments": {}}}
    _, image = post(bot, reading).json()["result"]["content"]
    bot.ok("POST", "/member/permissions", {"id": "run", "tool": "bash", "input": {"command": "make"}})
    api.ok("POST", f"/permissions/{swarm.requests()[0].pk}/reject", {"pictures": [encoded(BUG)]})

    assert bot.client.get(f"/api/v1/member/pictures/{letter['pictures'][0]}").content == MOCK_UP
    assert (image["type"], image["data"]) == ("image", encoded(MOCK_UP))
    assert bot.ok("GET", "/member/calls/run")["pictures"] == [digest(BUG)]
