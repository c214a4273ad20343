"""New team starts from a project, or from what a folder's files suggest."""

import shutil

import pytest

from agents.actions import accounts
from agents.core.states import Right
from agents.models import Project, Team, preferences
from dashboard.forms import new_team_options
from tests.dashboard.setup.conftest import Visitor, faults_of, succeeded
from tests.harness.swarm import make_repository
from tests.projects.conftest import start
from tests.projects.test_projects import LOOSE, change, options_of

PIP = "python3 -m venv .venv && .venv/bin/pip install "
THEN = "&& .venv/bin/pip install --no-build-isolation"
FLIT = '[build-system]\nrequires = ["flit_core<4"]\nbuild-backend = "flit_core.buildapi"\n'
UNKNOWN = '[build-system]\nbuild-backend = "maturin"\n'


def shown(visitor, workspace):
    return visitor.form("/new", "new-team-form", workspace=str(workspace)).values


def submit(visitor, workspace, **typed):
    return visitor.submit(f"/new?workspace={workspace}", "new-team-form", goal="Go.", **typed)


@pytest.mark.parametrize(
    ("is_repository", "has_sandbox", "mode"),
    [(True, True, "sandboxed"), (True, False, "accept-edits"), (False, True, "ask")],
)
def test_the_mode_fits_the_folder_and_the_machine(owner, workspace, monkeypatch, is_repository, has_sandbox, mode):
    for module in (new_team_options.__name__, "dashboard.forms.team_settings"):
        monkeypatch.setattr(f"{module}.sandboxed", lambda: has_sandbox)
    if is_repository:
        make_repository(workspace)
    assert (shown(owner, workspace)["mode"], shown(owner, workspace)["preset"]) == (mode, "one-engineer")


def test_a_chosen_mode_wins_and_using_the_form_changes_nothing_for_rest(swarm, owner, api, workspace, settings):
    settings.SANDBOX = False
    make_repository(workspace, Makefile="test:\n\ttrue\n")
    succeeded(submit(owner, workspace, name="form", setup="true"))
    api.ok("POST", "/teams", {"name": "rest", "workspace": str(workspace)})

    form, rest = (options_of(team) for team in Team.objects.all())
    assert [form[name] for name in ("mode", "check", "setup")] == ["accept-edits", "make test", "true"]
    assert [rest[name] for name in ("mode", "check", "setup")] == ["ask", "", ""]
    project = Project.objects.get()
    assert (project.settings.check, project.settings.setup, project.settings.mode) == ("make test", "true", None)

    for chosen, preselected in [("ask", "ask"), ("", "accept-edits"), ("accept-edits", "accept-edits")]:
        succeeded(owner.submit("/settings/defaults", "settings-form", mode=chosen))
        assert shown(owner, workspace)["mode"] == preselected
    change(swarm.person, project, mode="ask")
    assert shown(owner, workspace)["mode"] == "ask"


def test_a_goal_and_a_project_are_enough_and_an_emptied_field_stays_empty(swarm, owner, workspace, tmp_path):
    project = change(swarm.person, swarm.team(workspace=str(make_repository(workspace))).project, **LOOSE)
    swarm.team(name="later", workspace=str(tmp_path))

    succeeded(owner.submit(f"/new?project={project.pk}", "new-team-form", goal="Whole"))
    succeeded(submit(owner, workspace, name="bare", check="", setup="", secret_files=None, M="", S=""))

    assert options_of(Team.objects.get(name="whole")) == LOOSE
    bare, usual = options_of(Team.objects.get(name="bare")), preferences().tier_models
    assert bare == LOOSE | {
        "check": "",
        "setup": "",
        "secret_files": [],
        "models": {tier: usual[tier] for tier in "MS"},
    }
    assert Project.objects.get(pk=project.pk).revision == 1


def test_saving_one_setting_leaves_the_proposed_check_in_place(swarm, owner, workspace):
    project = swarm.team(workspace=str(make_repository(workspace, Makefile="test:\n\ttrue\n"))).project
    change(swarm.person, project, setup="true")

    for values in (shown(owner, workspace), owner.form(f"/projects/{project.pk}/settings", "project-form").values):
        assert (values["check"], values["setup"]) == ("make test", "true")


def test_another_persons_choices_are_shown_first_and_never_slip_in(swarm, creator, workspace):
    ann, bob = creator("ann"), creator("bob")
    visitor = Visitor(bob.user)
    hers = start(ann, "hers", workspace=str(make_repository(workspace)), check="hers", settings={"isolation": "none"})
    accounts.set_access(ann, hers, bob.user, Right.VIEWER)
    before = shown(visitor, workspace)
    assert (before.get("check", ""), before["isolation"], "remember" in before) == ("", "worktree", False)

    change(ann, hers.project, permissions={"allow": ["Bash(echo '<b>')"]})
    assert (
        "since you saw them" in faults_of(visitor.post("/new/create", **before | {"goal": "Go."}))["project_revision"]
    )
    words = visitor.words("/new")
    assert "ann chose these settings" in words and "Bash(echo '<b>')" in words

    succeeded(submit(visitor, workspace, name="his", check="his", remember="on"))
    assert (Team.objects.get(name="his").check_command, Project.objects.get().settings.check) == ("his", "")
    assert "nothing was remembered" in visitor.html("/teams/his")


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"setup.py": "", "requirements-dev.txt": ""}, f"'setuptools>=70.1' {THEN} -e . -r requirements-dev.txt"),
        ({"pyproject.toml": UNKNOWN + "[project.optional-dependencies]\ndev = []\ntests = []"}, "-e '.[tests]'"),
        (
            {"uv.lock": "", "pyproject.toml": FLIT + '[dependency-groups]\ntest = ["a>=1", "--pre", {}]'},
            f"'flit_core<4' {THEN} -e . 'a>=1'",
        ),
        ({"requirements.txt": "", "conftest.py": "", "pyproject.toml": "not toml"}, "-r requirements.txt pytest"),
    ],
)
def test_the_proposed_setup_installs_what_the_tests_need(owner, workspace, monkeypatch, files, arguments):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **options: None if name == "uv" else which(name, **options))
    assert shown(owner, make_repository(workspace, **files))["setup"] == PIP + arguments


def test_a_path_is_completed_only_within_the_roots(owner, visitor, settings, tmp_path, monkeypatch):
    root, outside = tmp_path / "code", tmp_path / "private"
    for folder in (root / "Shop", root / "shed", root / ".secret", root / "till", outside / "diary"):
        folder.mkdir(parents=True)
    (root / "short.txt").touch()
    (root / "shortcut").symlink_to(root / "till")
    (root / "shady").symlink_to(outside)
    (root / "shloop").symlink_to(root / "shloop")
    settings.WORKSPACE_ROOTS = [root]
    monkeypatch.setenv("HOME", str(root))

    def offered(typed):
        return owner.client.get("/new/folders", {"workspace": typed}).json()["folders"]

    assert offered(f"{root}/sh") == [f"{root}/{name}" for name in ("shed", "Shop", "shortcut")]
    assert (offered("~/t"), offered("~/.")) == (["~/till"], ["~/.secret"])
    assert offered("") == offered(f"{tmp_path}/") == [str(root)]
    closed = [f"{root}/shady/", f"{root}/../private/", f"{outside}/", f"{root}/none/"]
    assert [typed for typed in (*closed, "a\0b", "~nobody-at-all/", "/a" * 5000) if offered(typed)] == []
    assert visitor("outsider").client.get("/new/folders", {"workspace": f"{root}/"}).status_code == 403

    settings.WORKSPACE_ROOTS = []
    assert offered(f"{tmp_path}/d") == [], "That is the data folder."
