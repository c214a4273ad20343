"""A member is offered only what it can use, and a call can end its turn."""

import pytest

from agents.actions import answers, controls
from agents.core.teams import TeamChanges
from tests.harness.scripted import call, say, use
from tests.harness.swarm import assert_log_matches_tables, make_repository

SPAWNING = {"spawn_agents", "spawn_agent_inline", "swarm_wait"}
SUB_TEAMS = {"team_create", "team_delete"}


def offered_to(swarm, name):
    return set(swarm.prompts(name)[0].tool_names)


def completes(number=1, **more):
    return call("task_update", task_id=number, status="completed", result="It adds up.", end_turn=True, **more)


def test_only_those_who_can_spawn_ask_or_check_are_offered_the_tools_for_it(swarm):
    team = swarm.team("senior", "tester:tester", "boss:manager", goal="", settings={"human_input_mode": "NEVER"})
    swarm.tell(team, "*")
    swarm.run()

    every = SPAWNING | SUB_TEAMS
    assert [offered_to(swarm, name) & every for name in ("lead", "boss", "senior", "tester")] == [
        every,
        every,
        SPAWNING,
        set(),
    ]
    assert not offered_to(swarm, "lead") & {"run_check", "swarm_ask_user"}
    assert "the usual way" in swarm.prompts("lead")[0].system.lower()


def test_a_check_that_is_set_later_costs_no_member_its_conversation(swarm):
    team = swarm.solo(say("Done."))
    controls.update_team(swarm.person, team, TeamChanges(check="true"))
    swarm.tell(team, "lead")
    swarm.run()

    assert swarm.member("lead").conversations.count() == 1 and len(swarm.prompts("lead")) == 2


@pytest.mark.parametrize("worktree", [None, "auto"])
def test_a_delegated_fix_takes_no_empty_model_call(swarm, worktree):
    make_repository(swarm.workspace)
    coder = {"name": "coder", "role": "senior-engineer", "worktree": worktree}
    swarm.script.add(
        "lead",
        use(call("task_create", subject="Add"), call("spawn_agents", agents=[coder], end_turn=True)),
        use(call("swarm_finish", status="achieved", summary="It adds up.")),
    )
    swarm.script.add("coder", use(call("write_file", path="sum.py", content="1 + 1\n"), completes()))
    team = swarm.team(check="test ! -e broken", settings={"mode": "accept-edits"}, permissions={"allow": ["Bash"]})
    swarm.run()

    assert [prompt.member for prompt in swarm.model.prompts] == ["lead", "coder", "lead"]
    assert "It adds up." in swarm.prompts("lead")[1].news and "run_check" in offered_to(swarm, "coder")
    assert_log_matches_tables(team)
    assert team.logged_outcome.name == "verified"


def test_the_wish_counts_once_and_the_results_are_read_at_the_next_waking(swarm):
    team = swarm.team("coder", goal="")
    swarm.script.add("coder", use(completes()), say("You are welcome."))
    swarm.tool(team, "lead", "task_create", subject="Add")
    assert len(swarm.prompts("coder")) == 1

    swarm.tell(team, "coder", "Thank you.")
    swarm.run()

    assert swarm.member("coder").last_words == "You are welcome."
    assert '"completed"' in swarm.results("coder")[0].text


@pytest.mark.parametrize(
    "trouble",
    [
        call("bash", command="false"),
        call("bash", command="sleep 60", timeout=0.1),
        call("read_file", path="missing"),
        call("send_message", to="gone", text="Hello"),
    ],
    ids=["a failed command", "a time limit", "a refusal", "mail that missed"],
)
def test_the_turn_goes_on_if_anything_in_the_reply_went_wrong(swarm, trouble):
    team = swarm.team("coder", "gone", goal="", permissions={"allow": ["Bash"]})
    swarm.fail("gone")
    swarm.script.add("coder", use(trouble, completes()), say("It failed after all."))
    swarm.tool(team, "lead", "task_create", subject="Add")

    assert swarm.member("coder").last_words == "It failed after all."


def test_a_lead_that_nobody_will_wake_is_asked_for_its_verdict(swarm):
    verdict = use(call("swarm_finish", status="blocked", summary="Nobody can take it."))
    team = swarm.solo(use(call("task_create", subject="Add", end_turn=True)), verdict)

    assert team.finish_status == "blocked"


def test_a_helper_still_gives_its_answer(swarm):
    swarm.script.add("helper-1", use(call("task_create", subject="Later", end_turn=True)), say("Forty-two."))
    answer = swarm.tool(swarm.team(goal=""), "lead", "spawn_agent_inline", prompt="", message="Count.")

    assert "Forty-two." in str(answer)


@pytest.mark.parametrize(("check", "replies"), [("true", 1), ("false", 2)])
def test_a_check_that_fails_is_read_before_the_turn_ends(swarm, check, replies):
    make_repository(swarm.workspace)
    team = swarm.team("coder", goal="", check=check, permissions={"allow": ["Bash"]}, settings={"check_retries": 0})
    swarm.script.add("coder", use(call("run_check"), completes()), say("It fails."))
    swarm.tool(team, "lead", "task_create", subject="Add")

    assert len(swarm.prompts("coder")) == replies


@pytest.mark.parametrize("trouble", [call("run_check"), call("bash", command="sleep 60", timeout=0.1)])
def test_achieved_is_refused_after_a_failed_check_or_a_time_limit(swarm, trouble):
    make_repository(swarm.workspace)
    team = swarm.team(
        goal="", check="false", permissions={"allow": ["Bash"]}, members=[{"name": "lead", "role": "senior-engineer"}]
    )
    first, finish = swarm.calls(team, "lead", trouble, call("swarm_finish", status="achieved", summary="It works."))

    assert first.status == "done" and "before you knew" in finish.refusal


def test_a_persons_answer_is_read_before_the_turn_ends(swarm):
    team = swarm.team("coder", goal="")
    swarm.script.add("coder", use(call("swarm_ask_user", question="Which?", end_turn=True)), say("The blue one it is."))
    swarm.tell(team, "coder")
    swarm.run()
    answers.answer(swarm.person, swarm.questions()[0], "The blue one.")
    swarm.run()

    assert swarm.member("coder").last_words == "The blue one it is."


def test_a_chats_speaker_still_has_its_say(swarm):
    team = swarm.team("a", "b", goal="")
    swarm.script.add("a", use(call("send_message", to="b", text="You are next.", end_turn=True)), say("Tabs."))
    swarm.tool(team, "lead", "swarm_start_chat", topic="Tabs or spaces?")

    assert swarm.tool(team, "lead", "swarm_next_turn", speaker="a")["turns"] == [{"speaker": "a", "reply": "Tabs."}]
