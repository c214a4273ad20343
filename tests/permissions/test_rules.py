import pytest

from agents.core.errors import InvalidArgument
from agents.permissions.gate import Editing, McpCall, Reading
from agents.permissions.rules import parse_rule


@pytest.mark.parametrize("text", ["Bash", "Bash(git status:*)", "Write(./docs/**)", "mcp__github__get_*"])
def test_a_rule_reads_back_as_it_was_written(text):
    assert str(parse_rule(f" {text}\r\n")) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a tool's name"),
        ("git status", "a tool's name"),
        ("Bash(ls", "in brackets"),
        ("Bash()", "brackets are empty"),
        ("bash(ls)", "no tool bash; use Bash"),
        ("WebSearch", "no tool WebSearch"),
        ("*", r"no tool \*"),
        ("Bash(make && make install)", "each part of a chain"),
        ("Bash(echo 'a)", "stray '"),
        ("Bash(command:rm *)", "parameters"),
        ("Bash(git\u00a0push *)", r"U\+00A0"),
        ("Read(.env\u200b)", r"U\+200B"),
        ("Bash(a\nb)", "one line"),
        ("Read(//etc/passwd)", "working folder"),
        ("Read(~/.ssh/**)", "working folder"),
        ("Edit(../other/**)", "working folder"),
        ("Edit(!src/**)", "negated"),
        ("Edit(src\\main.py)", "backslash"),
        ("Edit([z-a])", "gitignore"),
        ("mcp__github(issues)", "takes no pattern"),
        pytest.param(f"Bash({'x' * 2000})", "longer than 2,000", id="too long"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidArgument, match=cause):
        parse_rule(text)


@pytest.mark.parametrize(
    ("rule", "covered", "not_covered"),
    [
        ("Bash(git status)", "git   'status'", "git status -s"),
        ("Bash(git status *)", "git status", "git statusx"),
        ("Bash(git status:*)", "git status -s", "'git status' -s"),
        ("Bash(ls*)", "lsof -i", "als"),
        ("Bash(git * main)", "git push origin main", "git main"),
        ("Bash(* --help *)", "npm --help run", "npm --help"),
        ("Bash(timeout:*)", "timeout 5 make", "make"),
        ("Bash(rm \\*.pyc)", "rm *.pyc", "rm a.pyc"),
        ("Bash(ls a?[bc])", "ls 'a?[bc]'", "ls axb"),
        ('Bash(python -c "print\\(1\\)")', "python -c 'print(1)'", "python -c 'print(2)'"),
        ("Bash(*)", "anything --at all", Editing("a")),
        ("Edit", Editing("a/b"), "make"),
        ("Edit(src/**)", Editing("src/a/b.py"), Editing("lib/src/a.py")),
        ("Edit(src/**)", Editing("src/a.py"), Editing("SRC/a.py")),
        ("Edit(*.md)", Editing("docs/a.md"), Editing("a.mdx")),
        ("Edit(./a.md)", Editing("a.md"), Editing("docs/a.md")),
        ("Edit(#notes)", Editing("#notes"), Editing("notes")),
        ("Write(/docs/*)", Editing("docs/a.md"), Editing("docs/old/a.md")),
        ("mcp__git", McpCall("mcp__git__log"), McpCall("mcp__github__log")),
        ("mcp__git__log", McpCall("mcp__git__log"), McpCall("mcp__git__log__purge")),
        ("mcp__git__get_*", McpCall("mcp__git__get_tag"), McpCall("mcp__git__set_tag")),
    ],
)
def test_an_allow_rule_covers_what_it_says_and_no_more(judge, rule, covered, not_covered):
    verdict = judge(covered, allow=[rule])
    assert (verdict.outcome, verdict.rule) == ("allow", rule)
    assert judge(not_covered, allow=[rule]).outcome == "ask"


@pytest.mark.parametrize(
    ("rule", "operation"),
    [
        ("Read", Reading(".")),
        ("Grep(private/**)", Reading("private")),
        ("Read(private/*)", Reading("private/deep/a")),
        ("Read(private/**)", Editing("private/a")),
        ("Read(Private/**)", Reading("pRIVATE/a")),
        ("Read(café.txt)", Reading("cafe\u0301.txt")),
        ("Read(a.txt)", Reading("line\nbreak/a.txt")),
        ("Bash(./deploy.sh *)", "scripts/../deploy.sh now"),
        ("Bash(./scripts/*)", "./scripts/deploy.sh"),
        ("mcp__*", McpCall("mcp__git__log")),
    ],
)
def test_a_deny_rule_covers_other_spellings(judge, rule, operation):
    verdict = judge(operation, deny=[rule])
    assert (verdict.outcome, verdict.rule) == ("deny", rule)


def test_a_deny_rule_for_hidden_files_leaves_the_working_folder_readable(judge):
    assert judge(Reading("."), deny=["Read(.*)"]).outcome == "allow"
