"""Searches in which git picks the files, which must find what reading every file finds."""

import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents.core.errors import Forbidden, InvalidArgument
from agents.core.tools.workspace import Glob, Grep
from agents.workspace import listing, searching
from agents.workspace.folder import Folder
from agents.workspace.loose_patterns import loosen
from tests.workspace.repositories import git, marker_program, save, write

SAMPLES = {
    "code": "def find_it(a, b):\n    return a[0] ^ b  \n",
    "windows": "\ufeffone\r\ntwo\r\n\r\n",
    "old mac": "one\rtwo\r",
    "words": "Café ÉTÉ 日本語 ٣\n",
    "latin": b"caf\xe9 = 1\n",
    "signs": "a-b]c\\d {e} $5 --flag a||b\n",
    "twice": "aa bb ABC-1234\n",
    "long": "x" * 300 + "\n",
}
PATTERNS = [
    *(r"find_it", r"def \w+\(", r"\bfind_it\b", r"a\[0\] \^", r"\s+$", r"^one$", r"^two$", r"^$", r"^.{3}$"),
    *(r"caf. = 1", "caf\ufffd", r"(?i)été", r"(?i)CAFÉ", r"Caf\w\b", r"^\w{4} \w{3} \w{3} \d$", r"[日本]{2}", "日+本"),
    *(r"[]]c", r"[\\^-]d", r"[^\w\s]{2}", r"\{e\}", r"\$5", r"--flag", r"a\|\|b", r"(\w)\1", r"(?<=aa )bb(?! x)"),
    *(r"[A-Z]{3}-\d{4}", r"x{300}", r"(one|)two", r"(?:a|b)*?c", r"(?i:abc)-1", r"(?P<n>re)turn", r"(a?)+ bb"),
    *(r"[[:upper:]]{3}", r"\p{Han}", r"(?:fynd_it){e<=1}", r"(?x) find _it", r"\Aone"),
]


@pytest.fixture(autouse=True)
def every_search_is_wide(monkeypatch):
    monkeypatch.setattr(searching, "FEW_FILES", 1)


@pytest.fixture
def in_place(checkout, data_dir):
    return Folder(checkout, data_dir)


def grep(folder, pattern, path=".", readable=lambda path: True):
    lines = searching.grep(folder, Grep(pattern=pattern, path=path), readable).split("\n")
    return [line for line in lines if not line.startswith(("[Any files", "No match"))]


def glob(folder, pattern):
    return searching.glob(folder, Glob(pattern=pattern), lambda path: True).split("\n")


def by_reading_all(folder, pattern):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "FEW_FILES", 10_000)
        return grep(folder, pattern)


def wrap_git(tmp_path, monkeypatch, script):
    """Puts a shell script before the real git, which it knows as $git."""
    write(tmp_path, {"bin/git": f'#!/bin/sh\ngit={shutil.which("git")}\n{script}\nexec $git "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


@pytest.mark.parametrize("has_pcre", [True, False])
def test_git_loses_no_match_with_or_without_pcre(in_place, tmp_path, monkeypatch, has_pcre):
    save(in_place.root, SAMPLES)
    if not has_pcre:
        wrap_git(tmp_path, monkeypatch, 'case "$*" in *--perl-regexp*) exit 128;; esac')
    for pattern in PATTERNS:
        assert grep(in_place, pattern) == by_reading_all(in_place, pattern) != [], pattern


@pytest.mark.parametrize("dialect", ["perl", "posix"])
def test_git_takes_the_loose_form_of_every_common_pattern(checkout, dialect):
    for pattern in PATTERNS[:-5]:
        option = {"perl": "-P", "posix": "-E"}[dialect]
        command = ["git", "grep", "-q", option, "-e", getattr(loosen(pattern), dialect)]
        finished = subprocess.run(command, cwd=checkout, env=os.environ | {"LC_ALL": "C"}, capture_output=True)
        assert finished.returncode in (0, 1) or b"USE_LIBPCRE" in finished.stderr, pattern


PIECES = [
    *"abeo1 é日.^$|*+?",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\d",
    r"\b",
    "[^a]",
    "[a-é]",
    "(a|o)",
    "{2}",
    "(?i)",
    "(?=n)",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join))
def test_git_loses_no_match_of_any_pattern(plain, pattern):
    write(plain.root, SAMPLES)
    try:
        expected = by_reading_all(plain, pattern)
    except InvalidArgument:
        return
    assert grep(plain, pattern) == expected


@pytest.mark.parametrize("untracked", [1, 3])
def test_what_is_on_the_disk_is_searched_whatever_the_index_says(in_place, tmp_path, untracked):
    root, names = in_place.root, ["assumed", "kept.log", "sparse/here"]
    write(root, {"kept.log": "needle\n"})
    git(root, "add", "--force", "kept.log")
    save(
        root, {"assumed": "", "sparse/here": "", "sparse/gone": "needle\n", "deleted": "needle\n", "moved/a": "needle"}
    )
    git(root, "update-index", "--assume-unchanged", "assumed")
    git(root, "update-index", "--skip-worktree", "sparse/here", "sparse/gone")
    for name in ("sparse/gone", "deleted"):
        (root / name).unlink()
    (root / "moved").rename(tmp_path / "outside")
    (root / "moved").symlink_to(tmp_path / "outside")
    names = sorted([*names, *(f"new{number}" for number in range(untracked))])
    write(root, dict.fromkeys([*names, "ignored.log"], "needle\n"))

    assert grep(in_place, "needle") == [f"{name}:1:needle" for name in names]
    assert glob(in_place, "{sparse,moved}/*") == ["sparse/here"]
    with pytest.raises(Forbidden, match="outside your working folder"):
        glob(in_place, "moved/a")


@pytest.mark.parametrize("kind", ["submodule", "submodule without .git", "nested"])
def test_an_inner_repository_is_searched_without_opening_its_git_folder(in_place, tmp_path, kind):
    inner, (program, marker) = in_place.root / "lib/inner", marker_program(tmp_path)
    write(inner, {"src/deep/a.py": "needle\n", "b.py": "needle\n", ".gitignore": "out/\n", "out/c.py": "needle\n"})
    if kind != "submodule without .git":
        git(inner, "init", "--quiet")
        git(inner, "config", "core.fsmonitor", str(program))
        git(inner, "config", "core.excludesFile", str(inner / ".git/hide"))
        write(inner, {".git/hide": "*.py\n"})
    if kind != "nested":
        git(in_place.root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib/inner")

    assert grep(in_place, "needle") == ["lib/inner/b.py:1:needle", "lib/inner/src/deep/a.py:1:needle"]
    assert grep(in_place, "needle", "lib/inner/src/deep") == ["lib/inner/src/deep/a.py:1:needle"]
    assert glob(in_place, "lib/inner/src/**/*.py") == glob(in_place, "**/a.py") == ["lib/inner/src/deep/a.py"]
    assert grep(in_place, "needle", "lib/inner/out") == ["lib/inner/out/c.py:1:needle"]  # ignored, but named
    assert not marker.exists()


def test_only_files_that_may_match_are_judged_and_a_withheld_one_tells_nothing(in_place):
    save(in_place.root, {"private": "KEY=abc\n", "public": "KEY\n"})
    judged = []

    def search(pattern):
        return searching.grep(in_place, Grep(pattern=pattern), lambda path: judged.append(path) or path != "private")

    assert search("KEY").startswith("public:1:KEY\n[Any files that need permission")
    assert judged == ["private", "public"]
    assert search("KEY=a") == search("KEY=b")


def test_a_narrow_search_lists_only_its_folder(in_place, monkeypatch):
    places, list_place = [], listing._list
    monkeypatch.setattr(listing, "_list", lambda git, place: places.append(place) or list_place(git, place))
    assert grep(in_place, "port", "api") == ["api/app.py:1:port = 1"]
    assert glob(in_place, "api/*.py") == glob(in_place, "api/app.py") == ["api/app.py"]
    assert glob(in_place, f"{'n' * 300}/\0/*")[0].startswith("No file")
    assert places == ["api", "api", "api/app.py"]


def test_a_search_that_is_cut_gives_what_it_found(plain, monkeypatch):
    monkeypatch.setattr(searching, "TIME_LIMIT", 1.5)
    monkeypatch.setattr(searching, "FEW_FILES", 10)
    write(plain.root, {"a": "aa\n", "b": "a" * 200 + "!"})
    found, note = grep(plain, "^(a|aa)+$")
    assert found == "a:1:aa" and "stopped after" in note


def test_what_git_had_picked_when_it_was_ended_is_still_read(in_place, tmp_path, monkeypatch):
    monkeypatch.setattr(searching, "TIME_LIMIT", 60)
    monkeypatch.setattr(searching, "READING_SHARE", 0.97)
    wrap_git(tmp_path, monkeypatch, r"""case "$*" in *' grep '*) printf 'cart.py\0api/ap'; exec sleep 60;; esac""")
    found, note = grep(in_place, "= 1")
    assert found == "cart.py:1:total = 1" and "stopped after" in note
