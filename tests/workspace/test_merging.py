from functools import partial
from itertools import count

import pytest

from agents.core.errors import Conflict
from agents.workspace.merging import changes, history, merge, merge_back, patch, preview_merge, update_from_checkout
from agents.workspace.worktrees import commit, create, remove, restore
from tests.workspace.crashes import crashes
from tests.workspace.repositories import git, save, state, write


@pytest.fixture
def member(checkout, team, path):
    return create(checkout, path.with_name("coder"), "swarm/fix--coder", base=team.branch)


@pytest.fixture(params=["with its folder", "after removal"])
def finish(request):
    return remove if request.param == "after removal" else restore


def work(worktree, files, author="coder"):
    restore(worktree)
    write(worktree.folder, files)
    return commit(worktree, f"Work by {author}", author)


def changed(worktree):
    return [change.path for change in changes(worktree)]


def test_a_members_work_joins_the_teams_and_the_member_catches_up(member, team):
    write(member.folder, {"mine.py": "mine\n"})
    write(team.folder, {"shared.py": "shared\n"})
    assert merge_back(member, team, "Add mine", "coder") == []
    tip = team.tip()
    assert merge_back(member, team, "Add mine", "coder") == []
    assert team.tip() == tip
    assert {change.path: change.authors for change in changes(team)} == {"mine.py": ["coder"], "shared.py": ["team"]}
    assert ((team.folder / "mine.py").exists(), (member.folder / "shared.py").exists()) == (True, True)
    assert git(team.path, "status", "--short") == ""


def test_a_conflict_goes_back_to_the_member_until_its_markers_are_gone(member, team, finish):
    tip = work(team, {"cart.py": "total = 2\n", "api/app.py": "port = 2\n", "notes": "<<<<<<< HEAD\n"})
    write(member.folder, {"cart.py": "total = 3\n", "api/app.py": "port = 3\n"})
    finish(member)
    finish(team)
    assert merge_back(member, team, "Merge", "coder") == ["api/app.py", "cart.py"]
    assert "total = 3\n=======\ntotal = 2\n" in (member.folder / "cart.py").read_text()

    work(member, {"cart.py": "total = 5\n"})
    assert merge_back(member, team, "Merge", "coder") == ["api/app.py"]
    assert team.tip() == tip

    write(member.folder, {"api/app.py": "port = 5\n"})
    assert merge_back(member, team, "Merge", "coder") == []
    assert git(team.checkout, "show", "swarm/fix:cart.py", "swarm/fix:api/app.py") == "total = 5\nport = 5"


def test_a_file_that_one_changed_and_the_other_deleted_goes_back_to_the_member(member, team):
    work(team, {"cart.py": "total = 2\n"})
    (member.folder / "cart.py").unlink()
    assert merge_back(member, team, "Merge", "coder") == ["cart.py"]
    (member.folder / "cart.py").unlink()
    assert merge_back(member, team, "Merge", "coder") == []
    assert not (team.folder / "cart.py").exists()


def test_merging_back_survives_a_crash_at_any_step(member, team):
    for step in count(1):
        write(member.folder, {"mine": str(step)})
        write(team.folder, {"shared": str(step)})
        attempt = partial(merge_back, member, team, "Merge", "coder")
        crashed = crashes(attempt, step)
        assert attempt() == []
        assert [(team.folder / name).read_text() for name in ("mine", "shared")] == [str(step)] * 2
        assert git(team.path, "rev-list", "--count", "--merges", "HEAD") == str(step)
        if not crashed:
            break


def test_changes_history_and_patch_describe_the_work(checkout, team, finish):
    first = work(team, {"cart.py": "total = 2\n", "é b.png": b"\0\1"})
    second = work(team, {"cart.py": "total = 3\ntax = 1\n"}, "tester")
    (team.path / "api/app.py").unlink()
    (team.path / "api/app.py").symlink_to("../cart.py")
    finish(team)
    link, cart, image = changes(team)
    assert (cart.path, cart.added, cart.removed, cart.authors) == ("cart.py", 2, 1, ["coder", "tester"])
    assert cart.diff.endswith("-total = 1\n+total = 3\n+tax = 1\n")
    assert (link.path, image.path, image.added) == ("api/app.py", "é b.png", 0)
    assert [(entry.sha, entry.author, entry.subject, entry.paths) for entry in history(team)[-2:]] == [
        (second, "tester", "Work by tester", ["cart.py"]),
        (first, "coder", "Work by coder", ["cart.py", "é b.png"]),
    ]
    write(checkout.parent, {"team.patch": patch(team)})
    git(checkout, "apply", "../team.patch")
    assert ((checkout / "é b.png").read_bytes(), (checkout / "api/app.py").is_symlink()) == (b"\0\1", True)


@pytest.mark.parametrize(("squash", "parents"), [(True, 1), (False, 2)])
def test_a_merge_leaves_uncommitted_work_alone(checkout, team, finish, squash, parents):
    write(team.folder, {"cart.py": "total = 2\n"})
    finish(team)
    save(checkout, {"later": ""})
    write(checkout, {"staged": "", "untracked": "", "api/app.py": "port = 9\n"})
    git(checkout, "add", "staged")
    status = git(checkout, "status", "--short")
    assert preview_merge(team).model_dump() == {"target": "main", "conflicts": [], "blocked_by": []}
    merged = merge(team, "Fix the total", squash=squash)
    assert ((checkout / "cart.py").read_text(), git(checkout, "status", "--short")) == ("total = 2\n", status)
    assert len(git(checkout, "log", "-1", "--format=%p").split()) == parents
    assert (changes(merged), history(merged)) == ([], [])


def test_a_merge_is_the_users_own_commit_and_is_made_once(checkout, team):
    git(checkout, "config", "user.name", "Owner")
    git(checkout, "config", "user.email", "owner@example.test")
    git(checkout, "config", "branch.main.mergeOptions", "--squash")
    work(team, {"cart.py": "total = 2\n"})
    assert merge(team, "Fix the total") == merge(team, "Fix the total")
    assert git(checkout, "log", "--format=%an: %s") == "Owner: Fix the total\nUser: Change files"


def test_a_second_merge_takes_only_newer_work(checkout, team):
    work(team, {"cart.py": "total = 2\n", "unwanted": ""})
    team = merge(team, "First")
    git(checkout, "rm", "--quiet", "unwanted")
    git(checkout, "commit", "--quiet", "--message", "Drop it")
    work(team, {"cart.py": "total = 3\n"})
    assert changed(team) == ["cart.py"]
    merge(team, "Second")
    assert ((checkout / "cart.py").read_text(), (checkout / "unwanted").exists()) == ("total = 3\n", False)


def test_a_conflict_is_previewed_and_changes_nothing(checkout, team, finish):
    write(team.folder, {"cart.py": "total = 2\n", "new": ""})
    finish(team)
    save(checkout, {"cart.py": "total = 3\n"})
    assert preview_merge(team).conflicts == ["cart.py"]
    commit(team, "Work", "coder")
    before = state(checkout), team.tip()
    for operation in (partial(merge, team, "Fix"), partial(update_from_checkout, team)):
        with pytest.raises(Conflict, match=r"cart\.py"):
            operation()
    assert (state(checkout), team.tip()) == before


@pytest.mark.parametrize("theirs", ["cart.py", "new", "new/inner", "docs", "a.log"])
def test_uncommitted_work_in_the_way_blocks_the_merge(checkout, team, theirs):
    work(team, {"cart.py": "total = 2\n", "new": "", "docs/a": "", ".gitignore": "", "a.log": ""})
    write(checkout, {theirs: "theirs"})
    before = state(checkout)
    assert preview_merge(team).blocked_by == [theirs]
    with pytest.raises(Conflict, match="uncommitted"):
        merge(team, "Fix")
    assert state(checkout) == before


def test_a_checkout_on_no_branch_is_refused(checkout, team):
    git(checkout, "switch", "--quiet", "--detach")
    with pytest.raises(Conflict, match="no branch"):
        preview_merge(team)


@pytest.mark.parametrize("merged_before", [False, True])
def test_an_update_brings_the_users_commits_and_they_are_not_the_teams_changes(checkout, team, finish, merged_before):
    if merged_before:
        work(team, {"cart.py": "total = 2\n"})
        team = merge(team, "First")
    work(team, {"new": "ours\n"})
    finish(team)
    save(checkout, {"cart.py": "total = 3\n"})
    updated = update_from_checkout(team)
    assert git(checkout, "show", "swarm/fix:cart.py") == "total = 3"
    assert (changed(updated), [entry.paths for entry in history(updated)]) == (["new"], [["new"]])
    assert update_from_checkout(updated) == updated

    save(checkout, {"cart.py": "total = 4\n"})
    merge(updated, "Second")
    assert [(checkout / name).read_text() for name in ("cart.py", "new")] == ["total = 4\n", "ours\n"]


def test_uncommitted_work_that_came_along_stays_with_the_team_and_is_not_merged(checkout, path):
    write(checkout, {"cart.py": "draft\n"})
    team = create(checkout, path, "fix", include_uncommitted=True)
    work(team, {"new": ""})
    save(checkout, {"later": ""})
    team = update_from_checkout(team)
    assert ((path / "cart.py").read_text(), (path / "later").exists(), changed(team)) == ("draft\n", True, ["new"])
    merge(team, "Add new")
    assert git(checkout, "show", "--format=", "--name-only") == "new"
    assert git(checkout, "status", "--short") == " M cart.py"


def test_work_on_top_of_a_draft_merges_once_the_draft_is_committed(checkout, path):
    write(checkout, {"cart.py": "draft\n"})
    team = create(checkout, path, "fix", include_uncommitted=True)
    work(team, {"cart.py": "finished\n"})
    assert preview_merge(team).model_dump() == {"target": "main", "conflicts": [], "blocked_by": ["cart.py"]}
    save(checkout, {"cart.py": "draft\n"})
    merge(team, "Finish")
    assert (checkout / "cart.py").read_text() == "finished\n"
