"""A tool is one definition, its prompt and its row in the manual."""

import re
from dataclasses import fields, replace
from pathlib import Path

import pytest
from django.db import connection

from agents.actions import ledger, spend
from agents.core.errors import NotFound
from agents.core.schema import Schema
from agents.leases.lease import Lease
from agents.models import Member, ToolCall
from agents.permissions.gate import Editing
from agents.queries.attempts import judged_tool
from agents.tools import catalog, shell, tool, workspace
from agents.tools.tool import Output
from agents.tools.workspace import WorkspaceTool
from dashboard.render.marks import tool_icon
from tests.dashboard.inbox.conftest import Desk, words_of
from tests.harness.scripted import call, use
from tests.worker.test_aborts import Crash


class Stamp(Schema):
    path: str
    times: int = 1
    marks: list[str] = ["x"]


def stamp(at, arguments):
    assert not connection.in_atomic_block
    with (at.folder.root / arguments.path).open("a") as file:
        file.write("".join(arguments.marks) * arguments.times)
    return Output("Stamped.")


STAMP = {
    "name": "stamp",
    "schema": Stamp,
    "access": "edits",
    "label": ("Stamp", "path"),
    "icon": "check",
    "wants_to": "stamp a file",
    "fields": {"path": ("File to stamp", "line")},
    "operation": lambda folder, arguments: Editing(folder.resolve(arguments.path)),
    "preview": None,
    "run": stamp,
    "repeatable": False,
}


@pytest.fixture
def define(tmp_path):
    """Adds a definition to the module of workspace tools, with its prompt, and starts the catalog again."""
    (tmp_path / "stamp.md").write_text("Stamps a file.\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tool, "PROMPTS", tmp_path)

        def define(**changes):
            patch.setattr(workspace, "stamp", WorkspaceTool(**STAMP | changes), raising=False)
            catalog.fill()

        yield define
    catalog.fill()


def test_a_new_tool_is_offered_judged_drawn_edited_run_and_labelled(swarm, define):
    define()
    swarm.solo(use(call("stamp", path="a.txt"), call("stamp", path="../outside")))
    desk, [asked] = Desk(swarm.person.user), swarm.requests()
    [card] = desk.cards().values()
    form = desk.words(f"/inbox/requests/{asked.pk}/edit")
    desk.do(f"/inbox/requests/{asked.pk}/edit", path="b.txt", times="2", marks='["y"]')
    swarm.run()

    assert '"name":"stamp","description":"Stamps a file."' in swarm.member("lead").conversations.get().tools
    assert "stamp" not in catalog.offered(edits=False, is_lead=True)
    assert "wants to stamp a file" in words_of(card) and "a.txt" in card
    assert "File to stamp" in form and "marks, as JSON" in form
    stamped, outside = swarm.results()
    assert stamped.text.endswith("Stamped.") and outside.json["code"] == "forbidden"
    assert (swarm.workspace / "b.txt").read_text() == "yy"
    assert (str(ToolCall.objects.first()), tool_icon("stamp")) == ("Stamp b.txt", "check")


@pytest.mark.parametrize(("repeatable", "status", "text"), [(True, "done", "xx"), (False, "unknown", "x")])
def test_after_a_crash_a_tool_runs_again_only_if_its_definition_says_so(swarm, define, repeatable, status, text):
    crashes = [Crash]

    def stamp_and_crash_once(at, arguments):
        output = stamp(at, arguments)
        if crashes:
            raise crashes.pop()
        return output

    define(run=stamp_and_crash_once, repeatable=repeatable)
    with pytest.raises(Crash):
        swarm.solo(use(call("stamp", path="a.txt")), allow=["Edit"])
    Member.objects.update(leased_until=None)
    swarm.run()
    assert (ToolCall.objects.get().status, (swarm.workspace / "a.txt").read_text()) == (status, text)


def test_a_definition_that_leaves_anything_out_is_refused(define):
    assert set(STAMP) == {field.name for field in fields(WorkspaceTool) if field.init}
    for missing in STAMP:
        with pytest.raises(TypeError, match=missing):
            WorkspaceTool(**{name: value for name, value in STAMP.items() if name != missing})
    with pytest.raises(FileNotFoundError, match=r"unprompted\.md"):
        define(name="unprompted")
    with pytest.raises(TypeError, match="arguments that it lacks"):
        define(label=("Stamp", "file"))
    with pytest.raises(TypeError, match="a schema of its own"):
        define(schema=workspace.write_file.schema)


def test_two_tools_cannot_share_a_name():
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TypeError, match="Two tools"):
        patch.setattr(workspace, "second_bash", replace(shell.bash), raising=False)
        catalog.fill()
    catalog.fill()


@pytest.mark.parametrize("name", ["no_such_tool", "task_list"])
def test_the_gate_has_no_default_for_a_tool_that_defines_no_operation(name):
    with pytest.raises(NotFound):
        judged_tool(name)


def test_every_tool_has_its_row_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "tools.md").read_text()
    listed = re.findall(r"\w+", " ".join(re.findall(r"(?m)^\| (`.*?) \|", manual)))
    assert not set(catalog.offered(edits=True, is_lead=True)) - set(listed)


@pytest.mark.parametrize(
    "step", [call("glob", pattern="*"), call("write_file", path="a", content="a"), call("bash", command="true")]
)
def test_a_step_with_one_allowed_call_takes_two_transactions(swarm, monkeypatch, step):
    log, fenced, reserve = [], Lease.fenced, spend.reserve
    monkeypatch.setattr(Lease, "fenced", lambda lease: log.append("t") or fenced(lease))
    monkeypatch.setattr(spend, "reserve", lambda *given: log.append("|") or reserve(*given))
    swarm.solo(use(step), allow=["Edit", "Bash"])
    assert "".join(log).split("|")[1] == "tt" and not swarm.results()[0].is_error


def test_a_result_outlives_a_fault_in_starting_the_next_step(swarm, monkeypatch):
    finish = ledger.finish

    def finish_and_break(*given, **options):
        finish(*given, **options)
        monkeypatch.setattr(spend, "reserve", lambda *given: 1 / 0)

    monkeypatch.setattr(ledger, "finish", finish_and_break)
    swarm.solo(use(call("bash", command="echo ran")), allow=["Bash"])
    assert ToolCall.objects.get().result.startswith("ran") and "ZeroDivisionError" in swarm.member("lead").detail
