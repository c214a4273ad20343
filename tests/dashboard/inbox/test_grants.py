from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Grant
from agents.worker import sweep
from dashboard.panels.grants import grant_list
from dashboard.panels.page import Page
from tests.dashboard.inbox.conftest import bash, words_of
from tests.harness.scripted import call, use


def asks(swarm, team, member, *calls):
    """Whether these calls, made now by an idle member, wait for a person."""
    before = swarm.requests()
    swarm.script.add(member, use(*calls))
    swarm.tell(team, member)
    swarm.run()
    return swarm.requests() != before


def listed(swarm):
    return words_of(grant_list.render(Page(swarm.person, "/rules")))


def test_the_narrowest_rule_is_proposed_with_a_preview_that_grants_nothing(swarm, desk, asking):
    asking(coder=[bash("pytest --lf"), bash("pytest -x"), bash("pytest -q"), bash("make")], other=[bash("pytest a")])
    approved, rejected, asked, *_ = swarm.requests()
    desk.do(f"/inbox/requests/{approved.pk}/approve")
    desk.do(f"/inbox/requests/{rejected.pk}/reject")

    form = desk.words(f"/inbox/requests/{asked.pk}/allow")
    assert "Bash(pytest *)" in form and "Approves 2 waiting requests now pytest -q pytest a Would" in form
    assert "Would have allowed 2 past requests pytest -xRejected pytest --lf" in form

    def preview(rules):
        return desk.words(f"/inbox/requests/{asked.pk}/reach", rules=rules, scope="team")

    assert "Approves 3 waiting requests" in preview("Bash(pytest *)\r\n\r\n Bash(make) ")
    assert "This request would still ask" in preview("Bash(make)")
    assert "Write at least one rule" in preview(" ")
    assert "data-confirms disabled" in desk.html(f"/inbox/requests/{asked.pk}/reach", rules="Bash(pytest")
    assert desk.post(f"/inbox/requests/{asked.pk}/allow", rules="Bash(pytest").status_code == 422
    assert len(swarm.requests()) == 3 and not Grant.objects.exists()


@pytest.mark.parametrize(
    ("scope", "left"),
    [("member", ["teammate", "neighbour", "far"]), ("team", ["neighbour", "far"]), ("workspace", ["far"])],
)
def test_a_grant_approves_what_waits_within_its_scope(swarm, desk, asking, tmp_path, scope, left):
    (tmp_path / "far").mkdir()
    asking(coder=[bash("echo 1")], teammate=[bash("echo 2")])
    asking(name="next-door", neighbour=[bash("echo 3")])
    asking(name="elsewhere", spec={"workspace": str(tmp_path / "far")}, far=[bash("echo 4")])
    asked = swarm.requests()[0]

    desk.do(f"/inbox/requests/{asked.pk}/allow", rules="Bash(echo *)", scope=scope, minutes="")

    assert [request.member.name for request in swarm.requests()] == left
    assert "Approved by owner under Bash(echo *)" in desk.words(request=asked.pk)


def test_only_an_administrator_previews_or_grants_for_a_workspace(swarm, desk_of, asking):
    approver = desk_of("approver", asking(coder=[bash("make")]))
    path, form = f"/inbox/requests/{swarm.requests()[0].pk}", {"rules": "Bash", "scope": "workspace"}
    assert 'value="workspace"' not in approver.html(f"{path}/allow")
    assert approver.get(f"{path}/reach", **form).status_code == 403
    assert approver.post(f"{path}/allow", **form).status_code == 403


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_a_grant_is_listed_and_allows_until_it_ends(swarm, desk, desk_of, asking, end):
    team = asking(coder=[bash("echo 1")])
    desk.do(f"/inbox/requests/{swarm.requests()[0].pk}/allow", rules="Bash(echo *)", scope="team", minutes="15")
    swarm.run()
    grant = Grant.objects.get()
    assert grant.expires_at - grant.created_at == pytest.approx(timedelta(minutes=15), abs=timedelta(minutes=1))
    assert "Bash(echo *) For the team shop, until" in listed(swarm)
    assert not asks(swarm, team, "coder", bash("echo 2"))

    if end == "revoked":
        assert desk_of("viewer", team).post(f"/inbox/grants/{grant.pk}/revoke").status_code == 403
        desk.do(f"/inbox/grants/{grant.pk}/revoke")
    else:
        grant.change(expires_at=timezone.now())

    assert "No grant is in force" in listed(swarm)
    assert asks(swarm, team, "coder", bash("echo 3"))


def test_no_grant_lets_a_refused_request_through_until_a_person_approves_it(swarm, desk, asking):
    team = asking(coder=[bash("echo no")], other=[bash("echo no")])
    desk.do(f"/inbox/requests/{swarm.requests()[0].pk}/reject")
    swarm.run()
    [marked] = swarm.requests()

    desk.do(f"/inbox/requests/{marked.pk}/allow", rules="Bash(echo *)", scope="workspace")
    desk.do("/inbox/away", team="shop", allow="Bash", minutes=60)
    assert swarm.requests() == [marked]
    assert asks(swarm, team, "coder", bash("echo no", timeout=5))

    for card in desk.cards().values():
        desk.press(card, "approve")
    swarm.run()
    assert not asks(swarm, team, "coder", bash("echo no"))


@pytest.mark.parametrize("end", ["time", "spend"])
def test_away_mode_ends_by_itself(swarm, desk, asking, workspace, end):
    def write(name):
        return call("write_file", path=name, content="x")

    team = asking(coder=[write("waiting")])
    form = {"allow": "Edit", "minutes": 30, "spend_usd": " $2"}
    assert "Approves 1 waiting request now Write waiting" in desk.words("/inbox/away/reach", **form)
    desk.do("/inbox/away", **form)
    swarm.run()
    assert not asks(swarm, team, "coder", write("meanwhile"))
    assert "shop is in away mode until or a spend of $2.00, allowing Edit" in desk.words()

    away = Grant.objects.get()
    if end == "time":
        away.change(expires_at=timezone.now())
    else:
        away.team.change(cost_usd=away.cost_at_start + 2)
    assert asks(swarm, team, "coder", write("later"))
    sweep.sweep()

    assert sorted(path.name for path in workspace.iterdir()) == ["meanwhile", "waiting"]
    assert "Away mode in shop has ended" in desk.words() and Grant.objects.get().ended_at


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({}, "Choose something to allow"),
        ({"allow": "Edit", "spend_usd": "plenty"}, "spend: give a number"),
        ({"allow": "Edit", "spend_usd": "0"}, "would end it at once"),
        ({"rules": "Frobnicate("}, "Frobnicate"),
    ],
)
def test_away_mode_names_what_is_wrong_with_its_form(swarm, desk, form, cause):
    swarm.team(goal="")
    refusal = desk.post("/inbox/away", minutes=60, **form)
    assert refusal.status_code == 422 and cause in refusal.text and not Grant.objects.exists()
