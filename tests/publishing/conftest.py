"""Every test here has a temporary home, and a stand-in for `gh` and for `ssh`, so none reaches a real account."""

import os
from itertools import count

import pytest
from django.utils import timezone

from agents.forges import logins
from agents.models import PullRequest, Team
from agents.worker.crew import JOBS
from agents.worker.sweep import sweep
from tests.api.conftest import api  # noqa: F401
from tests.harness.scripted import call, say, use
from tests.harness.skips import TOOLS, program
from tests.harness.swarm import make_repository, run_git
from tests.harness.waiting import eventually
from tests.publishing.gitea import Gitea
from tests.publishing.github import TOKEN, GitHub
from tests.publishing.openapi import Description

PUSH, PULL_REQUEST = "/teams/shop/push", "/teams/shop/pull-request"
# Like the real one, it answers for any host with a token that it finds in its variables.
_GH = """#!/bin/sh
[ "$1 $2 $3" = "auth token --hostname" ] || exit 2
[ -n "$GH_TOKEN$GH_ENTERPRISE_TOKEN" ] && echo "$GH_TOKEN$GH_ENTERPRISE_TOKEN" || cat "$HOME/gh-$4"
"""
_SSH = """#!/bin/sh
for command; do :; done
cd "$HOME/server" && exec sh -c "$command"
"""
_clones = count()


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    script(folder / "bin" / "gh", _GH)
    script(folder / "bin" / "ssh", _SSH)
    (folder / ".gitconfig").write_text("[credential]\nhelper = store\n")
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_SSH", "GIT_SSH_COMMAND"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": folder, "GIT_CONFIG_NOSYSTEM": 1, "no_proxy": "*"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    monkeypatch.setattr(logins, "_from_gh", set())
    return folder


@pytest.fixture
def origin(home, workspace):
    """A bare repository that has the workspace's `main`, and is its `origin` over the stand-in `ssh`."""
    bare = home / "server" / "acme" / "shop.git"
    bare.mkdir(parents=True)
    run_git(bare, "init", "-q", "--bare", "-b", "main")
    run_git(make_repository(workspace), "remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    run_git(workspace, "push", "-q", "origin", "main")
    return bare


@pytest.fixture(scope="session")
def descriptions():
    if not (TOOLS / "api.github.com.json").exists():
        pytest.skip("GitHub's description of its API is not installed. Run .ci/tools")
    return [Description(TOOLS / name) for name in ("api.github.com.json", "ghes-3.19.json")]


@pytest.fixture
def stand_in(descriptions, origin):
    with GitHub(descriptions, origin) as server:
        yield server
        server.shutdown()
    assert server.faults == []


@pytest.fixture
def github(stand_in, api):  # noqa: F811
    """The stand-in, with its token saved."""
    api.ok("POST", "/forges", {"kind": "github", "url": stand_in.url, "token": TOKEN})
    return stand_in


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    path = os.pathsep.join([str(TOOLS / "gitea" / "bin"), os.environ["PATH"]])
    server = Gitea(program("gitea", path=path), tmp_path_factory.mktemp("gitea"))
    yield server
    server.process.kill()


@pytest.fixture
def repository(gitea, home, workspace):
    """A repository on Gitea that is the workspace's `origin`. Git's credentials for it are in the home folder."""
    made = gitea.new_repository()
    (home / ".git-credentials").write_text(gitea.url.replace("//", f"//lead:{gitea.tokens['lead']}@") + "\n")
    run_git(make_repository(workspace), "remote", "add", "origin", f"{made.url}.git")
    run_git(workspace, "push", "-q", "origin", "main")
    # Gitea takes in a first push in the background, and has no pull requests for a repository until then.
    eventually(lambda: gitea.request("GET", f"repos/{made.name}/pulls").is_success)
    return made


def writing(path, content):
    return use(call("write_file", path=path, content=content)), say("Written.")


def start(swarm, path="notes.txt", content="one\n", **spec):
    """A team that has written one file, and has finished."""
    return swarm.solo(*writing(path, content), allow=["Edit", "Bash"], **{"goal": "Add the notes.", **spec})


def work_on(swarm, path="notes.txt", content="two\n"):
    swarm.script.add("lead", *writing(path, content))
    swarm.tell(Team.objects.get(name="shop"), "lead")
    swarm.run()


def run_what_is_due():
    sweep(start=lambda job, row_id: JOBS[job](row_id) if job in ("poll", "publish") else None)


def next_poll():
    """Brings the next look at the forge forward, and lets the sweep find it."""
    PullRequest.objects.exclude(due_at=None).update(due_at=timezone.now())
    run_what_is_due()


def branches_in(bare):
    return dict(
        line.split() for line in run_git(bare, "branch", "--format=%(refname:short) %(objectname)").splitlines()
    )


def colleague_pushes(bare, branch, path="theirs.txt", start=None):
    clone = bare.parent / f"clone-{next(_clones)}"
    run_git(bare.parent, "clone", "-q", "--branch", start or branch, str(bare), str(clone))
    (clone / path).write_text("theirs\n")
    run_git(clone, "add", "-A")
    run_git(clone, "commit", "-qm", "Add theirs")
    run_git(clone, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
    return run_git(clone, "rev-parse", "HEAD")


def refusal(answer):
    assert answer.status == 409, answer
    return answer.body["message"]
