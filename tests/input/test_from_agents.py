"""What a model says, a command prints and a repository holds is stored and shown, on both databases."""

import json
import logging
import os

import pytest

from agents.actions import answers, requests
from agents.core.prices import MAX_FACTOR, MAX_PRICE, Usage
from agents.core.states import CallStatus, MemberStatus
from agents.tools.catalog import offered
from tests.harness.scripted import Call, call, say, use
from tests.harness.swarm import assert_log_matches_tables, make_repository
from tests.input.awkward import HUGE, MENDED_TEXT, TEXT, spoiled
from tests.input.reading import assert_all_can_be_read

pytestmark = pytest.mark.usefixtures("on_both_databases")

SOUND = {
    "read_file": {"path": "README", "offset": 1, "limit": 1},
    "glob": {"pattern": "*"},
    "grep": {"pattern": "shop", "path": ".", "glob": "*", "context": 1},
    "web_fetch": {"url": "https://docs.example/page"},  # A rule denies it, so nothing is fetched.
    "process_output": {"process_id": 1, "wait": 0},
    "process_stop": {"process_id": 1},
    "git_diff": {"base": "main", "path": "."},
    "git_log": {"path": "."},
    "write_file": {"path": "a.txt", "content": "one"},
    "edit_file": {"path": "README", "old_string": "A", "new_string": "A"},
    "task_create": {"subject": "Test", "description": "All", "blocked_by": [1], "metadata": {"role": "a", "size": 1}},
    "task_get": {"task_id": 1},
    "task_list": {"status": "pending"},
    "task_update": {"task_id": 1, "subject": "A", "owner": "", "result": "B", "metadata": {"size": 1}},
    "send_message": {"to": "human", "text": "Hello", "request_id": "a"},
    "swarm_send_to": {"to": "coder", "text": "Hello", "from": "lead"},
    "swarm_list_children": {},
    "swarm_set_topology": {"mode": "mixed"},
    "swarm_set_context": {"key": "plan", "value": {"step": 1, "name": "a"}},
    "swarm_get_context": {"key": "plan"},
    "swarm_memory_write": {"text": "Cents", "tags": ["money"]},
    "swarm_memory_query": {"query": "Cents", "limit": 1},
    "swarm_checkpoint": {},
    "swarm_ask_user": {"question": "Sure?", "header": "Well", "options": ["Yes"], "route_to": "coder"},
    "swarm_spawn": {"name": "new", "role": "tester", "prompt": "Test.", "model": "S"},
    "spawn_agents": {"agents": [{"name": "other", "worktree": "auto", "message": "Go"}]},
    "spawn_agent_inline": {"prompt": "Look.", "message": "Go"},
    "spawn_parallel_tasks": {"tasks": [{"message": "Look", "mode": "ask"}]},
    "spawn_swarm": {"workers": [{"name": "worker"}], "task_list": [""]},
    "run_team_phase": {"team_slug": "feature", "phase_name": "none", "task": "Build"},
    "swarm_wait": {"names": ["nobody"]},
    "swarm_interrupt": {"name": "coder"},
    "swarm_start_chat": {"topic": "Prices", "max_turns": 1, "termination_message": "END"},
    "swarm_next_turn": {"speaker": "coder", "turns": 1},
    "team_create": {"name": "part", "goal": "Help"},
    "team_delete": {"name": "none"},
    "run_check": {},
    "swarm_finish": {"status": "none", "summary": "It is done."},
    "swarm_terminate": {},
}


@pytest.fixture(autouse=True)
def nothing_logged(caplog):
    yield
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


def test_no_awkward_argument_breaks_a_tool(swarm, api, workspace, fence):
    assert set(SOUND) == set(offered(edits=True, is_lead=True)) - {"bash"}
    make_repository(workspace)
    replies = [use(*(call(tool, **bad) for bad in spoiled(sound))) for tool, sound in SOUND.items()]
    replies.append(use(call(TEXT), text=TEXT, thinking=TEXT))
    swarm.script.add("lead", *replies, say(TEXT))
    members = [{"name": "lead", "role": "fellow"}, {"name": "coder", "role": "tester"}]
    team = swarm.team(
        members=members, permissions={"allow": ["Edit"], "deny": ["WebFetch"]}, settings={"auto_assign": False}
    )

    swarm.run()
    while questions := swarm.questions():
        answers.answer(swarm.person, questions[0], questions[0].options[0])
        swarm.run()

    made = team.calls.filter(member__name="lead")
    assert len(made) == sum(len(reply.calls) for reply in replies) and all(one.finished for one in made)
    assert [one.tool for one in made if "internal_error" in one.result] == []
    assert sum(one.status == CallStatus.DONE for one in made) > len(SOUND)
    assert team.members.get(name="lead").last_words == MENDED_TEXT
    assert_all_can_be_read(swarm, api, team)


def test_any_bytes_from_a_command_or_in_a_file_s_name_are_kept_as_text(swarm, api, workspace):
    make_repository(workspace)
    name = "$'caf\\xe9\\n.txt'" if os.uname().sysname == "Linux" else "$'caf\\n.txt'"  # macOS takes only UTF-8
    prints = call("bash", command=f"printf 'a\\0b\\xed\\xa0\\x80c' | tee zero.bin; printf '\\xff\\n' > {name}")
    looks = [call("glob", pattern="*"), call("grep", pattern="."), call("git_diff"), call("bash", command=f": {TEXT}")]
    team = swarm.solo(use(prints, *looks), say("Done."))

    for request in swarm.requests():
        requests.approve(swarm.person, request)
    swarm.run()

    printed, listed, _, diff, refused = swarm.results()
    assert printed.text.startswith("a\ufffdb\ufffd\ufffd\ufffdc")
    assert "caf" in listed.text and "caf" in diff.text
    assert json.loads(refused.text)["code"] == "invalid_argument"
    assert len(api.ok("GET", "/teams/shop/changes")["files"]) == 2
    assert_all_can_be_read(swarm, api, team)


def test_a_call_with_numbers_that_json_does_not_have_is_asked_for_again(swarm):
    values = ["NaN", "1e999", "9" * 5000, "[" * 200 + "]" * 200]
    swarm.script.add("lead", *(use(Call("swarm_set_context", f'{{"key": "a", "value": {one}}}')) for one in values))
    swarm.script.add("lead", use(call("swarm_set_context", key="a", value=HUGE)))
    team = swarm.team()

    swarm.run(skip_waits=True)

    assert [variable.value for variable in team.variables.all()] == [HUGE]
    assert swarm.member("lead").status == MemberStatus.IDLE


def test_impossible_token_counts_at_the_highest_price_stop_at_the_budget(swarm, api):
    price = dict.fromkeys(["input", "output", "cache_read", "cache_write"], MAX_PRICE) | {"long_factor": MAX_FACTOR}
    api.ok("PATCH", "/server/preferences", {"prices": {"dear": price}})
    assert api.patch("/server/preferences", {"prices": {"dear": price | {"input": HUGE}}}).status == 422
    swarm.script.add("lead", use(call("task_list"), usage=Usage(HUGE, HUGE, -5, HUGE)))
    team = swarm.team(members=[{"name": "lead", "model": "dear"}], budget_usd=1_000)

    swarm.run()

    assert [question.header for question in swarm.questions()] == ["Budget"]
    assert api.get("/teams/shop/cost").status == 200
    assert_log_matches_tables(team)
