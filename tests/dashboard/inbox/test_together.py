"""The requests of one reply are decided together, with all of them in view."""

import re

import pytest

from tests.dashboard.inbox.conftest import bash, words_of
from tests.harness.scripted import call

LONG = "".join(f"line {number}\n" for number in range(60))


@pytest.fixture
def reply(swarm, asking):
    """Gives the address of coder's three requests. A teammate has one more."""
    calls = [call("write_file", path="a.txt", content=LONG), bash("cp a.txt b.txt"), bash("cp b.txt c.txt")]
    asking(coder=calls, other=[bash("touch other")])
    return f"/inbox/requests/{next(one for one in swarm.requests() if one.member.name == 'coder').pk}/reply"


def version_in(form):
    return re.search(r'name="version" value="(\w+)"', form)[1]


def test_each_is_shown_whole_and_one_approval_runs_them_in_order(swarm, desk, reply):
    assert [("Decide all 3 together" in card) for card in desk.cards().values()].count(True) == 3
    form = desk.html(reply)
    assert re.search("line 59.*cp a.txt b.txt.*cp b.txt c.txt", words_of(form)) and "long-diff" not in form
    assert "touch other" not in form

    desk.do(reply, version=version_in(form), decision="approve")
    swarm.run()

    assert (swarm.workspace / "c.txt").read_text() == LONG
    assert [one.member.name for one in swarm.requests()] == ["other"]
    assert desk.post(reply, version=version_in(form), decision="approve").status_code == 409


def test_one_rejection_gives_each_its_reason(swarm, desk, reply):
    desk.do(reply, version=version_in(desk.html(reply)), decision="reject", reason="Use a link.")
    swarm.run()

    assert ["Use a link." in result.text for result in swarm.results("coder")] == [True] * 3
    assert list(swarm.workspace.iterdir()) == []


def test_nothing_is_decided_once_the_requests_are_not_those_that_were_shown(swarm, desk, reply):
    version = version_in(desk.html(reply))
    desk.do(reply.replace("/reply", "/reject"))

    refused = desk.post(reply, version=version, decision="approve")

    assert refused.status_code == 409 and "changed since they were shown" in refused.text
    assert len(swarm.requests()) == 3
    assert desk.post(reply, version=version_in(desk.html(reply))).status_code == 422
