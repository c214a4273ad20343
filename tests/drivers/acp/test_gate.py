"""An agent's requests are our cards, under our rules."""

import pytest

from agents.actions import grants, requests
from agents.core.errors import InvalidArgument
from agents.core.grants import AwaySpec
from agents.models import FileWrite
from agents.queries.folders import folder_of
from agents.reports.audit import Audit
from tests.dashboard.inbox.conftest import Desk
from tests.drivers.acp.puppet import OPTIONS, command, edit, read
from tests.harness.swarm import events, make_repository, run_git
from tests.harness.waiting import eventually


def test_a_command_waits_for_a_card_that_says_what_it_can_reach_and_is_allowed_only_once(swarm, play):
    agent = play.begin(settings={"mode": "sandboxed"})
    grants.go_away(swarm.person, play.team, AwaySpec())
    agent.say("The tests will tell.")
    asked = agent.ask(test := command("make test"))
    [card] = play.cards()

    desk = Desk(swarm.person.user)
    assert all(text in desk.words() for text in ("The tests will tell.", "Has the network, and can read its agent's"))
    assert f"/requests/{card.pk}/edit" not in desk.html()
    with pytest.raises(InvalidArgument, match="cannot take an edited call"):
        requests.approve(swarm.person, card, {"command": "make"})
    requests.approve(swarm.person, card)
    assert agent.answer_to(asked) == "allow_once"
    agent.finish(test, "1 failed", "failed", rawOutput={"exit_code": 2})
    agent.end("It fails.")

    made = play.done().calls.get()
    assert (made.status, made.exit_code, made.result, made.reach) == ("done", 2, "1 failed", "network")


def test_a_rejections_reason_is_its_next_prompt_in_the_same_turn(swarm, play):
    agent = play.begin()
    asked = agent.ask(deploy := command("make deploy"))
    requests.reject(swarm.person, play.cards()[0], "Use staging.")

    assert agent.answer_to(asked) == "reject_once"
    agent.finish(deploy, status="failed")
    agent.expect("session/cancel")
    agent.end()
    assert "Use staging." in agent.prompt()
    assert events(play.team, "teammate-idle") == []
    assert play.ledger() == [("Bash make deploy", "rejected")]


@pytest.mark.parametrize(
    "asked",
    [read("notes/plan.txt"), read("link"), command("cat < notes/plan.txt"), edit(("notes/plan.txt", "a", "b"))],
    ids=["read", "link", "command", "edit"],
)
def test_a_deny_rule_holds_however_the_file_is_reached(swarm, play, asked):
    (swarm.workspace / "notes").mkdir()
    (swarm.workspace / "notes/plan.txt").write_text("a")
    (swarm.workspace / "link").symlink_to("notes/plan.txt")
    agent = play.begin(permissions={"allow": ["Bash", "Edit"], "deny": ["Read(notes/plan.txt)"]})

    assert agent.answer_to(agent.ask(asked)) == "reject_once"
    agent.end()
    assert "Read(notes/plan.txt)" in agent.prompt()


@pytest.mark.parametrize(
    "asked",
    [
        read("/etc/hostname"),
        command("ls", cwd="/etc"),
        {"toolCallId": "t", "title": "ls", "kind": "execute"},
        {"toolCallId": "t", "title": "swarmweb_task_list", "kind": "execute"},
        {"toolCallId": "t", "title": "bash", "kind": "other", "rawInput": {"command": "ls"}},
    ],
    ids=["outside", "starts outside", "only a title", "named like ours", "named like a command"],
)
def test_what_no_rule_can_read_asks(play, asked):
    agent = play.begin(permissions={"allow": ["Bash", "Read"]})
    agent.ask(asked)

    assert play.cards()[0].call.gate_outcome == "ask"


def test_a_command_that_names_a_denied_file_asks(play):
    agent = play.begin(permissions={"allow": ["Bash"], "deny": ["Read(notes/plan.txt)"]})
    agent.ask(command("cat notes/plan.txt"))

    assert play.cards()[0].call.gate_outcome == "ask"


def test_a_role_that_does_not_edit_is_refused(play):
    agent = play.begin(role="reviewer", permissions={"allow": ["Bash"]})

    assert agent.answer_to(agent.ask(command("make"))) == "reject_once"
    assert "As reviewer you cannot" in play.team.calls.get().refusal


def test_a_request_that_cannot_be_allowed_once_is_refused(play):
    agent = play.begin(permissions={"allow": ["Bash"]})
    always_or_never = [option for option in OPTIONS if option["kind"] != "allow_once"]

    assert agent.answer_to(agent.ask(command("make"), always_or_never)) == "reject_once"


def test_an_edit_is_shown_in_place_and_is_committed_and_traced_as_its_members(swarm, play):
    old = "".join(f"line {number}\n" for number in range(100))
    make_repository(swarm.workspace, cart=old)
    agent = play.begin()
    cart, new = folder_of(play.lead()).root / "cart", old.replace("line 50\n", "fifty\n")
    asked = agent.ask(change := edit((cart, old, new)))
    [card] = play.cards()
    assert card.call.preview.changed_lines == ["-line 50", "+fifty"] and "@@ -48,7 +48,7 @@" in card.call.preview.diff

    requests.approve(swarm.person, card)
    assert agent.answer_to(asked) == "allow_once"
    cart.write_text(new)
    agent.finish(change)
    agent.end("Spelled it out.")

    assert run_git(swarm.workspace, "show", f"{play.done().branch}:cart") == new.strip()
    assert [(one.path, one.member.name, one.after) for one in FileWrite.objects.all()] == [
        ("cart", "lead", card.call.preview.after)
    ]


def test_an_edit_whose_file_changed_while_it_waited_does_not_go_ahead(swarm, play):
    (cart := swarm.workspace / "cart").write_text("one\n")
    agent = play.begin()
    asked = agent.ask(edit((cart, "one\n", "two\n")))
    [card] = play.cards()
    cart.write_text("one\nand a teammate's line\n")
    requests.approve(swarm.person, card)

    assert agent.answer_to(asked) == "reject_once"
    agent.end()
    assert "cart changed after this edit was made" in agent.prompt()


def test_a_patch_has_a_card_for_each_file_and_goes_ahead_only_if_all_are_approved(swarm, play):
    agent = play.begin()
    asked = agent.ask(edit(("a", None, "a\n"), ("b", None, "b\n")))
    first, second = play.cards(2)
    requests.approve(swarm.person, first)
    requests.reject(swarm.person, second)

    assert agent.answer_to(asked) == "reject_once"
    assert play.ledger() == [("Write a", "cancelled"), ("Write b", "rejected")]


def test_a_card_gives_way_when_the_agent_describes_its_call_otherwise(swarm, play):
    agent = play.begin()
    asked = agent.ask(command("make"))
    [shown] = play.cards()
    agent.update("tool_call_update", **command("make deploy"))
    [true] = eventually(lambda: [card for card in swarm.requests() if card != shown])

    assert play.ledger() == [("Bash make", "cancelled"), ("Bash make deploy", "asking")]
    requests.approve(swarm.person, true)
    assert agent.answer_to(asked) == "allow_once"


def test_a_card_is_withdrawn_when_the_agent_gives_its_call_up(swarm, play):
    agent = play.begin()
    agent.ask(build := command("make"))
    play.cards()
    agent.finish(build, status="failed")
    agent.end("Never mind.")

    play.done()
    assert (play.ledger(), swarm.requests()) == ([("Bash make", "cancelled")], [])


def test_what_it_does_without_asking_is_marked_and_a_broken_rule_is_a_warning(swarm, play):
    agent = play.begin(permissions={"deny": ["Bash(rm *)"]})
    for made in (read("README"), command("rm -r build")):
        agent.update("tool_call", **made, status="in_progress")
        agent.finish(made)
    agent.end("Cleaned.")

    team, desk = play.done(), Desk(swarm.person.user)
    assert [call.unasked for call in team.calls.all()] == [True, True]
    assert [(one.what, one.outcome) for one in Audit([team])] == [("Bash rm -r build", "unasked")]
    assert "Bash(rm *)" in events(team, "warning")[0]["message"]
    assert all(text in desk.words("/teams/shop", member="lead") for text in ("Done without asking", "Unasked: Bash rm"))
    assert "Not approved" in desk.words("/teams/shop/receipt")
    assert "rm -r build" in desk.words("/inbox/history")


def test_a_secret_that_it_repeats_is_stored_nowhere(swarm, play):
    secret = "sk-Zq81hTn40LmPx7vB2cRw"
    play.register(variables={"OPENAI_API_KEY": secret})
    agent = play.begin(permissions={"allow": ["Bash"]})
    agent.say(f"It is {secret[:9]}")
    agent.say(f"{secret[9:]}.")
    agent.answer_to(agent.ask(shown := command("env")))
    agent.finish(shown, f"OPENAI_API_KEY={secret}")
    agent.end(f"The key is {secret}")

    team = play.done()
    stored = str([list(team.events.values()), list(team.calls.values()), list(team.messages.values()), team.summary])
    assert secret not in stored and "It is [hidden]." in stored


def test_a_command_that_starts_in_a_subfolder_shakes_off_no_deny_rule(swarm, play):
    (swarm.workspace / "notes").mkdir()
    agent = play.begin(permissions={"allow": ["Bash"], "deny": ["Read(notes/plan.txt)"]})
    agent.ask(command("cat plan.txt", cwd="notes"))

    assert play.cards()[0].call.input == {"command": "cd notes && cat plan.txt"}
