"""The options of grep, edit_file, git_diff and git_log."""

import pytest

from agents.core.errors import InvalidArgument
from agents.core.text import digest
from agents.core.tools.workspace import EditFile, GitDiff, GitLog, Grep
from agents.tools import shell, workspace
from agents.workspace import edits, searching
from agents.workspace.reading import read
from tests.harness.swarm import make_repository, run_git


def grep(folder, pattern, **options):
    found = read(folder, Grep(pattern=pattern, **options), lambda path: True)
    return [line for line in found.split("\n") if not line.startswith("[Any files")]


def replace_all(folder, content, old, new):
    (folder.root / "a.txt").write_bytes(content)
    edit = EditFile(path="a.txt", old_string=old, new_string=new, replace_all=True)
    report = edits.apply(folder, edit, edits.plan(folder, edit))
    return (folder.root / "a.txt").read_bytes(), report


@pytest.mark.parametrize("few_files", [500, 0], ids=["each file is read", "git picks the files"])
def test_grep_ignores_case_picks_files_and_names_them(plain, monkeypatch, few_files):
    monkeypatch.setattr(searching, "FEW_FILES", few_files)
    (plain.root / "src/web").mkdir(parents=True)
    make_repository(plain.root, **{"a.py": "Total\nTOTAL\n", "src/b.py": "total\n", "src/web/c.ts": "Größe total\n"})

    assert grep(plain, "TOTAL", ignore_case=True, files_only=True) == ["a.py", "src/b.py", "src/web/c.ts"]
    assert grep(plain, "GRÖ", ignore_case=True) == ["src/web/c.ts:1:Größe total"]
    assert grep(plain, "total", glob="*.py") == ["src/b.py:1:total"]
    for glob in ("*.{ts,tsx}", "!*.py", "web/*", "src/web/**"):
        assert grep(plain, "total", path="src", glob=glob, files_only=True) == ["src/web/c.ts"]


def test_grep_gives_each_line_around_its_matches_once(plain):
    (plain.root / "a").write_text("hit\n2\nhit\n4\n5\n6\nhit\n")
    (plain.root / "b").write_text("x" * 400 + "\nhit\n")
    assert grep(plain, "hit", context=1) == [
        *("a:1:hit", "a-2-2", "a:3:hit", "a-4-4", "--", "a-6-6", "a:7:hit"),
        *("--", f"b-1-{'x' * 300}…", "b:2:hit"),
    ]
    (plain.root / "a").write_text("hit\n\n\n" * 1000)
    *lines, last = grep(plain, "hit", context=500)
    assert len(lines) <= searching.MAX_LINES_WITH_CONTEXT and "more matches" in last


def test_replace_all_changes_each_place_and_nothing_between(plain):
    content, report = replace_all(plain, b"\xef\xbb\xbfa.b(1)\r\ncaf\xe9\naxb(\r\na.b(2) a.b(3)\r\n", "a.b(", "c\\1\n(")
    assert content == b"\xef\xbb\xbfc\\1\r\n(1)\r\ncaf\xe9\naxb(\r\nc\\1\r\n(2) c\\1\r\n(3)\r\n"
    assert report.endswith("It replaced 2 lines.")
    assert replace_all(plain, b"a\r\nb a\nb", "a\nb", "x\ny")[0] == b"x\r\ny x\ny"
    assert replace_all(plain, b"1\rx\n2\rx\n", "x", "")[0] == b"1\r\n\n2\r\n\n"
    assert replace_all(plain, b"once\n", "once", "one")[0] == b"one\n"
    assert replace_all(plain, b"aaa", "aa", "b")[0] == b"ba"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("none", "x", "does not occur"),
        ("", "x", "empty"),
        ("\ufffd", "e", "not UTF-8"),
        ("a", "x" * 10**6, "too large"),
    ],
    ids=range(4),
)
def test_replace_all_refuses_what_it_cannot_do(plain, old, new, cause):
    with pytest.raises(InvalidArgument, match=cause):
        replace_all(plain, b"a\xe9" * 100, old, new)
    assert (plain.root / "a.txt").read_bytes() == b"a\xe9" * 100


def test_git_diff_counts_lines_and_git_log_takes_a_limit(plain):
    make_repository(plain.root, kept="1\n2\n", gone="1\n", private="1\n")
    for number in range(3):
        run_git(plain.root, "commit", "--allow-empty", "-qm", f"Step {number}")
    (plain.root / "gone").unlink()
    for name, content in {"kept": b"1\n3\n4\n", "logo": b"\0", "private": b"2\n"}.items():
        (plain.root / name).write_bytes(content)

    *counts, withheld = read(plain, GitDiff(stat=True), lambda path: path != "private").split("\n")
    assert counts == ["gone | +0 -1 (deleted)", "kept | +2 -1", "logo | binary (added)", "3 files changed, +2 -2"]
    assert "lack of permission" in withheld
    newest, more = read(plain, GitLog(limit=1), lambda path: True).split("\n")
    assert newest.endswith("Step 2") and "older commits" in more
    assert len(read(plain, GitLog(limit=10**9), lambda path: True).split("\n")) == 4


def test_a_rejection_from_before_these_options_still_covers_its_call(plain):
    def fingerprint(tool, **arguments):
        return tool.attempt(plain, tool.name, arguments).fingerprint

    edit = {"path": "a", "old_string": "b", "new_string": "c"}
    assert fingerprint(workspace.edit_file, **edit) == digest(["EditFile", edit])
    assert fingerprint(workspace.edit_file, **edit, replace_all=True) != digest(["EditFile", edit])
    assert fingerprint(workspace.grep, pattern="a") == digest(["Grep", {"pattern": "a", "path": "."}])
    assert fingerprint(workspace.git_log) == digest(["GitLog", {"path": "."}])
    assert fingerprint(shell.bash, command="a", run_in_background=True) == digest(
        ["Bash", {"command": "a", "network": False}]
    )
