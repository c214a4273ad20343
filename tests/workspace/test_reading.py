import os
from dataclasses import replace

import pytest

from agents.core.errors import Forbidden, InvalidArgument, NotFound, Unavailable
from agents.core.tools.workspace import GitDiff, GitLog, Glob, Grep, ReadFile
from agents.workspace import reading, searching
from agents.workspace.folder import Folder
from agents.workspace.git import recording, worktrees
from tests.workspace.repositories import git, marker_program, state, write


def read(folder, args):
    return reading.read(folder, args, lambda path: not path.endswith(".env"))


@pytest.fixture(params=["plain", "in place", "worktree", "subfolder"])
def anywhere(request, data_dir, path):
    if request.param == "plain":
        return request.getfixturevalue("plain")
    checkout = request.getfixturevalue("checkout")
    if request.param == "in place":
        return Folder(checkout, data_dir)
    worktree = worktrees.create(checkout / "api" if request.param == "subfolder" else checkout, path, "swarm/fix")
    return Folder(worktree.folder, data_dir, worktree)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (b"one\ntwo\n", ""),
        (b"one\ntwo", ""),
        (b"\xef\xbb\xbfone\r\ntwo\r\n", "\n[This file has CRLF line ends, shown here as LF.]"),
        (b"one\r\ntwo\n", "\n[This file has mixed line ends, shown here as LF.]"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved_and_its_line_ends_are_named(plain, content, note):
    write(plain.root, {"a": content})
    assert read(plain, ReadFile(path="a")) == "     1\tone\n     2\ttwo" + note
    assert read(plain, Grep(pattern="^(one|two)$")) == "a:1:one\na:2:two"


def test_a_long_file_comes_in_pages(plain):
    write(plain.root, {"a": "a\nb\nc\n", "wide": ("x" * 5000 + "\n") * 100})
    assert (
        read(plain, ReadFile(path="a", offset=2, limit=1)) == "     2\tb\n[Lines 2 to 2 of 3. Use offset 3 to go on.]"
    )
    page = read(plain, ReadFile(path="wide"))
    assert len(page) < reading.MAX_OUTPUT + 100
    assert "3,000 more characters" in page
    assert page.endswith("Use offset 30 to go on.]")


@pytest.mark.parametrize(
    ("args", "refusal", "says"),
    [
        (ReadFile(path="missing"), NotFound, "glob"),
        (ReadFile(path="."), InvalidArgument, "folder"),
        (ReadFile(path="image"), InvalidArgument, "binary"),
        (ReadFile(path="pipe"), InvalidArgument, "pipe"),
        (ReadFile(path="huge"), InvalidArgument, "limit"),
        (ReadFile(path="a", offset=9), InvalidArgument, "only 1 line"),
        (ReadFile(path="../a"), Forbidden, "outside"),
        (Grep(pattern="("), InvalidArgument, "not a regular expression"),
        (Grep(pattern="((a{999}){999}){999}"), InvalidArgument, "too large"),
        (Grep(pattern="a", path="pipe"), InvalidArgument, "pipe"),
        (Grep(pattern="a", path="missing"), NotFound, "missing"),
        (Glob(pattern="../*"), Forbidden, "outside"),
        (Glob(pattern="{1..99999}"), InvalidArgument, "too many"),
        (GitDiff(), Unavailable, "not in a git repository"),
        (GitLog(), Unavailable, "not in a git repository"),
    ],
)
def test_a_bad_read_is_refused_with_its_cause(plain, args, refusal, says):
    write(plain.root, {"a": "a\n", "image": b"\0", "huge": ""})
    os.truncate(plain.root / "huge", 30_000_000)
    os.mkfifo(plain.root / "pipe")
    with pytest.raises(refusal, match=says):
        read(plain, args)


def test_searches_skip_what_git_ignores_and_what_links_lead_to(anywhere, tmp_path):
    names = ["a.txt", "docs/é b.txt", "docs/.hidden.txt", "docs/build/out.txt", "nested/c.txt"]
    write(anywhere.root, {**dict.fromkeys(names, "needle\n"), "docs/.gitignore": "build/\n", "image": b"needle\0"})
    git(anywhere.root / "nested", "init", "--quiet")
    write(tmp_path, {"outside/d.txt": "needle\n"})
    (anywhere.root / "link").symlink_to(tmp_path / "outside")
    (anywhere.root / "file-link").symlink_to(tmp_path / "outside/d.txt")
    found = ["a.txt", "docs/.hidden.txt", "docs/é b.txt", "nested/c.txt"]
    assert read(anywhere, Glob(pattern="**/*.{txt,md}")).split("\n") == found
    assert read(anywhere, Glob(pattern=f"{anywhere.root}/*.txt")) == "a.txt"
    assert read(anywhere, Grep(pattern="need+le")).split("\n") == [f"{name}:1:needle" for name in found]
    assert read(anywhere, Grep(pattern="needle", path="nested")) == "nested/c.txt:1:needle"


def test_grep_numbers_lines_and_matches_within_them(plain):
    write(plain.root, {"a": "x\n\n\n  def f\ny\n" + "-" * 5000 + "def g"})
    assert read(plain, Grep(pattern=r"^\s*def")) == "a:4:  def f"
    assert read(plain, Grep(pattern="^$")) == "a:2:\na:3:"
    assert read(plain, Grep(pattern="def g")) == f"a:6:…{'-' * searching.MATCH_CONTEXT}def g"


def test_long_results_are_capped_and_say_so(plain):
    write(plain.root, {f"file{number}": "x\n" for number in range(searching.MAX_PATHS + 2)})
    assert read(plain, Glob(pattern="*")).endswith("[2 more. Narrow the pattern to see them.]")
    *matches, note = read(plain, Grep(pattern="x")).split("\n")
    assert (len(matches), "more matches" in note) == (searching.MAX_MATCHES, True)


def test_a_catastrophic_pattern_is_stopped(plain, monkeypatch):
    monkeypatch.setattr(searching, "TIME_LIMIT", 0.2)
    write(plain.root, {"a": "a" * 200 + "!"})
    with pytest.raises(InvalidArgument, match="stopped after"):
        read(plain, Grep(pattern="^(a|aa)+$"))


@pytest.mark.parametrize("tool", [lambda path: Grep(pattern="KEY", path=path), lambda path: GitDiff(path=path)])
def test_a_wide_read_names_a_protected_file_and_a_read_by_path_shows_it(folder, tool):
    folder = replace(folder, worktree=folder.worktree.model_copy(update={"included": ("api/.env",)}))
    write(folder.root, {"api/.env": "KEY=private\n", "api/a.py": "KEY = public\n"})
    wide = read(folder, tool("."))
    assert ("public" in wide, "private" in wide, "ask for one by its path: api/.env" in wide) == (True, False, True)
    assert "private" in read(folder, tool("api/.env"))
    assert read(folder, Glob(pattern="**/.env")) == "api/.env (reading it needs permission)"


def test_wide_reads_leave_out_a_data_folder_in_the_checkout(checkout):
    write(checkout, {"state/key": "private\n"})
    folder = Folder(checkout, checkout / "state")
    for args in (Glob(pattern="**"), Grep(pattern="."), GitDiff()):
        assert "state" not in read(folder, args)


def test_git_diff_shows_committed_uncommitted_and_new_work(folder, team):
    write(folder.root, {"cart.py": "total = 2\n"})
    recording.commit(team, "Fix the total", "coder")
    write(folder.root, {"api/app.py": "port = 2\n", "new.py": "fresh\n", "noise.log": "noise\n"})
    added = [line for line in read(folder, GitDiff()).split("\n") if line.startswith("+") and "+++" not in line]
    assert added == ["+port = 2", "+total = 2", "+fresh"]
    assert "total" not in read(folder, GitDiff(base="swarm/fix"))
    assert "total" not in read(folder, GitDiff(path="api"))
    assert read(folder, GitLog(path="cart.py")).split("\n")[0].endswith("coder: Fix the total")
    assert "coder" not in read(folder, GitLog(path="api"))


@pytest.mark.parametrize("base", ["nowhere", "--output=written", "HEAD:cart.py", "^HEAD", "a\0"])
def test_a_base_is_only_ever_a_commit(folder, base):
    with pytest.raises(NotFound, match="no branch or commit"):
        read(folder, GitDiff(base=base))


def test_git_diff_in_place_keeps_to_the_subfolder_and_leaves_no_trace(checkout, data_dir):
    write(checkout, {"cart.py": "outside\n", "api/new.py": "inside\n"})
    before = state(checkout), git(checkout, "count-objects")
    diff = read(Folder(checkout / "api", data_dir), GitDiff())
    assert ("+++ b/new.py\n" in diff, "outside" in diff) == (True, False)
    assert (state(checkout), git(checkout, "count-objects")) == before


def test_a_repository_that_a_command_made_runs_nothing_when_read(plain, tmp_path):
    program, marker = marker_program(tmp_path)
    git(plain.root, "init", "--quiet")
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.process", "diff.x.textconv", "diff.external"):
        git(plain.root, "config", key, str(program))
    write(plain.root, {".gitattributes": "* filter=x diff=x\n", "a": "text\n"})
    assert "+text" in read(plain, GitDiff())
    assert read(plain, GitLog()) == "No commits."
    assert not marker.exists()


def test_a_git_file_that_points_at_another_repository_is_not_followed(plain, checkout):
    write(plain.root, {".git": f"gitdir: {checkout}/.git\n"})
    with pytest.raises(Unavailable):
        read(plain, GitDiff())


def test_git_log_works_in_the_users_own_worktree(checkout, tmp_path, data_dir):
    git(checkout, "worktree", "add", "--quiet", str(tmp_path / "second"))
    assert read(Folder(tmp_path / "second", data_dir), GitLog()).endswith("User: Change files")
