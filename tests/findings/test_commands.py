import pytest

from agents.actions.projects import change_project
from agents.core.projects import ProjectChanges
from agents.models import Project
from agents.reports.findings.install_commands import TELLING_WORDS, install_in
from tests.findings.conftest import Remedy, running

INSTALL = "bin/pip install pytest"


def test_an_install_that_earlier_teams_ran_too_becomes_the_setup(swarm, repository, clock, found, owner, visitor):
    first = running(swarm, f"{INSTALL} # 40s", "bin/pip install other # 40s", "echo pip install pytest", name="first")
    assert found(first) == []
    team = running(swarm, f"{INSTALL} 2>&1 | tail -3 # 66s")

    [finding] = found(team)

    assert (finding.kind, finding.seconds, finding.subject) == ("repeated_install", 66, INSTALL)
    assert "Make it the set-up" not in visitor("viewer", team).sees("timeline")
    stale = Remedy(owner, "Make it the set-up")
    change_project(swarm.person, team.project, ProjectChanges(setup="true"))
    assert stale.send().status_code == 409 and Project.objects.get().settings.setup == "true"
    remedy = Remedy(owner, "Make it the set-up")
    assert remedy.send().status_code == remedy.send().status_code == 204
    assert Project.objects.get().settings.setup == f"true && {INSTALL}" and found(team)[0].remedy is None
    later = running(swarm, "cat .venv/installed", name="later", project=team.project_id)
    assert later.calls.get().result.startswith("pytest")


def test_the_setup_that_the_team_had_is_not_lost_to_the_install(swarm, repository, clock, owner):
    running(swarm, f"{INSTALL} # 40s", f"{INSTALL} # 40s", setup="mkdir -p .venv")

    assert Remedy(owner, "Make it the set-up").send().status_code == 204
    assert Project.objects.get().settings.setup == f"mkdir -p .venv && {INSTALL}"


def test_a_command_that_keeps_failing_is_found_with_the_install_that_ended_it(swarm, repository, clock, found):
    failing = "date +%S.%N; cat .venv/installed | sort # 15s"
    team = running(swarm, failing, failing, failing, INSTALL, failing)

    [finding] = found(team)

    assert (finding.kind, finding.seconds, finding.remedy.value) == ("repeated_failure", 45, INSTALL)
    assert (finding.evidence.member, finding.evidence.step) == ("lead", 1) and "3 times" in finding.text


def test_quick_failures_cost_their_steps_and_progress_is_no_finding(swarm, clock, found):
    assert found(running(swarm, "ls missing", "ls missing", name="twice")) == []
    assert found(running(swarm, *["echo x >> runs; wc -l runs; false"] * 3, name="progress")) == []
    team = running(swarm, *["ls missing"] * 3)

    [finding] = found(team)

    assert finding.cost_usd == float(sum(step.cost_usd for step in team.model_calls.all()[:3]))
    assert (finding.seconds, finding.remedy) == (None, None)


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        ("pip install -r requirements/test.txt -q 2>&1 | tail -5", "pip install -r requirements/test.txt -q"),
        (
            "python3 -m venv .venv && .venv/bin/pip install -e '.[test]' && pytest",
            "python3 -m venv .venv && .venv/bin/pip install -e '.[test]'",
        ),
        ("cd /data/worktrees/shop && cd web && CI=1 npm ci > log; npm test", "cd web && CI=1 npm ci"),
        (
            ". .venv/bin/activate\npython -m pip install x\nuv sync",
            ". .venv/bin/activate && python -m pip install x && uv sync",
        ),
        ("go mod download && cd x", "go mod download"),
        ("grep -r 'pip install' docs", None),
        ("pip install $(cat names)", None),
        ("make install", None),
        ("X=1; > file", None),
    ],
)
def test_only_the_part_that_installs_is_proposed(command, setup):
    install = install_in(command)
    assert (install and install.command) == setup
    assert not install or any(word in command for word in TELLING_WORDS)
