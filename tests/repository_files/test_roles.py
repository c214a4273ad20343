"""A repository's roles: their limits hold at each call, through spawning, and for a member's whole life."""

import pytest

from agents.actions import members, repository_files, requests, teams
from agents.core.errors import Forbidden, InvalidArgument
from agents.core.external import Proposal
from agents.core.role_limits import Limits
from agents.core.teams import MemberSpec
from agents.drivers.process import asking
from agents.models import Backend, CustomRole
from agents.permissions.gate import Command, Editing, Policy, Reading
from agents.permissions.limited_roles import decide_within
from agents.queries.members import spawnable_roles
from agents.queries.playbooks import playbooks_for
from tests.harness.scripted import call, say
from tests.repository_files.files import DOCS_ONLY, commit, markdown, roomodes, write
from tests.transfer.checks import bring_one, exported

EVERYTHING = {"allow": ["Edit", "Bash"]}
DOCS = Limits(files=r"\.md$")


def put(path):
    return call("write_file", path=path, content="new\n")


@pytest.mark.parametrize(
    ("limits", "operation", "outcome"),
    [
        (DOCS, Editing("a.md"), "allow"),
        (DOCS, Editing("a.py"), "deny"),
        (DOCS, Command("touch a.py"), "ask"),
        (DOCS, Command("sed -i s/a/b/ a.py"), "ask"),
        (DOCS, Command("make test"), "allow"),
        (DOCS, Command("make test > a.py"), "ask"),
        (DOCS, Command("rm a.md"), "deny"),
        (Limits(("Read", "Bash")), Command("touch a.py"), "ask"),
        (Limits(("Read", "Edit(docs/**)", "Bash")), Editing("docs/a.py"), "allow"),
        (Limits(("Read", "Edit(docs/**)", "Bash")), Editing("a.py"), "deny"),
        (Limits(("Read", "Edit(docs/**)", "Bash")), Command("touch a.py"), "ask"),
        (Limits(("Read", "Edit", "Bash")), Command("touch a.py"), "allow"),
        (Limits(("Read", "Edit", "Bash(git log *)")), Command("git log -3"), "allow"),
        (Limits(("Read", "Edit", "Bash(git log *)")), Command("git log; touch a"), "deny"),
        (Limits(denied=("Read(plans/**)",)), Reading("plans/a.md"), "deny"),
        (Limits(denied=("Read(plans/**)",)), Command("grep -r x ."), "ask"),
        (Limits(files="("), Editing("a.md"), "deny"),
    ],
)
def test_limits_narrow_the_widest_policy(limits, operation, outcome):
    allow = ["Edit", "Bash", "Bash(sed *)", "Bash(make test)"]
    policy = Policy(allow=allow, deny=["Bash(rm *)"], mode="sandboxed", sandboxed=True)
    assert decide_within(limits, policy, operation, str).outcome == outcome


def test_a_file_limit_holds_through_links_commands_and_a_persons_edit(swarm, workspace):
    write(workspace, {"cart.py": "old\n", **roomodes(writer=DOCS_ONLY)})
    (workspace / "link.md").symlink_to("cart.py")
    team = swarm.team("scribe:writer", permissions=EVERYTHING | {"ask": ["Edit(asked.md)"]})

    edits = put("a.md"), put("cart.py"), put("link.md"), call("bash", command="echo new > cart.py"), put("asked.md")
    made = swarm.calls(team, "scribe", *edits)

    assert [one.gate_outcome for one in made] == ["allow", "deny", "deny", "ask", "ask"]
    with pytest.raises(Forbidden, match="edits only paths"):
        requests.approve(swarm.person, swarm.requests()[1], {"path": "new.py", "content": "new\n"})
    assert (workspace / "cart.py").read_text() == "old\n" and (workspace / "a.md").exists()
    assert "You are writer." in (system := swarm.prompts("scribe")[0].system) and r"match \.md$" in system


def test_a_tool_that_a_role_lacks_is_neither_offered_nor_run(swarm, workspace):
    write(
        workspace,
        {".claude/agents/fixer.md": markdown(description="Fixes typos. Examples: many", tools="Read, Edit"), "a": "1"},
    )
    team = swarm.team(permissions=EVERYTHING)
    swarm.tool(team, "lead", "spawn_agents", agents=[{"name": "fix", "role": "fixer"}])

    lacking = [put("b"), call("bash", command="touch b"), call("grep", pattern="1")]
    *refused, read, listed = swarm.calls(team, "fix", *lacking, call("read_file", path="a"), call("task_list"))

    assert all("As fixer you cannot use" in one.refusal for one in refused) and not (workspace / "b").exists()
    assert (read.status, listed.status) == ("done", "done")
    offered = set(swarm.prompts("fix")[0].tool_names)
    assert {"read_file", "edit_file", "send_message"} <= offered
    assert not offered & {"write_file", "bash", "grep", "web_fetch", "process_stop"}
    assert "fixer*: Fixes typos.\n" in swarm.prompts("lead")[0].system


def test_another_program_with_such_a_role_is_held_to_it_too(swarm, workspace):
    write(workspace, roomodes(writer=["read", ["edit", {"fileRegex": r"\.md$"}]]))
    swarm.team({"name": "outside", "role": "writer", "external": True}, permissions=EVERYTHING)
    calls = [("Write", {"file_path": "a.md"}), ("Write", {"file_path": "a.py"}), ("Bash", {"command": "ls"})]
    made = [asking.ask(swarm.member("outside"), Proposal(tool=tool, input=given)) for tool, given in calls]
    assert [one.refusal_code for one in made] == ["", "forbidden", "forbidden"]


def test_a_limited_lead_spawns_nobody_wider(swarm, workspace):
    other_files = ["read", ["edit", {"fileRegex": r"\.py$"}]]
    write(workspace, roomodes(writer=[*DOCS_ONLY, "browser", "mcp"], reader=["read"], coder=other_files))
    Backend.objects.create(name="other", command="false")
    team = swarm.team(members=[{"name": "lead", "role": "writer"}, {"name": "scribe", "role": "writer"}])

    allowed = {role.name for role in spawnable_roles(team.lead)}
    assert {"writer", "reader", "reviewer"} <= allowed and not allowed & {"coder", "tester", "manager"}
    assert spawnable_roles(swarm.member("scribe")) == []
    for spec in (MemberSpec(name="a", role="coder"), MemberSpec(name="a", role="writer", backend="other")):
        with pytest.raises(Forbidden):
            members.spawn(team.lead, team, [spec])

    swarm.tool(team, "lead", "team_create", name="sub", goal="Go", members=[{"name": "second", "role": "reviewer"}])
    assert {role.name for role in spawnable_roles(swarm.member("second"))} == allowed


def test_a_playbook_uses_the_workspaces_roles_and_a_limited_lead_does_not_hold_up_the_check(swarm, workspace):
    stage = {"name": "write", "agents": [{"mode": "writer", "instruction": "{{task}}"}]}
    playbook = {"slug": "docs", "name": "Docs", "orchestratorMode": "reader", "phases": [stage]}
    write(commit(workspace, {}), {".roo/teams/docs.json": playbook, **roomodes(writer=DOCS_ONLY, reader=["read"])})
    assert playbooks_for(str(workspace))[0].playbook.slug == "docs"

    swarm.script.always["writer*"] = say("Written.")
    team = swarm.team(members=[], playbook="docs", check="true", permissions=EVERYTHING)
    swarm.run()

    assert [member.role for member in team.members.all()] == ["reader", "writer"]
    assert team.playbook_runs.get().status == "done" and swarm.questions() == []


def test_a_member_keeps_its_role_when_the_file_changes_and_through_an_export(swarm, workspace):
    write(workspace, roomodes(writer=DOCS_ONLY))
    team = swarm.team("scribe:writer", permissions=EVERYTHING)
    role = swarm.member("scribe").definition

    write(workspace, roomodes(writer=["read", "edit"], added=["read"]))
    swarm.run()
    members.spawn(swarm.person, team, [MemberSpec(name="second", role="writer")])
    assert swarm.member("second").definition == role
    with pytest.raises(InvalidArgument, match="no role named 'added'"):
        members.spawn(swarm.person, team, [MemberSpec(name="third", role="added")])

    repository_files.read_again(swarm.person, team)
    members.spawn(swarm.person, team, [MemberSpec(name="third", role="writer")])
    CustomRole.objects.create(name="writer", purpose="Writes", prompt="Write.", edits=True)
    assert [swarm.calls(team, name, put(f"{name}.py"))[0].gate_outcome for name in ("scribe", "third")] == [
        "deny",
        "allow",
    ]

    data = exported(team)
    teams.delete_team(swarm.person, team, "shop")
    bring_one(swarm.person, data)
    assert swarm.member("scribe").definition == role
