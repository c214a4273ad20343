import pytest

from agents.permissions.gate import Command, Verdict
from agents.permissions.syntax import MAX_COMMAND_CHARS, MAX_PIPES

EVERYDAY = [
    f"Bash({program} *)" for program in ("pytest", "git", "echo", "cat", "grep", "cd", "find", "printf", "test")
]
SANDBOX = {"mode": "sandboxed", "sandboxed": True}


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q tests/ 2>&1",
        'git commit -m "a && b"',
        "git commit -m 'costs $5; `really` > nothing'",
        'git commit -m "First line\n\nCafé ☕ (again)"',
        "git show HEAD@{1} HEAD~2 HEAD^",
        "pytest -q 2>/dev/null | grep -v 'ok$' || echo \"failed: $?\"",
        'grep -E "^(a|b)$" src/*.py',
        "pytest \\\n  -q tests",
        "git status # what changed?\ngit diff",
        "(cd api && pytest); git status &",
        "CI=1 timeout 60 pytest",
        "cat < notes.txt",
        "cat <<< 'some text'",
        "cat <<'EOF' | grep x\n$(rm x) `rm x`\nEOF\n",
        "find . -name '*.py'",
        "printf '%s\\n' \"$HOME\" >&2",
    ],
)
def test_everyday_commands_under_an_allow_rule_do_not_ask(judge, command):
    assert judge(command, allow=EVERYDAY, deny=["Bash(rm *)", "Bash(git push *)"]).outcome == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *(f"echo a{joiner}rm x" for joiner in (";", "&&", "||", "|", "|&", "&", "\n", "\n\\\n", "\n\\", " # c\n")),
        "echo $(rm x)",
        'echo "`rm x`"',
        "cat <(rm x)",
        "echo > $(rm x)",
        "A=$(rm x) echo",
        "cat <<EOF\n$(rm x)\nEOF",
        "cat <<EOF && rm x\ntext\nEOF",
        "for f in *; do rm $f; done",
        "if true; then { ! rm x; }; fi",
        "f() { rm x; }",
        "A=1 B='c d' rm x",
        "/bin/rm x",
        "RM x",
        "'r'\"m\" x",
        "\\rm x",
        "r\\\nm x",
        "> /dev/null rm x",
        "timeout -s KILL 5 nice -n 2 env -i A=1 nohup stdbuf -oL /bin/rm x",
        "time -p command rm x",
        "sudo -u root rm x",
        "git -C . --no-pager push",
        "git 2>/dev/null push",
    ],
)
def test_a_deny_rule_finds_its_command_wherever_it_stands(judge, command):
    assert judge(command, allow=["Bash"], deny=["Bash(rm *)", "Bash(git push *)"]).outcome == "deny"


@pytest.mark.parametrize(
    "command", ["echo rm x", "rmdir x", "timeout 5 git rm x", "command -v rm", "git log push", "sh build.sh"]
)
def test_a_deny_rule_leaves_lookalikes_alone(judge, command):
    assert judge(command, allow=["Bash"], deny=["Bash(rm *)", "Bash(git push *)"]).outcome == "allow"


UNREADABLE = [
    "echo ${x:-`rm x`}",
    "cat <<EOF\n`rm x`\nEOF",
    'echo "$\\\n(rm x)"',
    "echo >&'$(rm x)'",
    "echo {PATH}>/dev/null",
    "echo $((x))",
    "echo 'unclosed",
    "echo a\rb",
    "$PROGRAM x",
    "r{m,} x",
    "/bin/r? x",
    "$'\\x72m' x",
    "PATH=.; echo",
    "export PATH=.",
    "printf -v 'a[$(rm x)]' 1",
    "test -v 'a[$(rm x)]'",
    "find . -exec rm {} +",
    "sh -c 'rm x'",
    "echo rm x | bash",
    "eval 'rm x'",
    "echo x | xargs rm",
    "env -S'rm x'",
    "env " * 40 + "rm x",
    pytest.param("echo " + "x" * MAX_COMMAND_CHARS, id="too long"),
    pytest.param("echo|" * (MAX_PIPES + 1) + "echo", id="too many pipes"),
    "echo > a\x00b",
]


@pytest.mark.parametrize("command", UNREADABLE)
def test_what_cannot_be_read_asks_unless_everything_is_allowed(judge, command):
    assert judge(command, allow=EVERYDAY, mode="accept-edits").outcome == "ask"
    assert judge(command, deny=["Bash(rm *)"], **SANDBOX).outcome == "ask"
    assert judge(command, allow=["Bash", "Edit"], ask=["Bash(rm *)"]).outcome == "ask"
    assert judge(command, **SANDBOX).outcome == "allow"


@pytest.mark.parametrize("command", ["git $VERB", "git pu{sh,}", "git pus?", "git -C $WHERE"])
def test_arguments_that_might_expand_into_a_denied_command_ask(judge, command):
    verdict = judge(command, allow=["Bash(git *)"], deny=["Bash(git push *)"])
    assert (verdict.outcome, verdict.rule) == ("ask", "Bash(git push *)")


@pytest.mark.parametrize(
    "command", ["PATH=. pytest", "LD_PRELOAD=x.so pytest", "pytest_x=1 make", "./pytest", "env pytest", "sudo pytest"]
)
def test_nothing_that_changes_what_runs_rides_on_an_allow_rule(judge, command):
    assert judge(command, allow=["Bash(pytest*)"]).outcome == "ask"


def test_a_rule_can_spell_out_a_variable(judge):
    allow = ["Bash(PYTHONPATH=src pytest *)"]
    assert judge("PYTHONPATH=src pytest -q", allow=allow).outcome == "allow"
    assert judge("PYTHONPATH=/tmp pytest -q", allow=allow).outcome == "ask"


def test_words_after_a_redirect_are_still_arguments(judge):
    assert judge("git status >/dev/null --short", allow=["Bash(git status)"]).outcome == "ask"


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        *((f"echo {arrow} out/log", "allow") for arrow in (">", ">>", "2>", "&>", ">|")),
        *((f"echo {arrow} locked/a", "deny") for arrow in (">", ">>", "2>", "&>", ">|", ">&")),
        ("echo > main.py", "ask"),
        ("echo > out/../main.py", "ask"),
        ("echo > out/link/a", "deny"),
        ("echo > ../elsewhere", "ask"),
        ("echo > out/$NAME", "ask"),
        ("echo > .git/hooks/pre-commit", "deny"),
        ("(echo) > locked/a", "deny"),
        ("cat <<'EOF' > out/a\ntext\nEOF", "allow"),
        ("cat < .env", "ask"),
        ("cat < private/a", "deny"),
        ("cd out && echo > log", "allow"),
        ("cd out && echo | cat > log", "allow"),
        ("cd out; echo > log", "ask"),
        ("cd out && echo || echo > log", "ask"),
        ("echo || cd out && echo > log", "ask"),
        ("echo | cd out && echo > log", "ask"),
        ("(cd out && echo) && echo > log", "ask"),
        ("cd src && echo > out/log", "ask"),
        ("cd locked; echo > a", "deny"),
        ("cd $WHERE && echo > out/log", "ask"),
        ("cd && echo > out/log", "ask"),
    ],
)
def test_a_redirect_is_an_edit_or_a_read_of_the_file_that_it_reaches(judge, folder, command, outcome):
    (folder / "out").mkdir()
    (folder / "out/link").symlink_to(folder / "locked")
    verdict = judge(command, allow=[*EVERYDAY, "Edit(out/**)"], deny=["Edit(locked/**)", "Read(private/**)"])
    assert verdict.outcome == outcome


def test_only_a_cd_to_the_working_folder_needs_no_rule(judge, folder):
    assert judge(f"cd {folder} && pytest", allow=["Bash(pytest)"]).outcome == "allow"
    assert judge("cd api && pytest", allow=["Bash(pytest)"]).outcome == "ask"


def test_a_command_that_names_a_guarded_file_asks(judge):
    assert judge("cat config/.env", allow=EVERYDAY).outcome == "ask"
    assert judge("cat private/a", allow=EVERYDAY, deny=["Read(private/**)"]).outcome == "ask"
    assert judge("cat .env", allow=[*EVERYDAY, "Read(.env)"]).outcome == "allow"
    assert judge("cat .env", allow=[*EVERYDAY, "Bash(cat .env)"]).outcome == "allow"


@pytest.mark.parametrize(
    ("command", "policy", "outcome"),
    [
        ("make", {}, "ask"),
        ("# nothing", {}, "ask"),
        ("# nothing", {"deny": ["Bash"]}, "deny"),
        ("make", {"mode": "accept-edits", "sandboxed": True}, "ask"),
        ("make", {"mode": "sandboxed"}, "ask"),
        ("make > log", SANDBOX, "allow"),
        ("make > /tmp/log", SANDBOX | {"deny": ["Read(.env)"]}, "allow"),
        ("make > $LOG", SANDBOX | {"deny": ["Read(.env)"]}, "ask"),
        ("make", SANDBOX | {"ask": ["Bash(make *)"]}, "ask"),
        ("make", SANDBOX | {"deny": ["Bash(make *)"], "ask": ["Bash"]}, "deny"),
        (Command("make", network=True), SANDBOX | {"allow": ["Bash"]}, "ask"),
        (Command("make", network=True), SANDBOX | {"allow_network": True}, "allow"),
        (Command("make", network=True), {"allow": ["Bash(make)"]}, "allow"),
    ],
)
def test_modes_widen_what_is_allowed_and_rules_still_win(judge, command, policy, outcome):
    assert judge(command, **policy).outcome == outcome


def test_the_verdict_marks_the_parts_that_need_permission(judge):
    verdict = judge("echo é☕ && make all | cat > log", allow=EVERYDAY)
    assert [(part.text, part.outcome, part.rule) for part in verdict.parts] == [
        ("echo é☕", "allow", "Bash(echo *)"),
        (" && ", "allow", ""),
        ("make all", "ask", ""),
        (" | ", "allow", ""),
        ("cat ", "allow", "Bash(cat *)"),
        ("> log", "ask", ""),
    ]
    assert verdict.reason == "No rule allows running `make all`. No rule allows editing `log`."
    assert Verdict.model_validate_json(verdict.model_dump_json()) == verdict


def test_deep_nesting_is_judged_like_any_other_command(judge):
    assert judge("echo $(" * 1200 + "rm x" + ")" * 1200, deny=["Bash(rm *)"]).outcome == "deny"
    assert judge(" && ".join(["cd a"] * 1200), allow=EVERYDAY).outcome == "allow"


def test_a_verdict_on_text_that_is_not_unicode_can_be_stored(judge):
    assert "make \ufffd > \ufffd" in judge("make \ud800 > \ud800").model_dump_json()
