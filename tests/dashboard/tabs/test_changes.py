import html
import re
import subprocess

import pytest

from agents.repository.changes import changes_of, worktree_of
from tests.dashboard.tabs.conftest import HOSTILE
from tests.dashboard.team.test_controls import toast
from tests.harness.scripted import call, say, use
from tests.harness.swarm import events, make_repository, run_git
from tests.transfer.checks import bring_one, exported
from tests.workspace.repositories import save

EDITS = {"settings": {"mode": "accept-edits"}}


def write(path, content):
    return call("write_file", path=path, content=content)


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "it's $(touch ran) here"
    folder.mkdir()
    return folder


@pytest.fixture
def repository(workspace):
    make_repository(workspace, **{"price.py": "PRICE = 1\n"})
    run_git(workspace, "config", "user.name", "owner")
    run_git(workspace, "config", "user.email", "owner@example.com")
    return workspace


@pytest.fixture
def team(swarm, repository):
    raise_it = call("edit_file", path="price.py", old_string="1", new_string="2")
    return swarm.solo(use(raise_it), say("Raised."), goal="Raise the price", **EDITS)


def shown_in(owner, dialog="changes/preview"):
    """What confirming the dialog sends."""
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', owner.sees(dialog).html))


def test_the_diff_is_shown_by_file_member_and_task_and_stays_text(swarm, repository, owner):
    done = call("task_update", task_id=1, status="completed")
    swarm.script.add("coder", use(write(f"{HOSTILE}.py", f"{HOSTILE}\n"), done))
    swarm.script.add("tester", use(write("test_price.py", "assert True\n")))
    team = swarm.team("coder", "tester", goal="", **EDITS)
    assert "No changes yet" in owner.sees("changes")
    owner.does("tasks/new", subject=f"Task {HOSTILE}", owner="coder")
    swarm.tell(team, "tester")
    swarm.run()

    shown = owner.sees("changes")["changed-files"]
    assert "2 files changed+2" in shown and "2 commits" in shown
    assert f"coder · #1 Task {HOSTILE}" in shown
    assert "assert True" in owner.sees("changes", by="tester")["changed-files"]
    assert "assert True" not in owner.sees("changes", by="coder")["changed-files"]
    assert f"Commit message Task {HOSTILE}" in owner.sees("changes/preview")
    assert "1 of 2 files" in owner.sees("changes", **{"for": 1})
    assert "No file matches" in owner.sees("changes", by="coder", q="TEST_")


def test_a_file_keeps_its_writer_when_a_commit_of_the_teams_takes_it_in(swarm, repository, owner):
    team = swarm.solo(use(write("tax.py", "TAX = 3\n"), call("bash", command="make")), **EDITS)
    (worktree_of(team).folder / "built.txt").write_text("Built.\n")
    save(repository, {"mine.py": ""})
    owner.does("changes/update", **shown_in(owner, "changes/preview-update"))
    owner.does("members/lead/interrupt")
    swarm.run()

    assert changes_of(team).by_member == {"lead": ["tax.py"], "team": ["built.txt"]}


def test_a_comment_reaches_the_lead_with_its_line_and_stays_under_the_file(swarm, team, owner):
    owner.does("changes/comment", path="price.py", line="1", text=f"Why {HOSTILE}?", quote="+ PRICE = 2")
    swarm.run()

    assert f"About price.py, line 1: Why {HOSTILE}?\n\n```diff\n+ PRICE = 2\n```" in swarm.prompts("lead")[-1].news
    assert f"Why {HOSTILE}?" in owner.sees("changes")["changed-price.py"]
    assert "text: must not be blank" in owner.is_refused("changes/comment", path="price.py", line="1", quote="x")
    assert "line" in owner.is_refused("changes/comment", path="price.py", line="first", text="Why?")


def test_a_message_that_is_worded_like_a_comment_is_none_here_or_in_an_import(swarm, team, owner):
    swarm.tell(team, "lead", "About price.py, line 1: Only a message.")
    owner.does("changes/comment", path="a, line 2: b.py", line="3", text="A comment.")

    assert "Only a message." not in owner.sees("changes")["changed-price.py"]
    for one in (team, bring_one(swarm.person, exported(team))):
        comments = one.messages.exclude(comment_line=None).values_list("comment_path", "comment_line", "comment_text")
        assert list(comments) == [("a, line 2: b.py", 3, "A comment.")]


def test_the_checkout_is_untouched_until_the_merge_and_then_only_newer_work_shows(swarm, team, repository, owner):
    owner.does("changes/comment", path="price.py", line="1", text="An old remark.")
    owner.sees("changes")
    preview = owner.sees("changes/preview")
    assert (
        "Merge into main" in preview
        and "gains exactly this change" in preview
        and "price.py" in preview
        and "hooks are not run" in preview
    )
    assert (repository / "price.py").read_text() == "PRICE = 1\n"
    assert run_git(repository, "log", "--format=%s") == "Begin"

    owner.does("changes/merge", **shown_in(owner), message="--amend the price")
    assert (repository / "price.py").read_text() == "PRICE = 2\n"
    assert run_git(repository, "log", "--format=%s").split("\n") == ["--amend the price", "Begin"]
    assert "Nothing new" in owner.sees("changes")

    swarm.script.add("lead", use(write("price.py", "PRICE = 2\nTAX = 3\n")))
    swarm.run()
    newer = owner.sees("changes")["changed-files"]
    assert "1 file changed+1−0" in newer and "1 commit" in newer and "An old remark." not in newer

    owner.does("changes/merge", **shown_in(owner), keep_commits="on")
    assert len(run_git(repository, "log", "-1", "--format=%p").split()) == 2


def test_a_merge_that_adds_nothing_is_not_called_one(team, repository, owner):
    def toast_of_a_merge():
        return toast(owner.post("changes/merge", **shown_in(owner)))

    save(repository, {"price.py": "PRICE = 2\n"})
    assert toast_of_a_merge() == "main already had all of it."
    assert "Your branch already has all" in owner.sees("changes") and events(team, "merged") == []

    run_git(repository, "reset", "-q", "--hard", "HEAD~1")
    assert [toast_of_a_merge(), toast_of_a_merge()] == ["Merged into main.", "main already had all of it."]
    assert len(events(team, "merged")) == 1 and "owner merged into main" in owner.sees("changes")


def test_the_preview_names_what_is_in_the_way_and_offers_no_merge(team, repository, owner):
    earlier = shown_in(owner)
    (repository / "price.py").write_text("PRICE = 9\n")
    assert "You have uncommitted work in price.py" in owner.sees("changes/preview")
    run_git(repository, "commit", "-qam", "Mine")

    preview = owner.sees("changes/preview")
    assert "price.py: both sides changed the same lines" in preview and 'name="target"' not in preview.html
    assert "Nothing was merged" in owner.is_refused("changes/merge", **earlier)
    assert (repository / "price.py").read_text() == "PRICE = 9\n"
    run_git(repository, "switch", "-q", "--detach")
    assert "is on no branch" in owner.get("changes/preview").text


def test_a_merge_goes_only_into_the_branch_that_was_previewed(team, repository, owner):
    shown = shown_in(owner)
    assert "Preview it again" in owner.is_refused("changes/merge", target="main")
    run_git(repository, "switch", "-qc", "release")
    assert "has moved to release" in owner.is_refused("changes/merge", **shown)
    assert (repository / "price.py").read_text() == "PRICE = 1\n"


def test_an_update_brings_the_users_commits_without_showing_them_as_changes(team, repository, owner):
    assert "has all of that branch already" in owner.sees("changes/preview-update")
    (repository / "mine.py").write_text("MINE = 1\n")
    run_git(repository, "add", "-A")
    run_git(repository, "commit", "-qm", "Mine")

    preview = owner.sees("changes/preview-update")
    assert "Update the team from main" in preview and "mine.py" in preview
    sent = owner.post("changes/update", **shown_in(owner, "changes/preview-update"))
    assert "now has your commits" in sent["HX-Trigger"]
    assert run_git(repository, "show", "swarm/shop:mine.py") == "MINE = 1"
    shown = owner.sees("changes")["changes"]
    assert "price.py" in shown and "mine.py" not in shown and "owner updated" not in shown


def test_the_patch_applies_and_the_commands_run_as_copied(team, repository, owner, tmp_path):
    (tmp_path / "shop.patch").write_bytes(owner.get("changes.patch").content)
    run_git(repository, "apply", "--check", str(tmp_path / "shop.patch"))

    for command in re.findall(r'data-copy="([^"]+)"', owner.sees("changes")["check-out"].html):
        subprocess.run(html.unescape(command), shell=True, check=True, cwd=tmp_path, capture_output=True)

    assert run_git(repository, "branch", "--show-current") == "review/shop"
    assert (repository / "price.py").read_text() == "PRICE = 2\n"
    assert not (tmp_path / "ran").exists()


def test_git_runs_again_only_after_work_that_can_change_files(swarm, team, owner):
    owner.sees("changes")
    (worktree_of(team).folder / "by_hand.py").write_text("A = 1\n")
    swarm.script.add("lead", use(call("read_file", path="price.py")), use(call("swarm_ask_user", question="Go on?")))
    swarm.tell(team, "lead")
    swarm.run()
    assert "by_hand.py" not in owner.sees("changes")["changes"]

    owner.does("members/lead/interrupt")
    swarm.script.add("lead", use(write("tax.py", "TAX = 3\n"), call("bash", command="make")))
    swarm.tell(team, "lead")
    swarm.run()
    shown = owner.sees("changes")
    assert "by_hand.py" in shown["changes"] and "lead" in shown["changed-tax.py"]


def test_every_line_of_a_large_diff_is_reached_in_bounded_parts(team, owner):
    folder = worktree_of(team).folder
    (folder / "big.py").write_text("".join(f"def line_{n}(): return len('a') or None  # so\n" for n in range(2_000)))
    for number in range(2_000, 2_150):
        (folder / f"small_{number}.py").write_text(f"line_{number}()\n")
    (folder / "huge.txt").write_text("word\n" * 200_000)
    (folder / "logo.png").write_bytes(b"\x00\x01")

    words, address = "", "changes"
    while address:
        shown = owner.sees(address)
        assert shown.nodes < 4_000
        words += shown.words
        address = shown.link("Go on ")
    seen = [int(number) for number in re.findall(r"line_(\d+)\(", words)]
    assert seen == list(range(2_150))
    assert "too large to show" in words and "Binary files" in words


def test_a_team_that_works_in_place_has_its_own_words_and_nothing_to_merge(swarm, owner):
    swarm.solo(use(write("price.py", "PRICE = 2\n")), **EDITS)

    shown = owner.sees("changes")["changes"]
    assert "This team works in place" in shown and "PRICE = 2" in shown
    assert shown.actions == {"comment"}
    assert "works in place" in owner.is_refused("changes/merge", target="main")
    assert owner.get("changes.patch").status_code == 422


def test_a_repository_that_is_gone_is_named_and_the_page_still_shows(team, repository, owner):
    repository.rename(repository.with_name("moved"))
    assert "The changes cannot be read" in owner.sees("changes")
    assert "could not be read" in owner.get("report.md").text
    assert "relocate" in owner.sees("changes").actions
    owner.does("changes/relocate", workspace=f"'{repository.with_name('moved')}'")
    assert "PRICE = 2" in owner.sees("changes")


def test_an_undone_merge_shows_again_at_once(team, repository, owner):
    owner.does("changes/merge", **shown_in(owner))
    assert "Nothing new" in owner.sees("changes")
    run_git(repository, "reset", "-q", "--hard", "HEAD~1")
    assert "PRICE = 2" in owner.sees("changes")


def test_what_is_left_out_is_listed_as_text_and_can_be_included(team, owner):
    (worktree_of(team).folder / f"{HOSTILE}.pem").write_text("made up\n")
    shown = owner.sees("changes")
    assert f"{HOSTILE}.pem May hold secrets" in shown["left-out"] and "made up" not in shown
    assert f"Not merged: {HOSTILE}.pem" in owner.sees("changes/preview")
    owner.does("changes/include", path=f"{HOSTILE}.pem")
    assert "made up" in owner.sees("changes")


def test_a_secret_that_an_owner_includes_is_still_hidden_from_a_viewer(swarm, repository, owner, visitor):
    secret = "madeUp4a7c1e9b2d8f"
    (repository / "draft.txt").write_text(secret)
    team = swarm.solo(settings={"variables": {"API_TOKEN": secret}}, include_uncommitted=True)
    assert "draft.txt" not in run_git(repository, "ls-tree", "swarm/shop")
    (worktree_of(team).folder / "notes.txt").write_text(f"The token is {secret}\n")
    owner.does("changes/include", path="notes.txt")

    viewer = visitor("viewer", team)
    assert "The token is [hidden]" in viewer.sees("changes")
    assert (viewer.get("changes.patch").status_code, secret in owner.get("changes.patch").text) == (403, True)
