"""An imported team shows what its original showed, and goes on from its branch."""

import json
import re
from difflib import unified_diff

import pytest
from django.apps import apps

from agents.actions import answers, controls, fan_out, members, playbooks, requests, teams
from agents.core.teams import MemberSpec
from agents.core.tools.orchestration import SpawnParallel
from agents.models import CustomRole, Team
from agents.repository.changes import changes_of
from agents.transfer.imports.workspace import give_workspace
from agents.transfer.tables import TABLES
from dashboard.panels.tabs import TABS
from tests.dashboard.tabs.conftest import Shown, Visitor
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, make_repository, run_git
from tests.transfer.checks import VERSION_1, bring, bring_one, exported, faults_of
from tests.transfer.rich import rich_team
from tests.transfer.samples import as_lines


@pytest.fixture
def original(swarm):
    """The rich team, with commits, a custom role, a failed command and runs."""
    make_repository(swarm.workspace)
    team = controls.resume(swarm.person, rich_team(swarm))
    CustomRole.objects.create(name="auditor", purpose="Audits", prompt="Audit.", tier="S", edits=True)
    swarm.script.add("audit", use(call("bash", command="ls missing")), say("It is not there."))
    members.spawn(swarm.person, team, [MemberSpec(name="audit", role="auditor", message="Look.")])
    swarm.run()
    requests.approve(swarm.person, swarm.requests()[0])
    fan_out.spawn_parallel(swarm.person, team, SpawnParallel.parse({"tasks": [{"message": "Count the carts"}]}))
    stages = [{"name": "look", "agents": [{"mode": "ask", "instruction": "{{task}}"}]}]
    playbooks.upload_playbook(swarm.person, json.dumps({"slug": "look", "name": "Look", "phases": stages}).encode())
    playbooks.run_playbook(swarm.person, team, "look", "Find the totals")
    swarm.run()
    return controls.pause(swarm.person, team)


def facts_in(part):
    """Without the controls, which an import lacks until it has a workspace, and the notice that says so."""
    controls = r'<(button|dialog|form)\b.*?</\1>|<details id="branch-menu".*?</details>|<p id="as-exported".*?</p>'
    return Shown(re.sub(controls, "", part.html)).words


def everything_shown(visitor, team):
    tabs = {tab.slug: facts_in(visitor.sees(tab.slug)["tab"]) for tab in TABS}
    tasks = {str(one): facts_in(visitor.sees("tasks", task=one.number)["side"]) for one in team.tasks.all()}
    transcripts = {one.name: facts_in(visitor.sees(member=one.name)["side"]) for one in team.members.all()}
    return tabs | tasks | transcripts | {"flow": facts_in(visitor.sees()["tab"])}


def differences(old, new):
    return " ".join(word for word in unified_diff(old.split(), new.split(), n=2, lineterm="") if "@@" not in word)


def without_the_imports_own_event(team):
    event = team.events.get(type="swarm/imported")
    tallies = team.tallies | {key: team.tallies[key] - 1 for key in (event.type, event.kind)}
    Team.objects.filter(pk=team.pk).update(last_seq=event.seq - 1, tallies=tallies)
    event.delete()
    return team


def move(swarm, team):
    """As to another server, which has neither the team nor its custom role."""
    data, tip = exported(team), run_git(swarm.workspace, "rev-parse", "swarm/shop")
    teams.delete_team(swarm.person, team, "shop")
    CustomRole.objects.all().delete()
    run_git(swarm.workspace, "branch", "--force", "swarm/shop", tip)
    return data


def test_every_tab_shows_the_same_and_the_team_goes_on_from_its_branch(swarm, original):
    visitor = Visitor(swarm.person.user)
    before, work = everything_shown(visitor, original), changes_of(original)
    assert all(words in str(before) for words in ("1 commit", "Count the carts", "Exit 2", "Edited and approved"))

    report = bring(swarm.person, move(swarm, original))

    [imported] = report.teams
    after = everything_shown(visitor, copy := without_the_imports_own_event(imported.team))
    assert faults_of(report) == []
    assert imported.words.endswith("2 permission rules; 1 grant; 1 environment variable; leave to use the network.")
    assert {name: differences(before[name], after[name]) for name in before if after[name] != before[name]} == {}
    visitor.sees("settings/models")
    assert "cart.py" in visitor.sees("receipt")

    swarm.script.add("audit", use(call("read_file", path="cart.py")), say("It is in cents."))
    controls.resume(swarm.person, give_workspace(swarm.person, copy, str(swarm.workspace)))
    swarm.tell(copy, "audit")
    swarm.run()
    copy.refresh_from_db()
    assert "CENTS = 100" in copy.calls.last().result
    assert (changes_of(copy).files, changes_of(copy).commits) == (work.files, work.commits)
    assert all(words in visitor.sees(member="audit")["side"] for words in ("It is not there.", "It is in cents."))
    assert_log_matches_tables(copy)


def test_an_export_without_the_appendix_goes_on_from_its_branch_with_its_calls_in_sight(swarm, original):
    lines = [json.loads(line) for line in move(swarm, original).splitlines()]
    del lines[-1]["more"]["appendix"]
    [imported] = bring(swarm.person, as_lines(lines)).teams
    assert "which this export lacks" in imported.words

    copy = give_workspace(swarm.person, imported.team, str(swarm.workspace))

    assert [file.path for file in changes_of(copy).files] == ["cart.py"]
    transcript = Visitor(swarm.person.user).sees(member="audit")["side"]
    assert all(words in transcript for words in ("Look.", "ls missing", "It is not there."))


def test_a_namesake_of_its_branch_is_not_taken_for_it(swarm):
    make_repository(swarm.workspace)
    run_git(swarm.workspace, "branch", "swarm/shop")
    team = bring_one(swarm.person, VERSION_1.replace(b'"branch": ""', b'"branch": "swarm/shop"'))

    give_workspace(swarm.person, team, str(swarm.workspace))

    assert "does not go on from its branch swarm/shop" in team.events.get(type="swarm/warning").text


def test_a_gate_that_was_open_is_asked_again_and_a_bad_row_costs_no_other(swarm):
    team = swarm.team(goal="")
    stages = [{"name": "look", "requireApproval": True, "agents": [{"mode": "ask", "instruction": "Look"}]}]
    playbooks.upload_playbook(swarm.person, json.dumps({"slug": "look", "name": "Look", "phases": stages}).encode())
    playbooks.run_playbook(swarm.person, team, "look", "Find the totals")
    lines = [json.loads(line) for line in exported(team).splitlines()]
    rows = lines[-1]["more"]["appendix"]["rows"]
    join = next(row for row in rows if row["table"] == "Join")
    rows += [
        join | {"name": ["0"], "columns": join["columns"] | {"task_numbers": [[1]]}},
        {"table": "Team", "name": ["shop"], "columns": {"setup": "make", "workspace": "/srv"}},
    ]
    teams.delete_team(swarm.person, team, "shop")

    report = bring(swarm.person, as_lines(lines))

    [fault], copy = faults_of(report), Team.objects.get()
    assert "Join 0: task_numbers" in fault and (copy.setup, copy.workspace) == ("", "")
    controls.resume(swarm.person, give_workspace(swarm.person, copy, str(swarm.workspace)))
    swarm.script.add("ask-1", say("They are in cart.py."))
    answers.answer(swarm.person, swarm.questions()[0], "Approve")
    swarm.run()
    assert copy.playbook_runs.get().status == "done"


# Whoever adds a table or a column decides here whether it travels. If a page shows it, it must.
TOLD_BY_EVENTS = {
    "Team": "name goal parent ancestor status done stalled summary phase topology budget_usd cost_usd settings "
    "last_seq tallies created_at summary_at finish_status concluded_at logged_outcome check_command check_tries tree "
    "outcome_name issue_url issue_title",
    "Member": "team name role icon color is_lead parent prompt model plan_required cost_usd created_at status "
    "status_at waiting_for detail detail_kind last_words cut_short cut_short_detail",
    "Task": "team number title description priority status owner metadata result created_at completed_at auto_assign "
    "dropped_at",
    "Message": "team seq type route sender author to text request_id approve comment_path comment_line comment_text "
    "created_at about_task pictures",
    "Picture": "team digest media_type width height size data",  # in the appendix
    "Delivery": "message member status wakes delivered_at reason",
    "Chat": "team started_seq topic speaker_selection max_turns max_rounds termination_message end_reason created_at",
    "ModelCall": "team member task model cost_usd estimated input_tokens output_tokens cache_read_tokens "
    "cache_write_tokens price_guessed",
    "ToolCall": "team member task tool input edited_input verdict gate_outcome gate_rule preview status result "
    "refusal_code refusal exit_code created_at started_at finished_at printed",
    "PermissionRequest": "team member call said sandboxed refused_before status reason decided_by rule created_at "
    "decided_at",
    "Question": "team member number kind header text options status answer decided_by created_at decided_at",
    "CheckRun": "team command tree commit reason by status exit_code output trouble cause of_team created_at "
    "started_at finished_at",
    "PullRequest": "team forge repository number url title branch base commit status draft feedback problem changed_at",
    "ContextVariable": "team key value by updated_at",
    "Memory": "team number text tags by created_at",
    "Event": "team seq type at data subject kind lane recipient variant by call text",
}
# These would let something run, belong to one server, or only serve work that is under way.
STAY_BEHIND = {
    "Team": "project rerun_of "
    "repository_rules "
    "workspace setup branch permissions inherited_variables demo source source_id connected_to_observe "
    "archived_at ended_at failed_at dismissed_at files_changed lines_added lines_removed merged_at merged_into "
    "refresh_due_at deleted_at "
    "progress_seq created_by paused_at reopened_at check_ended_at tree_at looked_at last_write",
    "Member": "driver source_id backend token_digest displayed seen_at blocked_by messaged_parent failures last_call "
    "repeats due_at lease_token leased_until was_asked_to_go_on fault fault_since reply_room",
    "CheckRun": "call card lead_told imported lease_token leased_until",
    "PullRequest": "raised cache due_at limited_until failures",
    "Picture": "created_at",
    "Task": "drafted_in",
    "Message": "is_open unknown_call",
    "Chat": "call turns_wanted replies next_speaker floor question confirmed_turn",
    "ModelCall": "max_tokens reserved_usd billed",
    "ToolCall": "tool_use_id secret_input secret_edited_input excerpt abandoned reported",
    "PermissionRequest": "fingerprint blocks_repeats expires_at",
    "Question": "fingerprint plan",
}
NOT_A_TEAMS_HISTORY = (
    "CapCount SpendLine "  # An import works out its lines from its calls.
    "RepositoryReading "
    "Visit "
    "AgentSession "  # The agent keeps the conversation, on this machine.
    "Access ApiToken Backend Backoff Checkout Cursor CustomRole Forge GitJob Grant Heartbeat ImportedBranch Project "
    "ImportedEntry McpServer NotificationTarget Publication Redelivery Server SideBranch SignInLink UploadedPlaybook"
)


def test_every_column_travels_or_is_known_to_stay_behind():
    undecided = {}
    for model in apps.get_app_config("agents").get_models():
        name = model.__name__
        known = {"id", *TOLD_BY_EVENTS.get(name, "").split(), *STAY_BEHIND.get(name, "").split()}
        known |= {*(one.name for one in TABLES[name].fields), *TABLES[name].fixed} if name in TABLES else set()
        if name not in NOT_A_TEAMS_HISTORY.split() and (
            left := {one.name for one in model._meta.concrete_fields} - known
        ):
            undecided[name] = left

    assert undecided == {}
