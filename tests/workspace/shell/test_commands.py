import os
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest

from agents.core.abort import Abort, Aborted
from agents.core.errors import InvalidArgument, Unavailable
from agents.workspace.shell.output import MAX_OUTPUT
from tests.workspace.shell.running import bash

# Leaves a child that shrugs off polite signals and holds the pipe `alive` open for as long as it lives.
STUBBORN_CHILD = "trap '' TERM HUP; exec 5>alive; sleep 300 & echo started"


@pytest.fixture
def all_died(plain):
    os.mkfifo(plain.root / "alive")
    pipe = os.open(plain.root / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: bool(select.select([pipe], [], [], 30)[0]) and os.read(pipe, 1) == b""
    os.close(pipe)


def test_a_command_gives_its_output_and_exit_code(plain, sandboxed):
    streamed = []
    command = r"cat; pwd; printf 'caf\xc3'; sleep 0.1; printf '\xa9 \xff\0\n' >&2; exit 3"
    outcome = bash(plain, command, sandboxed, on_output=streamed.append)
    assert outcome.output == "".join(streamed) == f"{plain.root}\ncafé \ufffd\ufffd\n"
    assert outcome.report().endswith("\n[Exit code 3.]")


def test_a_killed_command_has_a_shells_exit_code(plain, sandboxed):
    assert bash(plain, "kill -9 $$", sandboxed).exit_code == 137


def test_long_output_keeps_its_start_and_end(plain):
    streamed = []
    output = bash(plain, "seq 1000000", False, on_output=streamed.append).output
    assert output.startswith("1\n2\n") and output.endswith("\n1000000\n")
    note = re.search(r"\n\[… 6,858,896 characters left out.* …]\n", output)[0]
    assert len(output) == MAX_OUTPUT + len(note)
    assert "".join(streamed).endswith("\n999999\n1000000\n")


def test_children_end_when_the_command_does(plain, sandboxed, all_died):
    assert bash(plain, STUBBORN_CHILD, sandboxed).report() == "started\n[Exit code 0.]"
    assert all_died()


def test_children_end_at_the_time_limit(plain, sandboxed, all_died):
    outcome = bash(plain, f"{STUBBORN_CHILD}; exec >&- 2>&-; wait", sandboxed, timeout=3)
    assert (outcome.output, outcome.exit_code, outcome.timed_out) == ("started\n", None, True)
    assert all_died()


def test_children_end_on_abort(plain, sandboxed, all_died):
    abort = Abort()
    with pytest.raises(Aborted):
        bash(plain, f"{STUBBORN_CHILD}; wait", sandboxed, abort=abort, on_output=lambda text: abort.set())
    assert all_died()


def test_children_end_when_the_server_is_killed(plain, sandboxed, all_died):
    program = (
        "import sys, pathlib; from agents.workspace.folder import Folder;"
        "from tests.workspace.shell.running import bash;"
        f"bash(Folder(*map(pathlib.Path, sys.argv[1:3])), sys.argv[3], {sandboxed}, on_output=print)"
    )
    command = [sys.executable, "-uc", program, plain.root, plain.data_dir, f"{STUBBORN_CHILD}; wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[3]) as server:
        assert server.stdout.readline() == b"started\n"
        server.kill()
    assert all_died()


def test_nothing_starts_after_an_abort(plain):
    abort = Abort()
    abort.set()
    with pytest.raises(Aborted):
        bash(plain, "touch ran", False, abort=abort)
    assert not (plain.root / "ran").exists()


def test_a_command_that_cannot_start_is_refused(plain):
    with pytest.raises(InvalidArgument, match="null"):
        bash(plain, "echo \0", False)
    plain.root.rmdir()
    with pytest.raises(Unavailable, match="is gone"):
        bash(plain, "true", False)


def test_commands_get_the_teams_variables_and_none_of_ours(plain, sandboxed, monkeypatch):
    ours = ["ANTHROPIC_API_KEY", "SWARMWEB_REDIS_URL", "DJANGO_SETTINGS_MODULE", "VIRTUAL_ENV", "PYTHONPATH", "DEPLOY"]
    for name in ours:
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("HTTPS_PROXY", "http://user:private@127.0.0.1:1")
    monkeypatch.setattr(sys, "prefix", "/opt/private")
    monkeypatch.setenv("PATH", f"/opt/private/bin:{os.defpath}:/opt/users/bin")
    output = bash(plain, "env", sandboxed, variables={"STAGE": "a $b"}).output
    assert "private" not in output
    assert {"STAGE=a $b", f"PATH={os.defpath}:/opt/users/bin"} <= set(output.split("\n"))
