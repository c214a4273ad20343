"""A call whose intent is clear is taken, and any other is refused by name."""

import json

import pytest

from agents.core.errors import InvalidArgument
from agents.core.tools.registry import facts_of
from tests.harness.scripted import call, say, use

TASKS = [{"message": "Count."}]


@pytest.mark.parametrize(
    ("tool", "sent", "meant"),
    [
        ("read_file", {"file_path": "a", "offset": None, "limit": None}, {"path": "a"}),
        ("read_file", {"filePath": "a", "start_line": 10, "end_line": 19}, {"path": "a", "offset": 10, "limit": 10}),
        ("read_file", {"path": "a", "file_path": "a", "explanation": "To see."}, {"path": "a"}),
        ("write_file", {"path": "a", "file_text": "[1]"}, {"path": "a", "content": "[1]"}),
        (
            "edit_file",
            {"path": "a", "oldString": "1", "new_str": ""},
            {"path": "a", "old_string": "1", "new_string": ""},
        ),
        ("bash", {"cmd": "ls", "description": "List", "timeout": 60_000}, {"command": "ls", "timeout": 60}),
        ("bash", {"command": "ls", "timeout": 3_000}, {"command": "ls", "timeout": 3_000}),
        ("glob", {"pattern": "*.py", "path": "src"}, {"pattern": "src/*.py"}),
        ("grep", {"query": "x", "-n": True}, {"pattern": "x"}),
        (
            "task_create",
            {"title": "A", "blockedBy": "[1, 2]", "activeForm": "Doing"},
            {"subject": "A", "blocked_by": [1, 2]},
        ),
        (
            "task_create",
            {"subject": "A", "blocked_by": 1, "description": "B"},
            {"subject": "A", "blocked_by": [1], "description": "B"},
        ),
        ("task_update", {"taskId": 1, "metadata": '{"a": null}'}, {"task_id": 1, "metadata": {"a": None}}),
        (
            "task_update",
            {"id": 1, "summary": "Done.", "endTurn": True},
            {"task_id": 1, "result": "Done.", "end_turn": True},
        ),
        ("send_message", {"recipient": "a", "content": "Hi", "summary": "Hi"}, {"to": "a", "text": "Hi"}),
        ("swarm_ask_user", {"question": "Which?", "routeTo": "a"}, {"question": "Which?", "route_to": "a"}),
        ("swarm_set_context", {"key": "a", "value": None}, {"key": "a", "value": None}),
        ("swarm_set_context", {"key": "a", "value": "[1]"}, {"key": "a", "value": "[1]"}),
        ("swarm_send_to", {"to": "a", "text": "Hi", "from": "b"}, {"to": "a", "text": "Hi", "from": "b"}),
        (
            "spawn_parallel_tasks",
            {"tasks": json.dumps([{"message": "Count.", "mode": None}]), "abortOnChildFailure": True},
            {"tasks": TASKS, "abort_on_child_failure": True},
        ),
        (
            "spawn_swarm",
            {"workers": {"name": "a"}, "taskList": '["Count."]'},
            {"workers": [{"name": "a"}], "task_list": ["Count."]},
        ),
        (
            "spawn_agents",
            {"agents": [{"name": "a", "planRequired": True}]},
            {"agents": [{"name": "a", "plan_required": True}]},
        ),
    ],
)
def test_a_clear_intent_is_taken(tool, sent, meant):
    assert facts_of(tool).as_meant(sent) == meant == facts_of(tool).as_meant(meant)
    facts_of(tool).parse(meant)


@pytest.mark.parametrize(
    ("tool", "sent", "named"),
    [
        ("read_file", {"path": "a", "file_path": "b"}, "file_path"),
        ("read_file", {"path": None}, "path"),
        ("bash", {"command": "ls", "workdir": "src"}, "workdir"),
        ("bash", {"command": "ls", "timeout": 5_000}, "timeout"),
        ("send_message", {"to": "a", "summary": "All that I have to say."}, "summary"),
        ("spawn_swarm", {"workers": [{"name": "a"}], "task_list": '["Count.", '}, "task_list"),
    ],
)
def test_what_is_not_clear_is_refused_by_name(tool, sent, named):
    with pytest.raises(InvalidArgument, match=named):
        facts_of(tool).parse(facts_of(tool).as_meant(sent))


def test_the_gate_and_the_card_see_what_was_meant_and_the_conversation_what_was_sent(swarm):
    sent = {"file_path": "a.txt", "contents": "A\n"}
    swarm.solo(
        use(call("write_file", **sent), call("bash", cmd="rm -r b")), say("Done."), permissions={"deny": ["Bash(rm *)"]}
    )

    [request] = swarm.requests()
    assert request.call.input == {"path": "a.txt", "content": "A\n"}
    assert request.call.reply.content[-2]["input"] == sent
    assert request.member.calls.last().gate_outcome == "deny"
