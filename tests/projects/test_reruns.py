"""Run again starts as the first team did, or says why it cannot."""

import pytest

from agents.actions import accounts, controls, members, server, teams
from agents.actions.reruns import rerun
from agents.core.errors import Conflict, Forbidden, Unavailable
from agents.core.reruns import RerunSpec
from agents.core.secrets import HIDDEN
from agents.core.states import Right
from agents.core.teams import MemberSpec, TeamChanges
from agents.demo.start import start_demo
from agents.models import Team
from agents.queries.beginnings import runs_of
from agents.queries.secrets import settings_shown_to
from agents.repository.changes import changes_of, worktree_of
from agents.workspace.git import worktrees
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, events, make_repository, run_git
from tests.projects.conftest import start


def again(person, team, **spec):
    return rerun(person, team, RerunSpec.parse(spec))


def commit(workspace, name):
    (workspace / name).write_text(name)
    run_git(workspace, "add", name)
    run_git(workspace, "commit", "-qm", name)


def files_of(team):
    return {
        path.name: path.read_text()
        for path in worktree_of(team).folder.iterdir()
        if path.is_file() and path.name != ".git"
    }


def test_it_has_the_same_goal_start_members_and_settings_whatever_has_happened_since(swarm, api, workspace):
    (make_repository(workspace) / "draft.py").write_text("first draft")
    coder = {"name": "coder", "role": "tester", "prompt": "Be brief.", "message": "Write it.", "model": "own-model"}
    swarm.script.add("coder", use(call("write_file", path="new.py", content="work")), say("Written."))
    options = {"budget_usd": 3, "phase": "beta", "check": "true", "permissions": {"allow": ["Edit", "Bash(true)"]}}
    first = swarm.team(coder, goal="Fix it.", include_uncommitted=True, **options)
    began = files_of(first)
    swarm.run()
    members.spawn(swarm.person, first, [MemberSpec(name="late")])
    swarm.tell(first, "lead", "One more thing.")
    controls.update_team(swarm.person, first, TeamChanges(budget_usd=99))
    server.update_preferences(swarm.person, {"team_defaults": {"mode": "accept-edits"}})
    (workspace / "draft.py").write_text("second draft")
    commit(workspace, "later.py")

    made = api.ok("POST", "/teams/shop/rerun")

    second = Team.objects.get(name=made["name"])
    assert (made["name"], made["goal"], made["budget_usd"], made["phase"]) == ("shop-2", "Fix it.", 3, "beta")
    assert files_of(second) == began == {"README": "A shop.\n", "draft.py": "first draft"}
    assert worktree_of(second).snapshot == worktree_of(first).snapshot and changes_of(second).files == []
    assert list(second.members.values_list("name", "role", "prompt", "model")) == [
        ("lead", "coordinator", "", ""),
        ("coder", "tester", "Be brief.", "own-model"),
    ]
    assert list(second.messages.values_list("to", "text")) == [("lead", "Fix it."), ("coder", "Write it.")]
    assert (second.check_command, second.permissions, second.settings.mode) == ("true", first.permissions, "ask")
    assert_log_matches_tables(second)


def test_another_model_or_roster_is_used_and_the_runs_stay_together(swarm, workspace):
    make_repository(workspace)
    first = swarm.team({"name": "coder", "model": "own-model", "message": "Go on."})
    swarm.run()
    second = again(swarm.person, first, model="S")
    third = again(swarm.person, second, preset="one-engineer")
    teams.delete_team(swarm.person, first, "shop")
    swarm.run()

    assert set(second.model_calls.values_list("model", flat=True)) == {"claude-haiku-5-5"}
    assert (third.name, third.members.get().definition.edits) == ("shop-3", True)
    assert list(runs_of(swarm.person, third)) == [second, third]


def test_a_model_that_a_person_has_replaced_stays_replaced(swarm):
    first = swarm.team({"name": "coder", "model": "overloaded"})
    members.set_model(swarm.person, first.members.get(name="coder"), "calm")

    assert again(swarm.person, first).members.get(name="coder").model == "calm"


def test_a_playbook_runs_again_without_the_members_of_its_stages(swarm, workspace):
    first = swarm.team(workspace=str(make_repository(workspace)), playbook="code-review", goal="The totals")
    second = again(swarm.person, first)

    assert second.playbook_runs.values_list("task").get() == ("The totals",)
    assert [*second.members.values_list("name")] == [*first.members.values_list("name")]


def test_a_commit_that_is_gone_is_named_and_another_can_be_given(swarm, workspace):
    (make_repository(workspace) / "draft.py").write_text("draft")
    first = swarm.team(include_uncommitted=True)
    began = worktree_of(first).base
    controls.terminate(swarm.person, first)
    swarm.run()
    worktrees.remove(worktree_of(first))
    run_git(workspace, "branch", "-D", "swarm/shop")
    assert worktrees.on_a_branch(worktree_of(first)).start.commit == began, "It may go on from another commit."
    run_git(workspace, "gc", "-q", "--prune=now")

    with pytest.raises(Conflict, match=f"{began[:7]}, from which shop started, is no longer in the repository"):
        again(swarm.person, first)
    assert Team.objects.count() == 1
    assert files_of(again(swarm.person, first, base="HEAD")) == {"README": "A shop.\n"}


def test_a_team_with_no_worktree_runs_again_with_a_warning(swarm):
    [warning] = events(again(swarm.person, swarm.team()), "warning")
    assert "shop had no worktree" in warning["message"]


def test_it_needs_an_owner_who_may_create_teams_and_a_real_goal(swarm, creator):
    team, ann = swarm.team(), creator("ann")
    accounts.set_access(swarm.person, team, ann.user, Right.APPROVER)

    with pytest.raises(Forbidden, match="owner"):
        again(ann, team)
    for other, cause in [(swarm.team(name="idle", goal=""), "no goal"), (start_demo(swarm.person), "scripted")]:
        with pytest.raises(Unavailable, match=cause):
            again(swarm.person, other)


def test_the_servers_variables_stay_hidden_and_take_todays_values(swarm, creator, workspace):
    def defaults(**variables):
        server.update_preferences(swarm.person, {"team_defaults": {"variables": variables}})

    ann = creator("ann")
    defaults(KEY="old", GONE="old")
    first = start(ann, "hers", workspace=str(workspace))
    defaults(KEY="new")

    plain = again(ann, first)
    given = again(ann, first, settings={"variables": {"KEY": HIDDEN, "OWN": "1"}})

    assert (plain.settings.variables, given.settings.variables) == ({"KEY": "new"}, {"KEY": "new", "OWN": "1"})
    assert [settings_shown_to(ann, team).variables["KEY"] for team in (plain, given)] == [HIDDEN, HIDDEN]
