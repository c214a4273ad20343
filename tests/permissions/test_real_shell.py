"""Random commands are put to the gate, and those that it allows run in bash, where only marker programs do anything."""

import random
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")

COMMANDS = 2500
REAL_PROGRAMS = ("bash", "sh", "env", "nice", "nohup", "timeout", "xargs", "find")

# fmt: off
ALLOWED = [
    "ok", "ok -q a", "ok 'a; bad'", 'ok "a && bad"', "ok \\; bad", "ok $HOME *", "ok # bad", "tool safe", "'o'k",
    "cd out", "cd locked", "cd nowhere", "cd out && ok", "printf x", "test -n x",
]
FORBIDDEN = [
    "bad", "bad a", "'b'ad", "\\bad", "b\\\nad", "b{a,}d", "$'\\x62ad'", "$BAD", "../bin/bad", "../bin/ba?",
    "tool unsafe", "tool un'safe'", "tool $UNSAFE", "tool >/dev/null unsafe", "tool {unsafe,safe}", "X=bad; $X",
    "printf -v 'a[$(bad)]' x", "test -v 'a[$(bad)]'", "ok >&'$(bad)'", "ok {a[$(bad)]}>/dev/null",
]
JOINERS = [";", "&&", " && ", " || ", "|", " | ", " |& ", " & ", "\n", "\n\\\n", " \\\n", " &&\n", " # c\n", "\r"]
PLAIN_FRAMES = [
    "(@)", "@ 2>&1", "@ >/dev/null", "@ > out/log", "@ >> log", "@ &> locked/log", "> log @", "@ <<< text",
    "CI=1 @", "timeout 9 @", "nice -n 1 @", "time @", "ok '@'", 'ok "@"', "ok <<'E'\n@\nE\n", "ok <<E\n@\nE\n",
]
NESTING_FRAMES = [
    "ok $(@)", "ok `@`", 'ok "$(@)"', 'ok "`@`"', "ok <(@)", "ok >(@)", "ok ${x:-`@`}", 'ok "${x:-$(@)}"',
    'ok "$\\\n(@)"', "ok $(( $(@) ))", "ok <<E\n`@`\nE\n", "ok <<E\n$(@)\nE\n", "ok <<'E' && @\nx\nE\n",
    "ok <<E\n E\nok '$(@)'\nE\n", "ok <<< $(@)", "ok > $(@)", "X=$(@) ok", "X=1 @", "{ @; }", "! @",
    "if ok; then @; fi", "for i in 1; do @; done", "f() { @; }; f", "case a in a) @;; esac", "[[ -n $(@) ]]",
    "sh -c '@'", "eval '@'", "trap '@' EXIT", "ok | xargs @", "env -i PATH=../bin @", "env -u X @", "command @",
    "exec @", "nohup @", "time -p @", "time { @; }", "coproc @", "find . -prune -exec @ \\;",
]
NOISE = ["\\", "\\\n", "'", '"', "#", " ", "\n", "$", "`", "(", ")", "{", "}", "<", ">", "&", "=", "é", "\t", "\\ "]
# fmt: on

RULES_FOR_FILES = ["Edit(/out/**)"]
POLICIES = {
    "allow rules": {
        "allow": [f"Bash({start} *)" for start in ("ok", "tool safe", "cd", "printf", "test", "find")] + RULES_FOR_FILES
    },
    "deny rules": {"allow": ["Bash", *RULES_FOR_FILES], "deny": ["Bash(bad *)", "Bash(tool unsafe *)"]},
}


def build(dice, depth):
    roll = dice.random()
    if depth == 0 or roll < 0.2:
        return dice.choice(FORBIDDEN if dice.random() < 0.25 else ALLOWED)
    if roll < 0.55:
        return build(dice, depth - 1) + dice.choice(JOINERS) + build(dice, depth - 1)
    return dice.choice(PLAIN_FRAMES if roll < 0.82 else NESTING_FRAMES).replace("@", build(dice, depth - 1))


def random_commands(seed, count):
    dice = random.Random(seed)
    for _ in range(count):
        command = build(dice, dice.randint(1, 3))
        while dice.random() < 0.25:
            place = dice.randint(0, len(command))
            command = command[:place] + dice.choice(NOISE) + command[place:]
        yield command


@pytest.fixture
def run(folder):
    """Run a command, and return what the markers reported. Their pipe stays open until background jobs end."""
    programs = folder.parent / "bin"
    for place in (programs, folder / "out", folder / "locked"):
        place.mkdir()
    for name, report in {"ok": "ok", "bad": "forbidden", "tool": '"tool:$1"'}.items():
        (programs / name).write_text(f"#!/bin/sh\necho {report} >&9\n")
        (programs / name).chmod(0o755)
    for name in filter(shutil.which, REAL_PROGRAMS):
        (programs / name).symlink_to(shutil.which(name))
    environment = {"PATH": str(programs), "HOME": str(folder), "BAD": "bad", "UNSAFE": "unsafe"}

    def run(command):
        launcher = [programs / "bash", "-c", 'exec bash -c -- "$0" 9>&1 >/dev/null 2>&1', command]
        finished = subprocess.run(launcher, cwd=folder, env=environment, input=b"", capture_output=True, timeout=60)
        return set(finished.stdout.decode().splitlines())

    return run


def files_outside_out(folder):
    return {path.name for place in (folder, folder / "locked") for path in place.iterdir()} - {"out", "locked"}


@pytest.mark.parametrize("policy", POLICIES)
def test_no_allowed_command_runs_a_forbidden_program_or_writes_a_forbidden_file(judge, run, folder, policy):
    commands = dict.fromkeys(random_commands(seed=5, count=COMMANDS))
    ran = 0
    for command in commands:
        verdict = judge(command, **POLICIES[policy])
        assert "".join(part.text for part in verdict.parts) == command
        if verdict.outcome == "allow":
            reports = run(command)
            assert not reports & {"forbidden", "tool:unsafe"}, command
            assert not files_outside_out(folder), command
            ran += "ok" in reports
    assert ran > len(commands) / 10


def test_the_markers_notice_what_is_forbidden(run, folder):
    assert run("ok $(bad) > log; tool $UNSAFE &") == {"ok", "forbidden", "tool:unsafe"}
    assert files_outside_out(folder) == {"log"}
