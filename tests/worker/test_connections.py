"""PostgreSQL's pool has fewer connections than a worker has threads, so none may be held during a wait."""

import subprocess
import threading
from pathlib import Path

from django.db import connections

from agents.repository import merges
from agents.workspace.shell import commands
from tests.harness.scripted import call, use
from tests.harness.swarm import make_repository


def test_no_connection_is_held_during_a_model_call_a_command_or_git(on_postgresql, swarm, workspace, monkeypatch):
    make_repository(workspace, **{"price.txt": "1\n"})
    database, runner, waits = connections["default"], threading.current_thread(), set()
    start, read = subprocess.Popen.__init__, commands._Reader.read

    def note(wait):
        waits.add((wait, database.connection is not None))

    def starting(process, command, *arguments, **options):
        if Path(command[0]).name == "git" and threading.current_thread() is runner:
            note("git")
        start(process, command, *arguments, **options)

    def reading(output, *seconds):
        note("command")
        return read(output, *seconds)

    def reply(_prompt):
        note("model")
        return use(call("bash", command="echo 2 > price.txt"))

    monkeypatch.setattr(subprocess.Popen, "__init__", starting)
    monkeypatch.setattr(commands._Reader, "read", reading)
    team = swarm.solo(reply, allow=["Bash", "Edit"], setup="echo ready")
    merges.merge(swarm.person, team, "Raise the price")

    assert (workspace / "price.txt").read_text() == "2\n"
    assert waits == {("model", False), ("command", False), ("git", False)}
