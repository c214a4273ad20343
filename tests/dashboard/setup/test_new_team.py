import json
from decimal import Decimal

import pytest

from agents.actions import controls
from agents.core.teams import TeamChanges
from agents.models import Team, UploadedPlaybook
from tests.dashboard.setup.conftest import HOSTILE, faults_of, json_file, succeeded
from tests.harness.scripted import say
from tests.harness.swarm import make_repository, run_git

PLAYBOOK = {
    "slug": "bugfix",
    "name": f"Bug fix {HOSTILE}",
    "phases": [{"name": "fix", "agents": [{"mode": "code", "role": "Fixer", "instruction": "Mend: {{task}}"}]}],
}


@pytest.fixture
def start(owner, workspace):
    def start(**typed):
        given = {"goal": "Fix the rounding in cart totals", "workspace": str(workspace)}
        return owner.submit(f"/new?workspace={workspace}", "new-team-form", **given | typed)

    return start


def test_a_goal_and_a_folder_are_enough_and_the_name_is_made_unique(swarm, start):
    swarm.script.always["lead"] = say("Done.")
    addresses = [succeeded(start())["HX-Redirect"] for _ in range(2)]
    swarm.run()

    assert addresses == ["/teams/fix-the-rounding-in", "/teams/fix-the-rounding-in-2"]
    team = Team.objects.first()
    assert (team.budget_usd, team.phase, team.settings.mode, team.members.count()) == (10, "alpha", "ask", 1)
    assert team.lead.definition.edits and "only engineer" in team.lead.prompt
    assert len(swarm.prompts("lead")) == 2


def test_input_as_people_paste_it_means_the_same(start, workspace):
    succeeded(start(goal=" 修复\r\n结账 ", workspace=f' "{workspace}/" ', budget_usd=" $2.50 "))

    team = Team.objects.get()
    assert (team.name, team.goal, team.workspace) == ("team", "修复\n结账", str(workspace.resolve()))
    assert team.budget_usd == Decimal("2.5")


def test_a_fault_names_its_field_and_its_cause(swarm, start, workspace):
    swarm.team(name="taken")
    make_repository(workspace)
    cases = [
        ("goal", "  ", "required"),
        ("goal", "x" * 200_001, "at most 200,000"),
        ("workspace", str(workspace / "missing"), "no folder at"),
        ("workspace", "code/shop", "relative path"),
        ("workspace", "/a\0b", "Null"),
        ("name", "TAKEN", "already a team"),
        ("name", "my team", "letters, digits"),
        ("name", "human", "reserved"),
        ("budget_usd", "1,250", "no commas"),
        ("budget_usd", "-1", "at least 0"),
        ("budget_usd", "NaN", "number"),
        ("preset", "huge", "The presets are"),
        ("base", "no-such-branch", "no-such-branch"),
        ("mode", "anything", "valid choice"),
    ]
    for field, typed, cause in cases:
        assert cause in faults_of(start(**{field: typed}))[field]
    assert "There is no playbook" in start(playbook="missing").text
    assert Team.objects.count() == 1


def test_every_option_reaches_the_team(start, workspace):
    make_repository(workspace)
    run_git(workspace, "branch", "release")
    (workspace / "notes").write_text("Not committed.")
    options = {"phase": "beta", "topology": "peer", "setup": "true"}

    succeeded(
        start(
            preset="small",
            mode="accept-edits",
            L="claude-fable-5-2",
            base="release",
            include_uncommitted="on",
            **options,
        )
    )

    team = Team.objects.get()
    assert {name: getattr(team, name) for name in options} == options
    assert (team.settings.mode, team.settings.models) == ("accept-edits", {"L": "claude-fable-5-2"})
    assert team.members.count() == 4
    assert (team.checkouts.get().worktree.folder / "notes").exists()


def test_options_are_remembered_for_their_folder_as_they_were_at_the_start(swarm, owner, start, workspace, tmp_path):
    options = {"preset": "standard", "playbook": "feature", "budget_usd": "20", "mode": "accept-edits"}
    options |= {"phase": "beta", "topology": "peer", "isolation": "none", "S": "claude-sonnet-5-6"}
    succeeded(start(**options))
    controls.update_team(swarm.person, Team.objects.get(), TeamChanges(budget_usd=99))

    here = owner.form("/new", "new-team-form").values
    elsewhere = owner.form("/new", "new-team-form", workspace=str(tmp_path)).values

    assert {name: here[name] for name in options} == options
    assert here["workspace"] == str(workspace.resolve())
    assert [name for name in options if elsewhere[name] == options[name]] == []


def test_a_check_is_proposed_and_the_persons_choice_is_remembered_for_the_folder(owner, start, workspace, tmp_path):
    def offered(folder):
        return owner.form("/new", "new-team-form", workspace=str(folder)).values.get("check", "")

    (workspace / "Makefile").write_text("test:\n\ttrue\n")
    assert (offered(workspace), offered(tmp_path)) == ("make test", "")

    succeeded(start(check="make lint test"))
    assert Team.objects.get().check_command == "make lint test"
    assert (offered(workspace), offered(tmp_path)) == ("make lint test", "")

    succeeded(start(check="true"))
    assert offered(workspace) == "make lint test", "A choice for one team is not the project's."

    succeeded(start(check="", remember="on"))
    assert offered(workspace) == "" and "Use make test" in owner.words("/new", workspace=str(workspace))


def test_the_servers_defaults_fill_the_form(owner):
    succeeded(owner.submit("/settings/defaults", "settings-form", mode="accept-edits"))

    assert owner.form("/new", "new-team-form").values["mode"] == "accept-edits"


def test_a_folders_playbooks_are_listed_with_the_faults_of_bad_ones(owner, workspace, settings, tmp_path):
    folder = workspace / ".roo" / "teams"
    folder.mkdir(parents=True)
    (folder / "good.json").write_text(json.dumps(PLAYBOOK))
    (folder / "bad.json").write_text('{\n"slug": "bad"\n"name": "Bad"}')

    words = owner.words("/new", workspace=str(workspace))

    assert f"Bug fix {HOSTILE} .roo/teams/good.json" in words
    assert ".roo/teams/bad.jsonCannot be used: line 3, column 1" in words
    assert "Feature team" in words
    assert HOSTILE not in owner.html("/new", workspace=str(workspace))

    settings.WORKSPACE_ROOTS = [tmp_path / "allowed"]
    assert "good.json" not in owner.words("/new", workspace=str(workspace))


def test_an_uploaded_playbook_runs_straight_away_and_can_be_removed(swarm, owner, start):
    owner.do("/playbooks/upload", file=json_file(json.dumps(PLAYBOOK).encode("utf-16")))
    succeeded(start(playbook="bugfix", goal="the totals"))
    swarm.run()

    assert Team.objects.get().messages.filter(text="Mend: the totals").exists()
    assert swarm.prompts("fixer-1")

    owner.do("/playbooks/bugfix/remove")
    assert owner.form("/new", "new-team-form").values["playbook"] == ""
    assert "Bug fix" not in owner.words("/new")


def test_a_bad_upload_is_refused_with_its_place_and_cause(owner):
    for content, cause in [(b"", "the file is empty"), ({**PLAYBOOK, "phases": [{}]}, "phases[0].name")]:
        response = owner.post("/playbooks/upload", file=json_file(content))
        assert (response.status_code, cause in response.text) == (422, True)
    assert "required" in owner.post("/playbooks/upload").text
    assert not UploadedPlaybook.objects.exists()


def test_a_newer_team_default_wins_over_the_latest_teams_option(owner, start):
    succeeded(owner.submit("/settings/defaults", "settings-form", mode="accept-edits"))
    succeeded(start(isolation="none", budget_usd="20"))
    succeeded(owner.submit("/settings/defaults", "settings-form", mode="ask"))

    shown = owner.form("/new", "new-team-form").values

    assert (shown["mode"], shown["isolation"], shown["budget_usd"]) == ("ask", "none", "20")


def test_one_folders_options_are_not_taken_for_another(start, tmp_path):
    (tmp_path / "other").mkdir()
    succeeded(start(isolation="none", mode="accept-edits"))

    refused = start(workspace=str(tmp_path / "other"))

    assert "other options than were shown" in refused.json()["fields"]["workspace"]
    assert Team.objects.count() == 1


def test_it_says_what_the_team_will_have(owner, workspace):
    make_repository(workspace, **{".gitignore": "_version.py\ndist/\n.env\n", "package-lock.json": "{}"})
    for name in ("py/pyvenv.cfg", "_version.py", "dist/a.js", ".env"):
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text("")

    words = owner.words("/new", workspace=str(workspace))

    assert all(part in words for part in ("py (Python environment)", "_version.py", "dist/", ".env", "npm ci"))
    assert not owner.form("/new", "new-team-form", workspace=str(workspace)).values.get("secret_files")


@pytest.mark.parametrize(("choice", "is_included"), [("", True), ("off", False)])
def test_a_review_includes_uncommitted_work_by_default(start, workspace, choice, is_included):
    make_repository(workspace)
    (workspace / "draft.py").write_text("")
    succeeded(start(playbook="code-review", include_uncommitted=choice))
    assert (Team.objects.get().checkouts.get().worktree.folder / "draft.py").exists() == is_included


def test_the_setup_command_and_secret_files_are_changed_in_team_settings(owner, start, workspace):
    make_repository(workspace)
    succeeded(start(name="shop", setup="nmp ci"))

    def save(**typed):
        return owner.submit("/teams/shop/settings", "settings-form", **typed)

    succeeded(save(setup="npm ci", secret_files="./.env\r\napi/key.pem\r\n"))
    assert "not a file's path" in faults_of(save(secret_files="../.env"))["secret_files"]

    team = Team.objects.get()
    assert (team.setup, team.settings.secret_files) == ("npm ci", [".env", "api/key.pem"])
